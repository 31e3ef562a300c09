//! What a person watches and answers: live calls, approvals, changes and the canvas.

use std::convert::Infallible;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};
use toolrack_api::fs::Files;
use toolrack_api::{Answer, Call, Error, envelope, error};
use toolrack_engine::audit;

use super::{Answered, Body, InChannel, Shared, blocking};
use crate::canvas::Canvas;

const LISTED: usize = 100;
const LISTED_PATHS: usize = 20;

pub(super) async fn approvals(State(app): Shared) -> Json<Value> {
    Json(json!({ "approvals": app.prompts.list() }))
}

pub(super) async fn answer(State(app): Shared, Path(id): Path<String>, Body(body): Body<Value>) -> Answered {
    app.prompts.answer(&id, &body)?;
    Ok(Json(json!({ "ok": true })))
}

/// A reader that falls behind misses events, and is told so. It never holds up a call.
pub(super) async fn events(State(app): Shared) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let hello =
        json!({ "event": "hello", "workspace": app.engine.roots().base().display().to_string(), "ask": app.ask });
    let later = stream::unfold(app.engine.watch(), async |mut events| {
        let json = match events.recv().await {
            Ok(event) => event.to_string(),
            Err(_) => json!({ "event": "missed" }).to_string(),
        };
        Some((json, events))
    });
    let all = stream::iter([hello.to_string()]).chain(later).take_until(app.stopping.clone().cancelled_owned());
    Sse::new(all.map(|json| Ok(Event::default().data(json)))).keep_alive(KeepAlive::default())
}

pub(super) async fn log(State(app): Shared) -> Answered {
    let workspace = app.engine.roots().base().display().to_string();
    let read = move || {
        audit::latest(app.engine.folders(), LISTED, |entry| entry["workspace"] == workspace)
            .map_err(|cause| Error::io("the audit log", &cause))
    };
    Ok(Json(json!({ "calls": blocking(read).await? })))
}

#[derive(Serialize)]
struct ShownChange {
    id: String,
    /// How many it has, of which `paths` are the first.
    files: usize,
    paths: Vec<String>,
    time: Option<u64>,
    undone: bool,
}

fn latest_changes(files: &Files) -> toolrack_api::Result<Vec<ShownChange>> {
    let mut changes = Vec::new();
    for change in files.past_changes().take(LISTED) {
        let change = change?;
        let places = change.places(files);
        changes.push(ShownChange {
            id: change.id(),
            files: places.len(),
            paths: places.iter().take(LISTED_PATHS).map(ToString::to_string).collect(),
            time: change.unix_time(),
            undone: change.is_undone(),
        });
    }
    Ok(changes)
}

pub(super) async fn changes(State(app): Shared) -> Answered {
    let files = app.engine.files_for_reading();
    let changes = blocking(move || latest_changes(&files)).await?;
    Ok(Json(json!({ "changes": changes })))
}

/// The person who presses the button has thereby allowed it.
pub(super) async fn undo(InChannel(channel): InChannel, Path(id): Path<String>) -> Answered {
    let reply =
        channel.session.run(Call::new("undo", json!({ "change_id": id })).approver(|_| async { Answer::Once })).await?;
    Ok(Json(envelope(&Ok(reply))))
}

pub(super) async fn canvases(State(app): Shared) -> Json<Value> {
    Json(json!({ "canvases": app.engine.state::<Canvas>().list() }))
}

pub(super) async fn canvas(State(app): Shared, Path(id): Path<String>) -> Answered {
    let page =
        app.engine.state::<Canvas>().page(&id).ok_or_else(|| error!(NotFound, "that canvas is no longer kept"))?;
    Ok(Json(json!({ "html": page })))
}
