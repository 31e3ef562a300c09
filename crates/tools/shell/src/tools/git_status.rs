//! `git_status`: what has changed in the work tree.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Place, Plan, Result, SelfTest, Tool};

use crate::git::{Git, GitOutput, NO_SUBMODULES, plan_to_ask};

/// Leaves out the files that toolrack stages beside those that it is changing.
const NO_STAGING_FILES: &str = ":(exclude,glob)**/.toolrack-*.tmp";

pub(super) struct GitStatus;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Only this folder or file; default the workspace
    path: Option<String>,
}

impl Tool for GitStatus {
    type Args = Args;
    type Prepared = Place;
    type Output = GitOutput;

    fn declaration(&self) -> Declaration {
        super::declare_git_tool(
            "git_status",
            "Show the changed and untracked files of a git repository, as git status --porcelain does.",
        )
        .keywords("modified uncommitted")
        .self_test(|| {
            crate::git::in_a_repository(SelfTest::new(json!({}), Expectation::Says("?? a.txt"))).given("a.txt", "a\n")
        })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Place>> {
        let place = cx.resolve_or_workspace(args.path.as_deref())?;
        Ok(plan_to_ask(place.clone(), place))
    }

    async fn run(&self, place: Place, cx: &Context) -> Result<GitOutput> {
        let git = Git::open(&place, cx).await?;
        let mut specs = vec![git.pathspec.clone(), NO_STAGING_FILES.into()];
        let names = git.run(&["status", "--porcelain=v1", "-z", "--no-renames", NO_SUBMODULES, "--"], &specs).await?;
        // Each entry is two letters, a space and the path.
        let paths = names.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..));
        specs.extend(git.denied(paths));
        let output = if names.is_empty() {
            names
        } else {
            git.run(&["status", "--porcelain=v1", NO_SUBMODULES, "--"], &specs).await?
        };
        Ok(GitOutput {
            output: String::from_utf8_lossy(&output).into(),
            if_empty: "Nothing has changed.",
            left_out: specs.len() - 2,
            has_untracked: false,
            has_submodules: git.has_submodules(),
        })
    }
}
