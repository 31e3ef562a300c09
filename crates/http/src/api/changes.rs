//! The workspace's changes, and taking them back.

use std::collections::HashMap;

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use serde::Serialize;
use serde_json::{Value, json};
use toolrack_api::fs::Files;
use toolrack_api::fs::journal::{Action, Past};
use toolrack_api::{Result, bail, envelope};

use super::{Answered, Calling, Shared, call_for_button, off_thread};
use crate::app::App;
use crate::identity::Identity;

const LISTED: usize = 100;
const LISTED_PATHS: usize = 20;

#[derive(Default, Serialize)]
struct ShownChange {
    id: String,
    time: Option<u64>,
    /// The call that made it.
    tool: Option<String>,
    command: Option<String>,
    caller: Option<String>,
    /// How many it has, of which the lists name the first.
    files: usize,
    paths: Vec<String>,
    created: Vec<String>,
    edited: Vec<String>,
    deleted: Vec<String>,
    /// Each as `from → to`.
    moved: Vec<String>,
    /// What its command changed besides, which cannot be undone.
    not_covered: Vec<String>,
    /// The changes that it makes again, after an undo took them back.
    redoes: Vec<String>,
    undone: bool,
    /// The change that took it back.
    undone_by: Option<String>,
}

impl ShownChange {
    fn of(change: &Past, files: &Files) -> Self {
        let places = change.places(files);
        let mut shown = Self {
            id: change.id(),
            time: change.unix_time(),
            tool: change.tool().map(Into::into),
            command: change.command_for(files).map(Into::into),
            caller: change.caller().map(Into::into),
            files: places.len(),
            paths: places.iter().take(LISTED_PATHS).map(ToString::to_string).collect(),
            not_covered: change.uncovered().to_vec(),
            redoes: change.redoes(),
            undone: change.is_undone(),
            ..Self::default()
        };
        for changed in change.changed_paths(files).into_iter().take(LISTED_PATHS) {
            let path = files.scope().show(&changed.path);
            match &changed.action {
                Action::Created => shown.created.push(path),
                Action::Deleted => shown.deleted.push(path),
                Action::MovedTo(to) => shown.moved.push(format!("{path} → {}", files.scope().show(to))),
                _ => shown.edited.push(path),
            }
        }
        shown
    }
}

/// The latest first.
fn latest_changes(files: &Files) -> Result<Vec<ShownChange>> {
    files.update_history();
    let mut taken_back_by = HashMap::new();
    for undo in files.past_undos(LISTED * 2)? {
        for id in undo.undoes() {
            taken_back_by.entry(id).or_insert(undo.id());
        }
    }

    let mut changes = Vec::new();
    for change in files.past_changes().take(LISTED) {
        let mut shown = ShownChange::of(&change?, files);
        shown.undone_by = taken_back_by.remove(&shown.id).filter(|_| shown.undone);
        changes.push(shown);
    }
    Ok(changes)
}

pub(super) async fn list(Extension(app): Shared) -> Answered {
    let files = app.engine.files_for_reading();
    let changes = off_thread(move || latest_changes(&files)).await?;
    Ok(Json(app.engine.redacted(json!({ "changes": changes }))))
}

pub(super) async fn show(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    // The tool keeps denied files and secrets out of the diff.
    let reply = call_for_button(&app, &identity, "changes", json!({ "change_id": id })).await?;
    let files = app.engine.files_for_reading();
    let mut shown = json!(off_thread(move || Ok(ShownChange::of(&files.past_change(&id)?, &files))).await?);
    shown["diff"] = reply.data["diff"].clone();
    Ok(Json(app.engine.redacted(shown)))
}

async fn take_back(app: &App, identity: &Identity, arguments: Value) -> Answered {
    let reply = call_for_button(app, identity, "undo", arguments).await?;
    app.engine.activity().note_change();
    Ok(Json(envelope(&Ok(reply))))
}

pub(super) async fn undo(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    take_back(&app, &identity, json!({ "change_id": id })).await
}

/// Takes back this change and all after it.
pub(super) async fn rewind(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    take_back(&app, &identity, json!({ "to": id })).await
}

/// Takes back the change that took this one back.
pub(super) async fn redo(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    let files = app.engine.files_for_reading();
    let undone_by = off_thread(move || {
        let change = latest_changes(&files)?.into_iter().find(|change| change.id == id);
        let Some(undone_by) = change.and_then(|change| change.undone_by) else {
            bail!(Conflict, "that is none of the latest changes that are undone");
        };
        Ok(undone_by)
    });
    take_back(&app, &identity, json!({ "change_id": undone_by.await? })).await
}
