//! The calls of this toolrack, their jobs, and the workspace's audit log.

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use axum::http::Uri;
use serde_json::{Value, json};
use toolrack_api::{Result, error};

use super::{Answered, Calling, Shared, off_thread, parameter};
use crate::identity::Role;

const LISTED: usize = 100;
/// What else a person calls in the console only looks.
const CHANGING_TOOLS: [&str; 3] = ["undo", "memory_pin", "memory_forget"];

pub(super) async fn log(Extension(app): Shared, Extension(identity): Calling, uri: Uri) -> Answered {
    let workspace = app.engine.roots().base().display().to_string();
    let search = parameter(&uri, "search").map(|text| text.to_lowercase());
    let show = parameter(&uri, "show");
    let is_wanted = move |entry: &Value| {
        if show.as_ref().is_some_and(|kind| !is_of_kind(entry, kind)) {
            return false;
        }
        let may_see = identity.role == Role::Admin || entry["caller"] == identity.name;
        may_see && entry["workspace"] == workspace && search.as_ref().is_none_or(|text| mentions(entry, text))
    };
    Ok(Json(json!({ "calls": off_thread(move || app.engine.audit_log(LISTED, is_wanted)).await? })))
}

/// For the console's filter. It must be applied here, or the lines that it wants might lie beyond the last hundred.
fn is_of_kind(entry: &Value, kind: &str) -> bool {
    if entry["by_person"] == true && !CHANGING_TOOLS.iter().any(|tool| entry["tool"] == *tool) {
        return false;
    }
    let exit_code = entry["exit_code"].as_i64().unwrap_or(0);
    let has_failed = entry["ok"] != true || entry["timed_out"] == true || exit_code != 0;
    match kind {
        "failed" => has_failed,
        "ok" => !has_failed,
        "asked" => !entry["approval"].is_null(),
        _ => true,
    }
}

fn mentions(entry: &Value, lowercase_text: &str) -> bool {
    let fields = ["tool", "commands", "paths", "hosts", "error", "caller", "channel"];
    fields
        .iter()
        .any(|field| !entry[field].is_null() && entry[field].to_string().to_lowercase().contains(lowercase_text))
}

pub(super) async fn calls(Extension(app): Shared) -> Json<Value> {
    let activity = app.engine.activity();
    Json(json!({ "calls": activity.calls(), "since": activity.kept_since() }))
}

fn number(id: &str) -> Result<u64> {
    id.parse().map_err(|_| error!(NotFound, "a call's id is a number"))
}

pub(super) async fn call(Extension(app): Shared, Path(id): Path<String>) -> Answered {
    let found = app.engine.activity().call(number(&id)?);
    let (summary, output) = found.ok_or_else(|| error!(NotFound, "that call is no longer kept"))?;
    Ok(Json(json!({ "call": summary, "output": output })))
}

pub(super) async fn jobs(Extension(app): Shared) -> Json<Value> {
    Json(json!({ "jobs": app.engine.activity().jobs() }))
}

pub(super) async fn stop(Extension(app): Shared, Path(id): Path<String>) -> Answered {
    if !app.engine.activity().stop(number(&id)?) {
        return Err(error!(NotFound, "that call has no command").into());
    }
    Ok(Json(json!({ "ok": true })))
}
