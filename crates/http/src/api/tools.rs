//! Listing, describing and calling tools.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde_json::{Value, json};
use toolrack_api::{ErrorCode, ToolInfo, envelope, error};

use super::{Answered, Body, InChannel, Refusal, Shared, settings};

/// A person who switches tools must see what each can do, and not only what all its calls do.
fn with_all_effects(mut tool: ToolInfo) -> ToolInfo {
    for effect in &tool.max_effects {
        if !tool.effects.contains(effect) {
            tool.effects.push(*effect);
        }
    }
    tool
}

pub(super) async fn list(State(app): Shared, InChannel(channel): InChannel) -> Answered {
    let notes = channel.session.discover().await;
    let inventory: Vec<ToolInfo> = channel.session.inventory().into_iter().map(with_all_effects).collect();
    let disabled = settings::disabled(&app.engine, &app.engine.written_settings()?);
    Ok(Json(json!({ "inventory": inventory, "disabled": disabled, "notes": notes })))
}

pub(super) async fn describe(State(app): Shared, InChannel(channel): InChannel, Path(name): Path<String>) -> Answered {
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

pub(super) async fn execute(
    State(app): Shared,
    InChannel(channel): InChannel,
    Path(name): Path<String>,
    Body(arguments): Body<Value>,
) -> Answered {
    let busy = |_| Refusal(StatusCode::TOO_MANY_REQUESTS, toolrack_mcp::too_busy());
    let _slot = app.slots.try_acquire().map_err(busy)?;
    match channel.session.call(&name, arguments).await {
        Err(error)
            if matches!(error.code, ErrorCode::InvalidArguments | ErrorCode::Denied | ErrorCode::UnknownTool) =>
        {
            Err(error.into())
        }
        result => Ok(Json(envelope(&result))),
    }
}
