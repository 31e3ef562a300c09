//! `context_explain`.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Declaration, Expectation, Place, Plan, Rendered, Result, SelfTest, Subject, Tool};

use crate::library::place;

/// The first that a folder has counts.
const NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];

pub(crate) struct ContextExplain;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// A file or folder, which need not exist yet; default: the workspace
    path: Option<String>,
}

/// The file that speaks for `folder`, as results name it, with its text.
fn instructions(files: &Files, folder: &Path) -> Result<Option<(String, String)>> {
    for path in NAMES.map(|name| folder.join(name)).iter().filter(|path| path.is_file()) {
        let content = files.read_text(&place(files, path)?, crate::MAX_FILE_BYTES)?;
        if !content.trim().is_empty() {
            return Ok(Some((files.scope().show(path), content)));
        }
    }
    Ok(None)
}

impl Tool for ContextExplain {
    type Args = Args;
    type Prepared = Place;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::declare(
            "context_explain",
            "Show the AGENTS.md instructions that apply to a path. The closest comes last, and wins.",
        )
        .subject(Subject::Path)
        .keywords("conventions rules project")
        .self_test(|| {
            SelfTest::new(json!({ "path": "src/a.rs" }), Expectation::Says("Use tabs"))
                .given("src/AGENTS.md", "Use tabs")
        })
    }

    async fn plan(&self, Args { path }: Args, cx: &Context) -> Result<Plan<Place>> {
        let place = cx.resolve_or_workspace(path.as_deref())?;
        Ok(Plan::new(place.clone()).reads([place]))
    }

    async fn run(&self, target: Place, cx: &Context) -> Result<Rendered> {
        cx.with_files(move |files| {
            let above = target.path().ancestors().skip(usize::from(target.kind() == Some(Kind::File)));
            let folders: Vec<&Path> = above.take_while(|folder| files.scope().root_of(folder).is_some()).collect();
            let (mut scopes, mut parts) = (Vec::new(), Vec::new());
            for folder in folders.into_iter().rev() {
                match instructions(files, folder) {
                    Ok(None) => {}
                    Ok(Some((path, content))) => {
                        parts.push(format!("[{path}]\n{}", content.trim_end()));
                        scopes.push(json!({ "path": path, "content": content }));
                    }
                    Err(error) => parts.push(format!("[skipped: {}]", error.message)),
                }
            }
            let text = if parts.is_empty() { format!("No AGENTS.md applies to {target}.") } else { parts.join("\n\n") };
            Ok(Rendered { data: json!({ "scopes": scopes }), text })
        })
        .await
    }
}
