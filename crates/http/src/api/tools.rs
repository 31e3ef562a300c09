//! Listing, describing and calling tools.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use toolrack_api::{Call, ErrorCode, Result, SchemaFormat, Session, ToolInfo, bail, envelope, error};
use toolrack_engine::in_trace;

use super::{Answered, Body, InChannel, Refusal, Shared, settings};
use crate::app::Channel;

const JSON_LINES: &str = "application/x-ndjson";
const REPORT_BACKLOG: usize = 16;

/// A person who switches tools must see what each can do, and not only what all its calls do.
fn with_all_effects(mut tool: ToolInfo) -> ToolInfo {
    for effect in &tool.max_effects {
        if !tool.effects.contains(effect) {
            tool.effects.push(*effect);
        }
    }
    tool
}

pub(super) async fn list(Extension(app): Shared, InChannel(channel): InChannel) -> Answered {
    let notes = channel.session.discover().await;
    let inventory: Vec<ToolInfo> = channel.session.inventory().into_iter().map(with_all_effects).collect();
    let disabled = settings::disabled(&app.engine, &app.engine.written_settings()?);
    Ok(Json(json!({ "inventory": inventory, "disabled": disabled, "notes": notes })))
}

pub(super) async fn describe(
    Extension(app): Shared,
    InChannel(channel): InChannel,
    Path(name): Path<String>,
) -> Answered {
    let name = app.engine.tool_name(&name)?;
    let known = || channel.session.inventory().into_iter().find(|tool| tool.name == name);
    if known().is_none() {
        channel.session.discover().await;
    }
    let tool = known().ok_or_else(|| error!(UnknownTool, "no running server has the tool {name}"))?;
    let mut described = json!(with_all_effects(tool.clone()));
    described["inputSchema"] = tool.definition.input_schema();
    Ok(Json(described))
}

/// The listed tools, as a model's provider takes them.
pub async fn definitions_in(session: &Session, format: &str) -> Result<Vec<Value>> {
    let format = match format {
        "mcp" => SchemaFormat::Mcp,
        "openai" => SchemaFormat::OpenAi,
        "openai-strict" => SchemaFormat::OpenAiStrict,
        "anthropic" => SchemaFormat::Anthropic,
        "gemini" => SchemaFormat::Gemini,
        _ => bail!(InvalidArguments, "the format is mcp, openai, openai-strict, anthropic or gemini"),
    };
    if session.is_selective() {
        session.discover().await;
    }
    Ok(session.tools().iter().map(|tool| tool.to_json(format)).collect())
}

pub(super) async fn definitions(InChannel(channel): InChannel, Path(format): Path<String>) -> Answered {
    Ok(Json(json!({ "tools": definitions_in(&channel.session, &format).await? })))
}

pub(super) async fn explain(
    InChannel(channel): InChannel,
    Path(name): Path<String>,
    Body(arguments): Body<Value>,
) -> Json<Value> {
    Json(json!(channel.session.explain(&name, arguments).await))
}

pub(super) async fn execute(
    Extension(app): Shared,
    InChannel(channel): InChannel,
    Path(name): Path<String>,
    headers: HeaderMap,
    Body(arguments): Body<Value>,
) -> Result<Response, Refusal> {
    let slot = app.slots.take().map_err(|too_busy| Refusal(StatusCode::TOO_MANY_REQUESTS, too_busy))?;
    let trace_parent = headers.get("traceparent").and_then(|value| value.to_str().ok()).map(Into::into);
    let call = in_trace(Call::new(name, arguments), trace_parent);
    if headers.get(header::ACCEPT).is_some_and(|accepted| accepted == JSON_LINES) {
        return Ok(with_progress(channel, call, slot));
    }
    match channel.session.run(call).await {
        Err(error)
            if matches!(error.code, ErrorCode::InvalidArguments | ErrorCode::Denied | ErrorCode::UnknownTool) =>
        {
            Err(error.into())
        }
        result => Ok(Json(envelope(&result)).into_response()),
    }
}

/// Answers with a line for each report, and then one with the envelope.
fn with_progress(channel: Arc<Channel>, call: Call, slot: Vec<OwnedSemaphorePermit>) -> Response {
    let (sender, receiver) = mpsc::channel(REPORT_BACKLOG);
    let reporter = sender.clone();
    // A report that does not fit is dropped: the result holds all that matters.
    let call = call.on_progress(move |message| drop(reporter.try_send(json!({ "progress": message }))));
    tokio::spawn(async move {
        let _slot = slot;
        tokio::select! {
            result = channel.session.run(call) => drop(sender.send(envelope(&result)).await),
            () = sender.closed() => {}
        }
    });

    let lines = stream::unfold(Some(receiver), async |receiver| {
        let mut receiver = receiver?;
        let line = receiver.recv().await?;
        let has_more = line.get("progress").is_some();
        Some((Ok::<_, Infallible>(format!("{line}\n")), has_more.then_some(receiver)))
    });
    ([(header::CONTENT_TYPE, JSON_LINES)], axum::body::Body::from_stream(lines)).into_response()
}
