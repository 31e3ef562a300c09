//! What a person watches and answers: live calls, approvals, changes and the canvas.

use std::convert::Infallible;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use toolrack_api::fs::{Files, Grant};
use toolrack_api::{Answer, Call, Cancel, Error, audit, envelope, error};

use super::{Answered, Body, InChannel, Shared, blocking};
use crate::canvas::Canvas;

const LISTED: usize = 100;

pub(super) async fn approvals(State(app): Shared) -> Json<Value> {
    Json(json!({ "approvals": app.desk.list() }))
}

pub(super) async fn answer(State(app): Shared, Path(id): Path<String>, Body(body): Body<Value>) -> Answered {
    app.desk.answer(&id, &body)?;
    Ok(Json(json!({ "ok": true })))
}

/// A reader that falls behind misses events, and is told so. It never holds up a call.
pub(super) async fn events(State(app): Shared) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let hello = json!({ "event": "hello", "workspace": app.rack.roots().base().display().to_string(), "ask": app.ask });
    let later = stream::unfold(app.rack.watch(), async |mut events| {
        Some((
            events.recv().await.map_or_else(|_| json!({ "event": "missed" }).to_string(), |event| event.to_string()),
            events,
        ))
    });
    let all = stream::iter([hello.to_string()]).chain(later).take_until(app.stopping.clone().cancelled_owned());
    Sse::new(all.map(|json| Ok(Event::default().data(json)))).keep_alive(KeepAlive::default())
}

pub(super) async fn log(State(app): Shared) -> Answered {
    let workspace = app.rack.roots().base().display().to_string();
    let read = move || {
        audit::latest(app.rack.folders(), LISTED, |entry| entry["workspace"] == workspace)
            .map_err(|cause| Error::io("the audit log", &cause))
    };
    Ok(Json(json!({ "calls": blocking(read).await? })))
}

pub(super) async fn changes(State(app): Shared) -> Answered {
    let files = Files::new(app.rack.with_view(|view| view.conditions().scope), Grant::default(), Cancel::default());
    let list = move || {
        let shown = |past: toolrack_api::fs::journal::Past| {
            let paths: Vec<String> = past.places(&files).iter().map(ToString::to_string).collect();
            json!({ "id": past.id(), "files": paths.len(), "paths": paths[..paths.len().min(20)], "time": past.unix_time(), "undone": past.is_undone() })
        };
        files.past_changes().take(LISTED).map(|past| past.map(shown)).collect::<Result<Vec<_>, _>>()
    };
    Ok(Json(json!({ "changes": blocking(list).await? })))
}

/// The person who presses the button has thereby allowed it.
pub(super) async fn undo(InChannel(channel): InChannel, Path(id): Path<String>) -> Answered {
    let reply =
        channel.session.run(Call::new("undo", json!({ "change_id": id })).approver(|_| async { Answer::Once })).await?;
    Ok(Json(envelope(&Ok(reply))))
}

pub(super) async fn canvases(State(app): Shared) -> Json<Value> {
    Json(json!({ "canvases": app.rack.state::<Canvas>().list() }))
}

pub(super) async fn canvas(State(app): Shared, Path(id): Path<String>) -> Answered {
    let page = app.rack.state::<Canvas>().page(&id).ok_or_else(|| error!(NotFound, "that canvas is no longer kept"))?;
    Ok(Json(json!({ "html": page })))
}
