//! The routes of `toolrack console`. Some gather from all toolracks, and the others go to one.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use toolrack_api::{REQUEST_BYTES, Result, bail, error};

use super::hub::{Hub, Server};
use crate::api::{Refusal, parameter};

/// A toolrack that takes longer is suspended or very busy, and must not hide the others.
const OVERVIEW_TIMEOUT: Duration = Duration::from_secs(2);
const NEW_SERVERS_INTERVAL: Duration = Duration::from_millis(200);
const EVENT_BACKLOG: usize = 64;
/// The id of the console's own engine.
pub(crate) const OWN_ID: &str = "console";

/// `own_routes` answer while no toolrack runs, and for the settings, which all share.
pub(crate) fn console_routes(hub: Arc<Hub>, own_routes: Router) -> Router {
    own_routes.route_layer(axum::middleware::from_fn_with_state(hub, route))
}

async fn route(State(hub): State<Arc<Hub>>, request: Request, own_routes: Next) -> Result<Response, Refusal> {
    let servers = hub.servers();
    let path = request.uri().path().to_owned();
    let is_reading = request.method() == Method::GET;

    if path == "/mcp" {
        return Err(error!(NotFound, "the console serves no MCP; use toolrack serve --http").into());
    }
    if let Some(id) = parameter(request.uri(), "server") {
        return match servers.iter().find(|server| server.id == id) {
            Some(server) => Ok(forward(server, request).await?),
            None if id == OWN_ID => Ok(own_routes.run(request).await),
            None => Err(error!(NotFound, "that toolrack has ended").into()),
        };
    }

    let response = match (path.as_str(), servers.as_slice()) {
        ("/api/events", _) => all_events(hub).into_response(),
        (_, []) => own_routes.run(request).await,
        ("/api/overview", _) if is_reading => Json(json!({ "servers": overviews(&servers).await })).into_response(),
        ("/api/approvals", _) if is_reading => {
            Json(json!({ "approvals": all_approvals(&servers).await })).into_response()
        }
        (_, [only]) => forward(only, request).await?,
        _ if path.starts_with("/api/approvals/") => answer_where_it_waits(&servers, request).await?,
        _ if is_about_settings(&path) => own_routes.run(request).await,
        _ => {
            let advice = "several toolracks run; add ?server=ID, with an id from /api/overview";
            return Err(error!(InvalidArguments, "{advice}").into());
        }
    };
    Ok(response)
}

fn is_about_settings(path: &str) -> bool {
    let starts = ["/api/tools", "/api/channels", "/api/settings"];
    starts.iter().any(|start| path.starts_with(start)) && !path.ends_with("/execute") && !path.ends_with("/explain")
}

async fn forward(server: &Server, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    server.request(head.method, head.uri.path_and_query().map_or("/", |path| path.as_str()), body).await
}

async fn overview(server: &Server) -> Result<Value> {
    let response = server.request(Method::GET, "/api/overview", Body::empty()).await?;
    let bytes = to_bytes(response.into_body(), usize::MAX).await.map_err(|cause| error!(Unavailable, "{cause}"))?;
    let mut overview: Value = serde_json::from_slice(&bytes).map_err(|cause| error!(Failed, "{cause}"))?;
    Ok(overview.pointer_mut("/servers/0").map(Value::take).unwrap_or_default())
}

async fn overviews(servers: &[Server]) -> Vec<Value> {
    let answers = join_all(servers.iter().map(|server| timeout(OVERVIEW_TIMEOUT, overview(server)))).await;
    let mut overviews = Vec::new();
    for (server, answer) in servers.iter().zip(answers) {
        match answer {
            Ok(Ok(overview)) => overviews.push(overview),
            Ok(Err(_has_ended)) => {}
            Err(_) => {
                overviews.push(json!({ "id": server.id, "workspace": "", "kind": "not answering", "approvals": [] }))
            }
        }
    }
    overviews
}

async fn all_approvals(servers: &[Server]) -> Vec<Value> {
    let mut all = Vec::new();
    for overview in overviews(servers).await {
        for approval in overview["approvals"].as_array().into_iter().flatten() {
            let mut approval = approval.clone();
            approval["server"] = overview["id"].clone();
            approval["workspace"] = overview["workspace"].clone();
            approval["client"] = overview["client"].clone();
            all.push(approval);
        }
    }
    all
}

async fn answer_where_it_waits(servers: &[Server], request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, REQUEST_BYTES).await.map_err(|_| error!(TooLarge, "the request is over 32 MiB"))?;
    for server in servers {
        let asking = server.request(head.method.clone(), head.uri.path(), body.clone().into());
        if let Ok(Ok(response)) = timeout(OVERVIEW_TIMEOUT, asking).await
            && response.status() != StatusCode::NOT_FOUND
        {
            return Ok(response);
        }
    }
    bail!(NotFound, "that no longer waits for an answer")
}

/// The events of all toolracks, also of those that join later. Each has `server`.
fn all_events(hub: Arc<Hub>) -> impl IntoResponse {
    let (sender, receiver) = mpsc::channel(EVENT_BACKLOG);
    tokio::spawn(async move {
        let mut followed = HashSet::new();
        while !sender.is_closed() && !hub.closed.is_cancelled() {
            for server in hub.servers() {
                if followed.insert(server.id.clone()) {
                    tokio::spawn(pass_events_on(server, sender.clone()));
                }
            }
            sleep(NEW_SERVERS_INTERVAL).await;
        }
    });
    let events = stream::unfold(receiver, async |mut receiver| {
        let event: Value = receiver.recv().await?;
        Some((Ok::<_, Infallible>(Event::default().data(event.to_string())), receiver))
    });
    Sse::new(events).keep_alive(KeepAlive::default())
}

async fn pass_events_on(server: Server, sender: mpsc::Sender<Value>) -> Option<()> {
    let response = server.request(Method::GET, "/api/events", Body::empty()).await.ok()?;
    let mut events = sse_stream::SseStream::new(response.into_body());
    loop {
        let event = tokio::select! {
            event = events.next() => event?.ok()?,
            () = sender.closed() => return None,
        };
        if let Ok(mut event @ Value::Object(_)) = serde_json::from_str(&event.data.unwrap_or_default()) {
            event["server"] = server.id.clone().into();
            sender.send(event).await.ok()?;
        }
    }
}
