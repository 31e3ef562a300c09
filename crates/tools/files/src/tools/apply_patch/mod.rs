//! `apply_patch`: a diff over any number of files, all or nothing.

mod target;

use std::collections::HashSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Scope;
use toolrack_api::fs::journal::Changes;
use toolrack_api::{Context, Declaration, Expectation, Output, Plan, Result, SelfTest, Tool};

use super::common::{outcome, writing_tool};
use crate::editing::notebook::keep_notebooks_valid;
use crate::patch::{self, Action};
use crate::wording::counted;
use target::{StagedFile, Target};

pub(super) struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    patch: String,
    dry_run: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Patched {
    /// The files that the patch names; for a rename or copy, the new name
    files: Vec<String>,
    /// For undo; null if nothing was written
    change_id: Option<String>,
    #[serde(skip)]
    summary: String,
}

impl Output for Patched {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

impl Tool for ApplyPatch {
    type Args = Args;
    type Prepared = PreparedPatch;
    type Output = Patched;

    fn declaration(&self) -> Declaration {
        let description = "Apply a unified diff, git diff or *** Begin Patch block to any number of files, \
                           all or nothing. Hunk counts may be off.";
        writing_tool("apply_patch", description)
            .argument_alias("input", "patch")
            .argument_alias("patch_text", "patch")
            .returns::<Patched>()
            .self_test(|| {
                let args = json!({ "patch": "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n" });
                SelfTest::new(args, Expectation::File("a.txt", "one\n2\n")).given("a.txt", "one\ntwo\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedPatch>> {
        let dry_run = args.dry_run.unwrap_or(false);
        let targets = cx.with_files(move |files| resolve_targets(&args.patch, files.scope())).await?;

        let mut read = Vec::new();
        let mut written = Vec::new();
        for target in &targets {
            match &target.source {
                Some(source) if target.is_copy() => read.push(source.clone()),
                Some(source) => written.push(source.clone()),
                None => {}
            }
            written.push(target.place.clone());
        }
        Ok(Plan::new(PreparedPatch { targets, dry_run }).reads(read).writes(written).dry_run(dry_run))
    }

    fn preview(&self, prepared: &PreparedPatch, cx: &Context) -> Result<Option<String>> {
        let staged = cx.files().rehearse(|changes| prepared.stage(changes, cx))?;

        let mut text = String::new();
        for file in &staged {
            text.push_str(&file.summary);
            text.push('\n');
        }
        for file in &staged {
            text.push_str(&file.diff.text);
        }
        Ok(Some(text))
    }

    async fn run(&self, prepared: PreparedPatch, cx: &Context) -> Result<Patched> {
        let owned_cx = cx.clone();
        cx.with_files(move |_| prepared.run(&owned_cx)).await
    }
}

/// The files of a patch, in the order in which to change them.
fn resolve_targets(patch: &str, scope: &Scope) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    for file_patch in patch::parse(patch)? {
        targets.push(Target::resolve(file_patch, scope)?);
    }
    order_git_diff(&mut targets);
    Ok(targets)
}

/// Puts a git diff in an order in which each step finds what it starts from, and finds its target free.
fn order_git_diff(targets: &mut [Target]) {
    let paths: HashSet<PathBuf> = targets.iter().map(|target| target.place.path().to_owned()).collect();
    // Several commits in one text can name a file twice, and then mean their order.
    let names_a_file_twice = paths.len() < targets.len();
    if names_a_file_twice || !targets.iter().all(|target| target.patch.is_git) {
        return;
    }

    targets.sort_by_key(|target| match target.patch.action {
        Action::CopyFrom(_) => 0,
        Action::Delete => 1,
        Action::RenameFrom(_) => 2,
        Action::Add | Action::Update { .. } => 3,
    });

    // No order serves renames that form a cycle, so a source whose name is taken is first moved out of the way.
    for target in targets {
        if matches!(target.patch.action, Action::RenameFrom(_))
            && let Some(source) = &target.source
            && paths.contains(source.path())
        {
            target.temporary_source = Some(source.path().with_added_extension(toolrack_api::fs::TEMPORARY_EXTENSION));
        }
    }
}

pub(super) struct PreparedPatch {
    targets: Vec<Target>,
    dry_run: bool,
}

impl PreparedPatch {
    fn run(&self, cx: &Context) -> Result<Patched> {
        let (staged, change_id) = cx.files().change_unless(self.dry_run, |changes| self.stage(changes, cx))?;

        let files = self.distinct_paths();
        let verb = if self.dry_run { "Would patch" } else { "Patched" };
        let outcome = outcome(change_id.as_deref(), self.dry_run);
        let mut lines = vec![format!("{verb} {} ({outcome})", counted(files.len(), "file"))];
        lines.extend(staged.into_iter().map(|file| file.summary));
        Ok(Patched { files, change_id, summary: lines.join("\n") })
    }

    fn stage(&self, changes: &mut Changes, cx: &Context) -> Result<Vec<StagedFile>> {
        // The copies must find their sources before any is moved out of the way.
        let copy_count = self.targets.iter().take_while(|target| target.is_copy()).count();
        let (copies, others) = self.targets.split_at(copy_count);

        let mut staged = Vec::new();
        for target in copies {
            staged.push(target.stage(changes, cx)?);
        }
        for target in others {
            target.move_source_aside(changes)?;
        }
        for target in others {
            staged.push(target.stage(changes, cx)?);
        }
        keep_notebooks_valid(changes)?;
        Ok(staged)
    }

    fn distinct_paths(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let mut paths = Vec::new();
        for target in &self.targets {
            let path = target.place.to_string();
            if seen.insert(path.clone()) {
                paths.push(path);
            }
        }
        paths
    }
}
