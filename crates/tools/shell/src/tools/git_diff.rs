//! `git_diff`: the changes themselves.

use std::ffi::OsString;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Place, Plan, Result, SelfTest, Tool, bail};

use crate::git::{Git, GitOutput, NO_SUBMODULES, plan_to_ask};

const DIFF: [&str; 8] = [
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    NO_SUBMODULES,
];

const UNTRACKED: [&str; 7] =
    ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z", "--"];

pub(super) struct GitDiff;

pub(super) struct PreparedDiff {
    place: Place,
    is_staged: bool,
    /// A commit or a range.
    base: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Only this folder or file; default the workspace
    path: Option<String>,
    /// Show what is staged
    staged: Option<bool>,
    /// A commit, branch or range to compare with
    base: Option<String>,
}

/// Each end must be a commit: a blob's or a tree's id would show a file with no path to judge it by.
fn as_commits(base: &str) -> Result<String> {
    if base.starts_with(['-', '^']) || base.contains([':', '\0', ' ']) {
        bail!(InvalidArguments, "base must name a commit or a range, such as main, HEAD~2 or main...HEAD");
    }
    let commit = |name: &str| format!("{}^{{commit}}", if name.is_empty() { "HEAD" } else { name });
    for dots in ["...", ".."] {
        if let Some((from, to)) = base.split_once(dots) {
            return Ok(format!("{}{dots}{}", commit(from), commit(to)));
        }
    }
    Ok(commit(base))
}

impl Tool for GitDiff {
    type Args = Args;
    type Prepared = PreparedDiff;
    type Output = GitOutput;

    fn declaration(&self) -> Declaration {
        super::declare_git_tool(
            "git_diff",
            "Show a unified diff of a git repository's unstaged changes, its staged ones, or all since a commit.",
        )
        .argument_alias("ref", "base")
        .keywords("modified uncommitted compare")
        .self_test(|| {
            crate::git::in_a_repository(SelfTest::new(json!({ "staged": true }), Expectation::Says("+a")))
                .given("a.txt", "a\n")
                .after("run_process", json!({ "command": "git", "args": ["add", "a.txt"] }))
        })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let place = cx.resolve_or_workspace(args.path.as_deref())?;
        let base = match args.base.as_deref().map(str::trim) {
            None | Some("") => None,
            Some(base) => Some(as_commits(base)?),
        };
        Ok(plan_to_ask(PreparedDiff { place: place.clone(), is_staged: args.staged == Some(true), base }, place))
    }

    async fn run(&self, PreparedDiff { place, is_staged, base }: PreparedDiff, cx: &Context) -> Result<GitOutput> {
        let git = Git::open(&place, cx).await?;
        let is_of_work_tree = !is_staged && !base.as_ref().is_some_and(|base| base.contains(".."));
        let has_untracked =
            is_of_work_tree && !git.run(&UNTRACKED, std::slice::from_ref(&git.pathspec)).await?.is_empty();

        let mut words: Vec<OsString> = Vec::new();
        if is_staged {
            words.push("--cached".into());
        }
        words.extend(base.map(OsString::from));
        words.extend(["--".into(), git.pathspec.clone()]);
        let names = git.run(&[&DIFF[..], &["--name-only", "-z", "--no-renames"]].concat(), &words).await?;
        let denied = git.denied(names.split(|&byte| byte == 0));
        let output = if names.is_empty() { names } else { git.run(&DIFF, &[&words[..], &denied].concat()).await? };
        let if_empty = "No differences. Untracked files are not compared, and staged ones only with staged or base.";
        Ok(GitOutput {
            output: String::from_utf8_lossy(&output).into(),
            if_empty,
            has_untracked,
            left_out: denied.len(),
            has_submodules: git.has_submodules(),
        })
    }
}
