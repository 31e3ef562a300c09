//! `undo`: taking back what a tool or a command changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Files;
use toolrack_api::fs::journal::{self, Action, ChangedPath, Which};
use toolrack_api::{Context, Declaration, Expectation, Output, Place, Plan, Result, SelfTest, Tool, bail};

use super::common::{outcome, resolve_entries, writing_tool};
use crate::history::{Direction, diff_of};

/// The text names this many paths of each kind, and this many changes.
const MAX_NAMED: usize = 20;
/// A preview has the diffs of no further changes once it is this long.
const MAX_PREVIEW_BYTES: usize = 50_000;

pub(super) struct Undo;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Default: your latest
    change_id: Option<String>,
    /// This change and all after it
    to: Option<String>,
    /// Only these
    paths: Option<Vec<String>>,
    dry_run: Option<bool>,
}

pub(super) struct PreparedUndo {
    undo: journal::Undo,
    paths: Vec<Place>,
    dry_run: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Undone {
    /// Every path that it changed
    files: Vec<String>,
    /// Those that have their earlier contents again
    restored: Vec<String>,
    /// Those that it took away
    removed: Vec<String>,
    /// The id of the change that was taken back, or of the earliest
    undone: String,
    /// The ids of all, the latest first
    undone_changes: Vec<String>,
    /// What those commands changed besides, which stays as it is
    not_covered: Vec<String>,
    /// Undoing this one makes the changes again
    change_id: Option<String>,
    #[serde(skip)]
    text: String,
}

impl Output for Undone {
    fn text(&self) -> String {
        self.text.clone()
    }
}

impl Tool for Undo {
    type Args = Args;
    type Prepared = PreparedUndo;
    type Output = Undone;

    fn declaration(&self) -> Declaration {
        let description = "Take back what a tool or a command changed, git's state too. Repeat it to go further back.";
        writing_tool("undo", description)
            .argument_alias("id", "change_id")
            .argument_alias("path", "paths")
            .returns::<Undone>()
            .keywords("revert rollback roll back restore rewind last previous")
            .self_test(|| {
                SelfTest::new(json!({}), Expectation::File("a.txt", "before"))
                    .given("a.txt", "before")
                    .after("write", json!({ "path": "a.txt", "content": "after" }))
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedUndo>> {
        let change_id = args.change_id.filter(|id| !id.is_empty());
        let to = args.to.filter(|id| !id.is_empty());
        let dry_run = args.dry_run.unwrap_or(false);

        cx.with_files(move |files| {
            let which = match (&change_id, &to) {
                (Some(id), None) => Which::Only(id),
                (None, Some(id)) => Which::BackTo(id),
                (None, None) => Which::Latest,
                _ => bail!(InvalidArguments, "give change_id for one change, or to for that one and all after it"),
            };
            let paths = resolve_entries(args.paths, files)?;
            let undo = files.plan_undo(which, &paths)?;
            let places = undo.places(files);
            Ok(Plan::new(PreparedUndo { undo, paths, dry_run }).writes(places).dry_run(dry_run))
        })
        .await
    }

    fn preview(&self, prepared: &PreparedUndo, cx: &Context) -> Result<Option<String>> {
        let files = cx.files();
        let (changed, _) = files.undo(&prepared.undo, true)?;

        let mut text = format!("Undo {}\n", named(&prepared.ids()));
        for line in action_lines(&changed, files) {
            text += &format!("{line}\n");
        }
        for past in prepared.undo.changes() {
            if text.len() < MAX_PREVIEW_BYTES {
                text += &diff_of(past, &prepared.paths, Direction::AsUndone, files)?;
            }
        }
        Ok(Some(text))
    }

    async fn run(&self, prepared: PreparedUndo, cx: &Context) -> Result<Undone> {
        cx.with_files(move |files| prepared.run(files)).await
    }
}

impl PreparedUndo {
    fn ids(&self) -> Vec<String> {
        self.undo.changes().iter().map(journal::Past::id).collect()
    }

    fn run(&self, files: &Files) -> Result<Undone> {
        let (changed, change_id) = files.undo(&self.undo, self.dry_run)?;
        let mut undone = Undone::of(&changed, files);
        undone.undone_changes = self.ids();
        undone.undone = undone.undone_changes.last().cloned().unwrap_or_default();
        undone.not_covered = self.undo.changes().iter().flat_map(|past| past.uncovered()).cloned().collect();
        undone.not_covered.sort();
        undone.not_covered.dedup();

        let verb = if self.dry_run { "Would undo" } else { "Undid" };
        let part = if self.paths.is_empty() { "" } else { "those paths of " };
        let outcome = outcome(change_id.as_deref(), self.dry_run);
        let mut lines = vec![format!("{verb} {part}{} ({outcome}):", named(&undone.undone_changes))];
        lines.extend(action_lines(&changed, files));
        if !undone.not_covered.is_empty() {
            lines.push(format!("[not covered, and left as it is: {}]", named(&undone.not_covered)));
        }
        if !self.undo.passed_over().is_empty() {
            lines.push(format!("[left alone, since it may hold a person's edits: {}]", named(self.undo.passed_over())));
        }
        Ok(Undone { change_id, text: lines.join("\n"), ..undone })
    }
}

impl Undone {
    fn of(changed: &[ChangedPath], files: &Files) -> Self {
        let mut undone = Self::default();
        for one in changed {
            let path = files.scope().show(&one.path);
            match &one.action {
                Action::Deleted => undone.removed.push(path),
                Action::MovedTo(to) => {
                    undone.removed.push(path);
                    undone.restored.push(files.scope().show(to));
                }
                _ => undone.restored.push(path),
            }
        }
        undone.files = [&undone.restored[..], &undone.removed[..]].concat();
        undone.files.sort();
        undone.files.dedup();
        undone
    }
}

fn action_lines(changed: &[ChangedPath], files: &Files) -> Vec<String> {
    let mut lines = Vec::new();
    for verb in ["restored", "removed", "moved"] {
        let matching = changed.iter().filter(|one| verb_for(&one.action) == verb);
        let shown: Vec<String> = matching.map(|one| one.shown(files.scope())).collect();
        if !shown.is_empty() {
            lines.push(format!("{verb} {}", named(&shown)));
        }
    }
    if lines.is_empty() {
        lines.push("all was as before already".into());
    }
    lines
}

fn verb_for(action: &Action) -> &'static str {
    match action {
        Action::Deleted => "removed",
        Action::MovedTo(_) => "moved",
        _ => "restored",
    }
}

/// As in `a, b and 3 more`.
fn named(items: &[String]) -> String {
    match items.split_at_checked(MAX_NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
