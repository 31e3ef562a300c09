//! Runs one tool's self-test: a live call under the user's flags and settings, but in scratch folders.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use toolrack::{
    Answer, Effect, Error, ErrorCode, Expectation, Reply, Requirement, Result, SelfTest, Session, ToolInfo, Value,
    Verdict, bail, clip, error, json,
};

use crate::app::App;
use crate::terminal::{Terminal, Typeahead};

/// How much of a reply is quoted when a service has failed, when an expectation is not met, and when it is.
const QUOTED_FAILURE_BYTES: usize = 300;
const QUOTED_MISMATCH_BYTES: usize = 200;
const QUOTED_VALUE_BYTES: usize = 40;

const FIRST_HTTP_ERROR: u64 = 400;

pub struct TestRun {
    /// The effects of the call, or the tool's own if it never came to the call.
    pub effects: Vec<Effect>,
    /// How the expectation was met.
    pub result: Result<String>,
}

/// Runs `test`, and leaves in its `args` those that the call was made with.
pub async fn run(app: &App, tool: &ToolInfo, test: &mut SelfTest) -> TestRun {
    let scratch = match Scratch::prepare(app, test).await {
        Ok(scratch) => scratch,
        Err(error) => return TestRun { effects: tool.effects.clone(), result: Err(error) },
    };
    let effects = scratch.session.explain(&tool.name, test.args.clone()).await.effects;

    let mut result = scratch.call(&tool.name, test).await;
    // A tool that passes over what the user's rules hide is doing right.
    let found_nothing =
        result.as_ref().is_err_and(|error| matches!(error.code, ErrorCode::NoMatch | ErrorCode::NotFound));
    if found_nothing && let Some(reason) = scratch.why_files_are_hidden(test).await {
        result = Err(error!(Denied, "your settings hide the file that it is tried on: {reason}"));
    }
    TestRun { effects, result }
}

/// The terminal, for a self-test that requires a person.
pub fn terminal(app: &App) -> Option<Terminal> {
    Terminal::open(app.flags.ask, Typeahead::Keep)
}

/// A session with a workspace and a home of its own.
struct Scratch {
    session: Session,
    workspace: PathBuf,
    /// Dropping it deletes both. It is the last field so that the session ends first.
    _folder: TempDir,
}

impl Scratch {
    /// Does all that `test` needs before its call.
    async fn prepare(app: &App, test: &mut SelfTest) -> Result<Self> {
        let scratch = Self::new(app, test.requirement)?;
        for (name, content) in &test.files {
            scratch.write_file(name, content)?;
        }

        let mut earlier_replies = Vec::new();
        for (tool, args) in &test.before {
            earlier_replies.push(scratch.session.call(tool, args.clone()).await?);
        }
        if let Some(complete) = &test.completion {
            complete(&earlier_replies, &mut test.args)?;
        }
        Ok(scratch)
    }

    fn new(app: &App, requirement: Requirement) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("toolrack-check-").tempdir().map_err(no_scratch)?;
        let workspace = folder.path().join("work");
        fs::create_dir(&workspace).map_err(no_scratch)?;

        let mut flags = app.flags.clone();
        flags.config = settings_file(app, requirement);
        let mut builder = flags.builder().workspace(&workspace).home(folder.path().join("home")).no_index().for_trial();
        if requirement == Requirement::OwnSettings {
            builder = builder.approver(|_| std::future::ready(Answer::Once));
        }
        if requirement == Requirement::Person
            && let Some(terminal) = terminal(app)
        {
            builder = terminal.attach(builder);
        }

        let session = flags.session(&builder.build()?);
        Ok(Self { session, workspace, _folder: folder })
    }

    fn write_file(&self, name: &str, content: &[u8]) -> Result<()> {
        let place = self.session.with_view(|view| view.scope().resolve(name))?;
        if let Some(folder) = place.path().parent() {
            fs::create_dir_all(folder).map_err(no_scratch)?;
        }
        fs::write(place.path(), content).map_err(no_scratch)
    }

    /// Makes the call, and says how it has met the expectation.
    async fn call(&self, tool: &str, test: &SelfTest) -> Result<String> {
        let reply = self.session.call(tool, test.args.clone()).await?;
        if reports_outside_failure(&reply.data, test.requirement) {
            bail!(Unavailable, "{}", clip(&reply.text, QUOTED_FAILURE_BYTES));
        }
        verify(test.expectation, &reply, &self.workspace)
    }

    /// The gate's reason, if it denies reading one of the self-test's files.
    async fn why_files_are_hidden(&self, test: &SelfTest) -> Option<String> {
        for (name, _) in &test.files {
            let explanation = self.session.explain("read", json!({ "path": name })).await;
            if explanation.verdict == Verdict::Deny {
                return Some(explanation.reason);
            }
        }
        None
    }
}

fn no_scratch(cause: io::Error) -> Error {
    error!(Unavailable, "cannot make a scratch workspace in TMPDIR: {cause}").with_source(cause)
}

/// The user's settings, which a session with a scratch home would not find by itself.
fn settings_file(app: &App, requirement: Requirement) -> Option<PathBuf> {
    if requirement == Requirement::OwnSettings {
        return None;
    }
    if let Some(file) = &app.flags.config {
        return Some(file.clone());
    }
    let usual = app.engine.folders().settings_file();
    if usual.exists() { Some(usual) } else { None }
}

/// These are results to a model, yet they say that something other than the tool has failed.
fn reports_outside_failure(data: &Value, requirement: Requirement) -> bool {
    let has_no_results = requirement == Requirement::Outside && data["results"] == json!([]);
    let is_unavailable = data["available"] == false;
    let has_failed = data["status"] == "failed";
    let is_http_error = data["status"].as_u64().is_some_and(|status| status >= FIRST_HTTP_ERROR);
    has_no_results || is_unavailable || has_failed || is_http_error
}

/// Says how `expectation` was met, or fails with `no_match`.
fn verify(expectation: Expectation, reply: &Reply, workspace: &Path) -> Result<String> {
    let missing = |wanted| error!(NoMatch, "expected {wanted:?} in {:?}", clip(&reply.text, QUOTED_MISMATCH_BYTES));
    match expectation {
        Expectation::Says(wanted) => {
            if !reply.text.contains(wanted) {
                return Err(missing(wanted));
            }
            Ok(format!("answered with {wanted:?}"))
        }
        Expectation::Gives(key) => {
            let value = &reply.data[key];
            if value.is_null() {
                return Err(missing(key));
            }
            Ok(format!("gave {key} {}", clip(&value.to_string(), QUOTED_VALUE_BYTES)))
        }
        Expectation::File(name, wanted) => match fs::read_to_string(workspace.join(name)) {
            Ok(found) if found == wanted => Ok(format!("{name} holds {wanted:?}")),
            found => Err(error!(NoMatch, "expected {wanted:?} in {name}, found {found:?}")),
        },
    }
}
