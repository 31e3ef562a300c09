//! What a person watches and answers: the state of the server, approvals, events and the canvas.

use std::convert::Infallible;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use toolrack_api::error;

use super::{Answered, Body, Shared};
use crate::canvas::Canvas;

/// The console asks for this all the time, and for the rest only when `version` has changed.
pub(super) async fn show(State(app): Shared) -> Json<Value> {
    let server = json!({
        "id": app.id,
        "workspace": app.engine.roots().base().display().to_string(),
        "kind": app.kind,
        "client": app.engine.client(),
        "pid": std::process::id(),
        "ask": app.ask,
        "version": app.engine.activity().version(),
        "approvals": app.prompts.list(),
    });
    Json(json!({ "servers": [server] }))
}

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

pub(super) async fn canvases(State(app): Shared) -> Json<Value> {
    Json(json!({ "canvases": app.engine.state::<Canvas>().list() }))
}

pub(super) async fn canvas(State(app): Shared, Path(id): Path<String>) -> Answered {
    let page =
        app.engine.state::<Canvas>().page(&id).ok_or_else(|| error!(NotFound, "that canvas is no longer kept"))?;
    Ok(Json(json!({ "html": page })))
}
