//! The calls of this toolrack, their jobs, and the workspace's audit log.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::Uri;
use serde_json::{Value, json};
use toolrack_api::{Error, Result, error};
use toolrack_engine::audit;

use super::{Answered, Shared, blocking, parameter};

const LISTED: usize = 100;

pub(super) async fn log(State(app): Shared, uri: Uri) -> Answered {
    let workspace = app.engine.roots().base().display().to_string();
    let search = parameter(&uri, "search").map(|text| text.to_lowercase());
    let is_wanted = move |entry: &Value| {
        entry["workspace"] == workspace && search.as_ref().is_none_or(|text| mentions(entry, text))
    };
    let read = move || {
        audit::latest(app.engine.folders(), LISTED, is_wanted).map_err(|cause| Error::io("the audit log", &cause))
    };
    Ok(Json(json!({ "calls": blocking(read).await? })))
}

fn mentions(entry: &Value, lowercase_text: &str) -> bool {
    let fields = ["tool", "commands", "paths", "hosts", "error", "caller", "channel"];
    fields
        .iter()
        .any(|field| !entry[field].is_null() && entry[field].to_string().to_lowercase().contains(lowercase_text))
}

pub(super) async fn calls(State(app): Shared) -> Json<Value> {
    let activity = app.engine.activity();
    Json(json!({ "calls": activity.calls(), "since": activity.kept_since() }))
}

fn number(id: &str) -> Result<u64> {
    id.parse().map_err(|_| error!(NotFound, "a call's id is a number"))
}

pub(super) async fn call(State(app): Shared, Path(id): Path<String>) -> Answered {
    let found = app.engine.activity().call(number(&id)?);
    let (summary, output) = found.ok_or_else(|| error!(NotFound, "that call is no longer kept"))?;
    Ok(Json(json!({ "call": summary, "output": output })))
}

pub(super) async fn jobs(State(app): Shared) -> Json<Value> {
    Json(json!({ "jobs": app.engine.activity().jobs() }))
}

pub(super) async fn stop(State(app): Shared, Path(id): Path<String>) -> Answered {
    if !app.engine.activity().stop(number(&id)?) {
        return Err(error!(NotFound, "that call has no command").into());
    }
    Ok(Json(json!({ "ok": true })))
}
