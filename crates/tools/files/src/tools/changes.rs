//! `changes`: the workspace's history, and the diff of one change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Files;
use toolrack_api::fs::journal::{Action, ChangedPath, Past, describe};
use toolrack_api::{Context, Declaration, Expectation, Output, Place, Plan, Result, SelfTest, Tool, bail, clip};

use super::common::{reading_tool, resolve_entries};
use crate::history::{Direction, diff_of, is_among};

const USUAL_LIMIT: usize = 20;
/// In a list, each change has this many paths of each kind.
const MAX_LISTED_PATHS: usize = 50;
const SHOWN_COMMAND_BYTES: usize = 80;

pub(super) struct ChangesTool;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    change_id: Option<String>,
    /// Only those that touched these
    paths: Option<Vec<String>>,
    limit: Option<usize>,
}

pub(super) struct Query {
    change_id: Option<String>,
    paths: Vec<Place>,
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct History {
    /// The latest first, or just the one that was asked for
    changes: Vec<ListedChange>,
    /// With change_id: what it did, as a unified diff
    diff: Option<String>,
    /// There are older changes than these
    truncated: bool,
}

#[derive(Default, Serialize, JsonSchema)]
struct ListedChange {
    change_id: String,
    /// When it was made, in UTC
    time: Option<String>,
    /// Whom it was made for
    caller: Option<String>,
    /// The session that made it
    session: Option<String>,
    /// This session made it
    own: bool,
    tool: Option<String>,
    /// What the tool ran, without secrets
    command: Option<String>,
    /// How many paths it changed; a list names the first 50 of each kind
    path_count: usize,
    created: Vec<String>,
    edited: Vec<String>,
    deleted: Vec<String>,
    moved: Vec<Moved>,
    /// What the command changed besides, which cannot be undone
    not_covered: Vec<String>,
    undone: bool,
    #[serde(skip)]
    line: String,
}

#[derive(Serialize, JsonSchema)]
struct Moved {
    from: String,
    to: String,
}

impl Output for History {
    fn text(&self) -> String {
        let mut lines: Vec<&str> = self.changes.iter().map(|change| change.line.as_str()).collect();
        if lines.is_empty() {
            lines.push("There are no changes.");
        }
        lines.extend(self.diff.as_deref().map(str::trim_end).filter(|diff| !diff.is_empty()));
        if self.truncated {
            lines.push("[older changes follow; raise limit, or give paths]");
        }
        lines.join("\n")
    }
}

impl Tool for ChangesTool {
    type Args = Args;
    type Prepared = Query;
    type Output = History;

    fn declaration(&self) -> Declaration {
        reading_tool("changes", "List what tools and commands have changed, or with change_id show its diff.")
            .argument_alias("id", "change_id")
            .argument_alias("path", "paths")
            .returns::<History>()
            .keywords("history journal checkpoint modified log")
            .self_test(|| SelfTest::new(json!({}), Expectation::Says("There are no changes")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Query>> {
        Ok(Plan::new(Query {
            change_id: args.change_id.filter(|id| !id.is_empty()),
            paths: resolve_entries(args.paths, cx.files())?,
            limit: args.limit.filter(|&limit| limit > 0).unwrap_or(USUAL_LIMIT),
        }))
    }

    async fn run(&self, query: Query, cx: &Context) -> Result<History> {
        cx.with_files(move |files| {
            files.update_history();
            match &query.change_id {
                Some(id) => query.one(id, files),
                None => query.list(files),
            }
        })
        .await
    }
}

impl Query {
    fn one(&self, id: &str, files: &Files) -> Result<History> {
        let past = files.past_change(id)?;
        if !past.is_in_workspace(files) {
            bail!(NotFound, "{} was made in another workspace", past.id());
        }
        let change = ListedChange::of(&past, &past.changed_paths(files), usize::MAX, files);
        let diff = diff_of(&past, &self.paths, Direction::AsMade, files)?;
        Ok(History { changes: vec![change], diff: Some(diff), truncated: false })
    }

    fn list(&self, files: &Files) -> Result<History> {
        let mut history = History { changes: Vec::new(), diff: None, truncated: false };
        for past in files.past_changes() {
            files.cancel().check()?;
            let past = past?;
            let changed = past.changed_paths(files);
            if !self.paths.is_empty() && !changed.iter().any(|one| self.concerns(one)) {
                continue;
            }
            if history.changes.len() == self.limit {
                history.truncated = true;
                break;
            }
            history.changes.push(ListedChange::of(&past, &changed, MAX_LISTED_PATHS, files));
        }
        Ok(history)
    }

    fn concerns(&self, changed: &ChangedPath) -> bool {
        let mut paths = vec![&changed.path];
        if let Action::MovedTo(to) = &changed.action {
            paths.push(to);
        }
        // A folder that was moved or deleted as a whole took its files along.
        let holds_wanted = |path: &std::path::Path| self.paths.iter().any(|place| place.path().starts_with(path));
        paths.into_iter().any(|path| is_among(path, &self.paths) || holds_wanted(path))
    }
}

impl ListedChange {
    fn of(past: &Past, changed: &[ChangedPath], max_paths: usize, files: &Files) -> Self {
        let time = past.unix_time().and_then(|seconds| jiff::Timestamp::from_second(seconds.cast_signed()).ok());
        let mut listed = Self {
            change_id: past.id(),
            time: time.map(|time| time.to_string()),
            caller: past.caller().map(Into::into),
            session: past.session().map(Into::into),
            own: past.is_own(files),
            tool: past.tool().map(Into::into),
            command: past.command_for(files).map(Into::into),
            path_count: changed.len(),
            not_covered: past.uncovered().to_vec(),
            undone: past.is_undone(),
            ..Self::default()
        };

        for one in changed {
            let path = files.scope().show(&one.path);
            match &one.action {
                Action::Created => listed.created.push(path),
                Action::Deleted => listed.deleted.push(path),
                Action::MovedTo(to) => listed.moved.push(Moved { from: path, to: files.scope().show(to) }),
                _ => listed.edited.push(path),
            }
        }
        for paths in [&mut listed.created, &mut listed.edited, &mut listed.deleted] {
            paths.truncate(max_paths);
        }
        listed.moved.truncate(max_paths);

        listed.line = format!("{}: {}", listed.heading(past, files), describe(changed, files.scope()));
        for remark in remarks(past) {
            listed.line += &format!(" [{remark}]");
        }
        listed
    }

    /// As in "c7 2026-01-31T09:30:00Z by local in this session, bash `cargo fmt`".
    fn heading(&self, past: &Past, files: &Files) -> String {
        let mut heading = format!("{} {}", self.change_id, self.time.as_deref().unwrap_or_default());
        if let (Some(caller), Some(tool)) = (&self.caller, &self.tool) {
            let session = if self.own {
                "this session"
            } else if past.has_live_session(files) {
                "a live session"
            } else {
                "an ended session"
            };
            heading += &format!(" by {caller} in {session}, {tool}");
        }
        if let Some(command) = &self.command {
            heading += &format!(" `{}`", clip(command, SHOWN_COMMAND_BYTES).replace(char::is_control, " "));
        }
        heading
    }
}

fn remarks(past: &Past) -> Vec<String> {
    let mut remarks = Vec::new();
    let redone = if past.is_undo() { Vec::new() } else { past.redoes() };
    if !redone.is_empty() {
        remarks.push(format!("redoes {}", redone.join(", ")));
    } else if !past.undoes().is_empty() {
        remarks.push(format!("takes back {}", past.undoes().join(", ")));
    }
    if !past.uncovered().is_empty() {
        remarks.push(format!("not covered: {}", past.uncovered().join(", ")));
    }
    if past.is_damaged() {
        remarks.push("its record was lost".into());
    }
    if past.is_uncertain() {
        remarks.push("may hold a person's edits, so undo takes it only by change_id".into());
    }
    if past.is_undone() {
        remarks.push("undone".into());
    } else if past.is_partly_undone() {
        remarks.push("partly undone".into());
    }
    remarks
}
