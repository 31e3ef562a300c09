//! `git_status`: what has changed in the work tree.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::name_of;
use toolrack_api::{Context, Declaration, Expectation, Output, Place, Plan, Result, SelfTest, Tool};

use crate::git::{Git, GitOutput, NO_SUBMODULES, plan_to_ask};

/// Leaves out the files that toolrack stages beside those that it is changing.
const NO_STAGING_FILES: &str = ":(exclude,glob)**/.toolrack-*.tmp";

/// What git can stop in the middle of, each with the entry in its folder that says so. The first that is there counts.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase", "rebase-merge"),
    ("am", "rebase-apply/applying"),
    ("rebase", "rebase-apply"),
    ("merge", "MERGE_HEAD"),
    ("cherry-pick", "CHERRY_PICK_HEAD"),
    ("revert", "REVERT_HEAD"),
    ("bisect", "BISECT_LOG"),
];
const MAX_STATE_BYTES: usize = 1024;

pub(super) struct GitStatus;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Only this folder or file; default the workspace
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct GitState {
    /// The branch that is checked out or being rebased; null if there is none
    branch: Option<String>,
    /// What git has stopped in the middle of: rebase, merge, cherry-pick, revert, am or bisect
    operation: Option<&'static str>,
    #[serde(flatten)]
    changes: GitOutput,
    #[serde(skip)]
    heading: String,
}

impl Output for GitState {
    fn text(&self) -> String {
        format!("{}\n{}", self.heading, self.changes.text())
    }
}

impl Tool for GitStatus {
    type Args = Args;
    type Prepared = Place;
    type Output = GitState;

    fn declaration(&self) -> Declaration {
        super::declare_git_tool(
            "git_status",
            "Show the branch, a rebase or merge in progress, and the changed files, as git status --porcelain does.",
        )
        .returns::<GitState>()
        .keywords("modified uncommitted")
        .self_test(|| {
            crate::git::in_a_repository(SelfTest::new(json!({}), Expectation::Says("?? a.txt"))).given("a.txt", "a\n")
        })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Place>> {
        let place = cx.resolve_or_workspace(args.path.as_deref())?;
        Ok(plan_to_ask(place.clone(), place))
    }

    async fn run(&self, place: Place, cx: &Context) -> Result<GitState> {
        let git = Git::open(&place, cx).await?;
        let mut specs = vec![git.pathspec.clone(), NO_STAGING_FILES.into()];
        let listing = ["status", "--porcelain=v1", "--branch", "-z", "--no-renames", NO_SUBMODULES, "--"];
        let names = git.run(&listing, &specs).await?;
        let mut entries = names.split(|&byte| byte == 0);
        let header = String::from_utf8_lossy(entries.next().unwrap_or_default());
        // Each entry is two letters, a space and the path.
        let paths: Vec<&[u8]> = entries.filter_map(|entry| entry.get(3..)).collect();
        specs.extend(git.denied(paths.iter().copied()));

        let mut output = Vec::new();
        if !paths.is_empty() {
            output = git.run(&["status", "--porcelain=v1", "--no-branch", NO_SUBMODULES, "--"], &specs).await?;
        }
        let changes = GitOutput {
            output: String::from_utf8_lossy(&output).into(),
            if_empty: "Nothing has changed.",
            left_out: specs.len() - 2,
            has_untracked: false,
            has_submodules: git.has_submodules(),
        };

        let mut git_folder = git.run(&["rev-parse", "--absolute-git-dir"], &[]).await?;
        git_folder.pop(); // The line's end.
        Ok(describe(&header, &PathBuf::from(name_of(git_folder)), changes, cx))
    }
}

/// `header` is git's line about the branch, such as `## main...origin/main [ahead 1]`.
fn describe(header: &str, git_folder: &Path, changes: GitOutput, cx: &Context) -> GitState {
    let header = header.trim_start_matches("## ");
    let name = header.trim_start_matches("No commits yet on ").split("...").next().unwrap_or_default();
    let mut branch = (name != "HEAD (no branch)").then(|| name.to_owned());
    let mut heading = format!("## {header}");

    let operation = OPERATIONS.into_iter().find(|(_, sign)| git_folder.join(sign).exists());
    if let Some((operation, sign)) = operation {
        let read = |name: &str| {
            let file = cx.resolve(&git_folder.join(sign).join(name).to_string_lossy()).ok()?;
            let text = cx.files().read_text(file.kind().and(Some(&file))?, MAX_STATE_BYTES).ok()?;
            Some(text.trim().to_owned())
        };
        heading += &format!("; {operation} in progress");
        if let Some(rebased) = read("head-name").as_deref().and_then(|name| name.strip_prefix("refs/heads/")) {
            heading += &format!(" on {rebased}");
            branch = Some(rebased.into());
        }
        if let (Some(step), Some(steps)) = (read("msgnum").or(read("next")), read("end").or(read("last"))) {
            heading += &format!(", at step {step} of {steps}");
        }
    }
    GitState { branch, operation: operation.map(|(name, _)| name), changes, heading }
}
