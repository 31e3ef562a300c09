//! One running language server, and keeping what it knows equal to the disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolrack_api::exec::{Commands, StopOnDrop};
use toolrack_api::util::lock;
use toolrack_api::{Context, Result, bail, clip};
use toolrack_index::Change;

use super::catalog::{Program, Project};
use super::connection::{Connection, News};
use super::diagnostics;
use super::documents::Documents;
use super::follower::Follower;
use super::messages::{Diagnostic, Initialized, uri_of};
use super::reach::is_followed;
use crate::problem::Problem;
use crate::search::Finder;
use crate::source::Source;

/// A server may learn on another thread that a file has come or gone, and no message says when it has.
const SETTLING_TIME: Duration = Duration::from_millis(60);
/// A task that a server reports for longer than this is not waited for.
const TASK_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a program that has closed its output gets to say why.
const LAST_WORDS_TIMEOUT: Duration = Duration::from_millis(500);

pub(crate) struct Server {
    pub(super) program: Program,
    pub(super) project: Project,
    pub(super) connection: Arc<Connection>,
    pub(super) documents: Documents,
    follower: Arc<Mutex<Follower>>,
    /// The files of which it has been given an earlier text.
    turned_back: Vec<PathBuf>,
    /// Counts the changes on disk that it has been told of.
    pub revision: u64,
    /// It has published diagnostics without saying which text they are about.
    has_guessed: bool,
    _process: StopOnDrop,
}

fn introduction(program: &Program, root: &Path) -> Value {
    let dynamic = json!({ "dynamicRegistration": true });
    json!({
        // In the sandbox, toolrack's process id means nothing.
        "processId": null,
        "clientInfo": { "name": "toolrack" },
        "rootUri": uri_of(root),
        "workspaceFolders": [{ "uri": uri_of(root), "name": "workspace" }],
        "initializationOptions": program.options,
        "capabilities": {
            "workspace": { "configuration": true, "didChangeWatchedFiles": dynamic, "workspaceEdit": { "documentChanges": true } },
            "textDocument": {
                "diagnostic": dynamic,
                "publishDiagnostics": { "versionSupport": true },
                "hover": { "contentFormat": ["plaintext", "markdown"] },
            },
            "window": { "workDoneProgress": program.is_unknown },
            "experimental": { "serverStatusNotification": true },
        },
    })
}

impl Server {
    /// Starts the first of the project's programs that works.
    pub(super) async fn start(project: &Project, commands: &Commands, cx: &Context) -> Result<Self> {
        // It comes first, so that no change falls between the server's reading and the following.
        let owned = project.clone();
        let follower = Arc::new(Mutex::new(cx.with_files(move |files| Follower::start(owned, files)).await?));

        let mut failures = Vec::new();
        for mut program in project.programs.iter().cloned() {
            // clangd would take a header for C++, and its functions for other ones than those of the C files.
            if lock(&follower).is_plain_c
                && let Some(Value::Array(flags)) = program.options.get_mut("fallbackFlags")
            {
                flags.push("-xc".into());
            }
            match launch(&program, &project.root, commands).await {
                Ok((process, connection)) => {
                    return Ok(Self {
                        program,
                        project: project.clone(),
                        documents: Documents::new(connection.clone()),
                        connection,
                        follower,
                        turned_back: Vec::new(),
                        revision: 0,
                        has_guessed: false,
                        _process: process,
                    });
                }
                Err(error) => failures.push(format!("{} did not start: {}", program.name, error.message)),
            }
        }
        failures.dedup();
        bail!(Unavailable, "{}", failures.join("; "))
    }

    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// The files that it was last asked about or told of, the latest first.
    pub fn recent_files(&self) -> Vec<PathBuf> {
        self.documents.paths()
    }

    /// Tells it of all that has changed. False if only a new start can do that.
    pub(super) async fn catch_up(&mut self, cx: &Context) -> Result<bool> {
        let (follower, open, turned_back) = (self.follower.clone(), self.documents.paths(), self.turned_back.clone());
        let (project, finder) = (self.project.clone(), Finder::of(cx));
        cx.with_files(move |files| {
            let unfollowed = open.into_iter().filter(|path| turned_back.contains(path) || !is_followed(path, &project));
            lock(&follower).catch_up(unfollowed.collect(), &finder, files)
        })
        .await?;
        if lock(&self.follower).needs_restart {
            return Ok(false);
        }

        self.documents.tidy();
        if self.pass_on_changes() {
            tokio::time::sleep(SETTLING_TIME).await;
        }
        Ok(true)
    }

    /// Gives whether any file has come or gone.
    fn pass_on_changes(&mut self) -> bool {
        let mut changed = std::mem::take(&mut lock(&self.follower).changed);
        self.turned_back.clear();
        changed.retain(|path, now| {
            let is_known = now.source.as_ref().is_some_and(|source| self.documents.has_text(path, &source.text));
            now.change != Change::Modified || !is_known
        });
        if changed.is_empty() {
            return false;
        }
        self.revision += 1;

        let mut events = Vec::new();
        for (path, now) in &changed {
            // A server may read a file only later, so it is also given the text.
            match &now.source {
                Some(source) => self.documents.change(path, &source.text),
                None => self.documents.remove(path),
            }
            let kind = match now.change {
                Change::Created => 1,
                Change::Modified => 2,
                Change::Deleted => 3,
            };
            events.push(json!({ "uri": uri_of(path), "type": kind }));
        }
        self.connection.notify("workspace/didChangeWatchedFiles", json!({ "changes": events }));
        changed.values().any(|now| now.change != Change::Modified)
    }

    /// Waits until it has loaded the project. Gives whether it had to.
    pub(super) async fn until_ready(&self) -> Result<bool> {
        let has_loaded = |news: &News| news.status.as_ref().is_some_and(|status| status.quiescent);
        let is_loading = self.program.reports_status && !has_loaded(&self.connection.news.borrow());
        if is_loading {
            self.connection.until(has_loaded).await?;
        }
        let oldest = self.connection.news.borrow().tasks.values().map(|start| start.elapsed()).max();
        if let Some(left) = oldest.and_then(|age| TASK_TIMEOUT.checked_sub(age)) {
            tokio::time::timeout(left, self.connection.until(|news| news.tasks.is_empty())).await.unwrap_or(Ok(()))?;
        }
        Ok(is_loading || oldest.is_some())
    }

    /// Why its answers may not be whole.
    pub(super) fn doubts(&self) -> Vec<String> {
        let news = self.connection.news.borrow();
        let mut doubts = Vec::new();
        if let Some(status) = news.status.as_ref().filter(|status| status.health != "ok") {
            let reason = status.message.as_deref().unwrap_or_default().lines().next().unwrap_or_default();
            doubts.push(format!("this may be partial, since {} says: {}", self.name(), clip(reason, 200)));
        }
        if !news.tasks.is_empty() {
            doubts.push(format!("this may be partial, since {} is still at work", self.name()));
        }
        doubts
    }

    /// What its diagnostics may lack.
    pub fn caveat(&self) -> Option<String> {
        if self.has_guessed {
            return Some(format!("{} does not say when it has finished, so there may be more", self.name()));
        }
        self.program.caveat.map(String::from)
    }

    /// Has it take `text` for the file's, until it next catches up or is shown the file.
    pub fn turn_back(&mut self, path: &Path, text: &str) {
        self.turned_back.push(path.into());
        self.documents.change(path, text);
    }

    /// Undoes `turn_back`.
    pub fn turn_forward(&mut self, source: &Source) {
        self.documents.change(&source.path, &source.text);
        self.turned_back.retain(|path| *path != source.path);
    }

    /// The problems of each source, taking its text for the file's.
    pub async fn problems(&mut self, sources: &[&Source]) -> Result<Vec<Vec<Problem>>> {
        // A server that publishes can work on all at once.
        for source in sources {
            self.documents.show(&source.path, &source.text);
        }
        let mut problems = Vec::new();
        for source in sources {
            problems.push(Problem::all_of(self.diagnostics(&source.path).await?, source));
        }
        Ok(problems)
    }

    /// Of an open file.
    pub(super) async fn diagnostics(&mut self, path: &Path) -> Result<Vec<Diagnostic>> {
        if self.program.wraps_tsserver {
            return diagnostics::from_tsserver(&self.connection, path).await;
        }
        let Some(document) = self.documents.get(path) else { return Ok(Vec::new()) };
        let (found, is_guess) = diagnostics::of(&self.connection, path, document).await?;
        self.has_guessed |= is_guess;
        Ok(found)
    }
}

async fn launch(program: &Program, root: &Path, commands: &Commands) -> Result<(StopOnDrop, Arc<Connection>)> {
    let (process, input, output) = commands.start_piped(program.command(root)).await?;
    let connection = Connection::open(&program.name, program.options.clone(), input, output);

    let initialized: Initialized = match connection.request("initialize", introduction(program, root)).await {
        Ok(initialized) => initialized,
        Err(error) => {
            let job = process.job();
            let _ = tokio::time::timeout(LAST_WORDS_TIMEOUT, job.until(|status| status.exited)).await;
            let said = job.recent();
            let reason = said.lines().find(|line| line.to_lowercase().contains("error")).or(said.lines().last());
            let failure = job.status().failure.unwrap_or(error);
            bail!(Unavailable, "{}", clip(reason.unwrap_or(&failure.message).trim(), 200));
        }
    };
    if initialized.capabilities.diagnostic_provider.is_some() || program.wraps_tsserver {
        connection.news.send_modify(|news| news.gives_diagnostics = true);
    }
    connection.notify("initialized", json!({}));
    Ok((process, connection))
}
