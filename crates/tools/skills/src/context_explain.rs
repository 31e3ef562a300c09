//! `context_explain`.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Declaration, Expectation, Output, Place, Plan, Result, SelfTest, Subject, Tool};

use crate::{MAX_FILE_BYTES, resolve};

/// The first of these that a folder has counts, unless it is blank.
pub(crate) const FILE_NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];

pub(crate) struct ContextExplain;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// A file or folder, which need not exist yet; default: the workspace
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ExplainOutput {
    /// The files that apply. The closest comes last, and wins.
    scopes: Vec<Instructions>,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Instructions {
    /// Where the file is.
    path: String,
    /// Its text.
    content: String,
}

impl Output for ExplainOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

impl Tool for ContextExplain {
    type Args = Args;
    type Prepared = Place;
    type Output = ExplainOutput;

    fn declaration(&self) -> Declaration {
        let description = "Show the AGENTS.md instructions that apply to a path. The closest comes last, and wins.";
        crate::declare("context_explain", description)
            .subject(Subject::Path)
            .callable_unselected()
            .keywords("conventions rules project")
            .returns::<ExplainOutput>()
            .self_test(self_test)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Place>> {
        let target = cx.resolve_or_workspace(args.path.as_deref())?;
        Ok(Plan::new(target.clone()).reads([target]))
    }

    async fn run(&self, target: Place, cx: &Context) -> Result<ExplainOutput> {
        cx.with_files(move |files| Ok(explain(files, &target))).await
    }
}

fn self_test() -> SelfTest {
    SelfTest::new(json!({ "path": "src/a.rs" }), Expectation::Says("Use tabs")).given("src/AGENTS.md", "Use tabs")
}

fn explain(files: &Files, target: &Place) -> ExplainOutput {
    let mut scopes = Vec::new();
    let mut sections = Vec::new();
    for folder in folders_down_to(files, target) {
        match read_instructions(files, folder) {
            Ok(Some(instructions)) => {
                sections.push(format!("[{}]\n{}", instructions.path, instructions.content.trim_end()));
                scopes.push(instructions);
            }
            Ok(None) => {}
            Err(error) => sections.push(format!("[skipped: {}]", error.message)),
        }
    }

    let text = if sections.is_empty() { format!("No AGENTS.md applies to {target}.") } else { sections.join("\n\n") };
    ExplainOutput { scopes, text }
}

/// The folders from the root that holds `target` down to it.
pub(crate) fn folders_down_to<'a>(files: &Files, target: &'a Place) -> Vec<&'a Path> {
    let mut upwards = target.path().ancestors();
    if target.kind() == Some(Kind::File) {
        upwards.next();
    }

    let mut folders: Vec<&Path> = upwards.take_while(|folder| files.scope().root_of(folder).is_some()).collect();
    folders.reverse();
    folders
}

fn read_instructions(files: &Files, folder: &Path) -> Result<Option<Instructions>> {
    for name in FILE_NAMES {
        let path = folder.join(name);
        if !path.is_file() {
            continue;
        }

        let content = files.read_text(&resolve(files, &path)?, MAX_FILE_BYTES)?;
        if !content.trim().is_empty() {
            return Ok(Some(Instructions { path: files.scope().show(&path), content }));
        }
    }
    Ok(None)
}
