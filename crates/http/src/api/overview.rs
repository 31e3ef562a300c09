//! What a person watches and answers: the state of the server, approvals, events and the canvas.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use toolrack_api::error;

use super::{Answered, Body, Calling, InTeam, Shared};
use crate::app::App;
use crate::canvas::Canvas;
use crate::identity::Role;
use crate::prompts::ShownPrompt;

fn described(app: &App, approvals: &[ShownPrompt]) -> Value {
    json!({
        "id": app.id,
        "workspace": app.engine.roots().base().display().to_string(),
        "kind": app.kind,
        "client": app.engine.client(),
        "pid": std::process::id(),
        "ask": app.ask,
        "version": app.engine.activity().version(),
        "approvals": approvals,
    })
}

/// The console asks for this all the time, and for the rest only when `version` has changed.
///
/// The caller's own toolrack comes first, and has all that waits for them. An admin also gets those of the others.
pub(super) async fn show(Extension(app): Shared, Extension(identity): Calling, team: InTeam) -> Json<Value> {
    let mut servers = vec![described(&app, &app.prompts.list(&identity))];
    if let Some(team) = team.filter(|_| identity.role == Role::Admin) {
        servers.extend(team.all().iter().filter(|other| other.id != app.id).map(|other| described(other, &[])));
    }
    for server in &mut servers {
        server["role"] = json!(identity.role);
    }
    Json(json!({ "servers": servers }))
}

/// A gateway asks this before it stops a pod.
pub(super) async fn idle(team: InTeam) -> Json<Value> {
    Json(json!({ "seconds": team.map_or(0, |team| team.idle_time().as_secs()) }))
}

pub(super) async fn approvals(Extension(app): Shared, Extension(identity): Calling) -> Json<Value> {
    Json(json!({ "approvals": app.prompts.list(&identity) }))
}

pub(super) async fn answer(
    Extension(app): Shared,
    Extension(identity): Calling,
    Path(id): Path<String>,
    Body(body): Body<Value>,
) -> Answered {
    app.prompts.answer(&id, &body, &identity)?;
    Ok(Json(json!({ "ok": true })))
}

/// Completes when the caller's token no longer holds, or the server stops.
async fn end_of_access(app: Arc<App>, expires: Option<u64>) {
    let time_left = expires.map_or(u64::MAX, |time| time.saturating_sub(jsonwebtoken::get_current_timestamp()));
    let _ = tokio::time::timeout(Duration::from_secs(time_left), app.stopping.cancelled()).await;
}

/// A reader that falls behind misses events, and is told so. It never holds up a call.
pub(super) async fn events(
    Extension(app): Shared,
    Extension(identity): Calling,
    team: InTeam,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let hello =
        json!({ "event": "hello", "workspace": app.engine.roots().base().display().to_string(), "ask": app.ask });
    let later = stream::unfold(app.engine.watch(), async |mut events| {
        let json = match events.recv().await {
            Ok(event) => event.to_string(),
            Err(_) => json!({ "event": "missed" }).to_string(),
        };
        Some((json, events))
    });
    // An admin may be looking at another's.
    let own = team.and_then(|team| team.known_app_of(&identity)).unwrap_or(app);
    let all = stream::iter([hello.to_string()]).chain(later).take_until(end_of_access(own, identity.expires));
    Sse::new(all.map(|json| Ok(Event::default().data(json)))).keep_alive(KeepAlive::default())
}

pub(super) async fn canvases(Extension(app): Shared) -> Json<Value> {
    Json(json!({ "canvases": app.engine.state::<Canvas>().list() }))
}

pub(super) async fn canvas(Extension(app): Shared, Path(id): Path<String>) -> Answered {
    let page =
        app.engine.state::<Canvas>().page(&id).ok_or_else(|| error!(NotFound, "that canvas is no longer kept"))?;
    Ok(Json(json!({ "html": page })))
}
