//! `[channels]` in the settings.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::{Result, bail, clip, is_tool_name};

use super::{Answered, Body, Refusal, Shared, settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Channel {
    id: Option<String>,
    label: Option<String>,
    #[serde(alias = "disabled_tools")]
    disabled_tools: Option<Vec<String>>,
}

impl Channel {
    /// What is left out stays as it is.
    fn patch(self, id: &str) -> Value {
        let given = [("label", self.label.map(Value::from)), ("disabled_tools", self.disabled_tools.map(Value::from))];
        json!({ "channels": { id: given.into_iter().filter_map(|(key, value)| Some((key, value?))).collect::<Value>() } })
    }
}

fn shown(id: &str, written: &Value) -> Value {
    let table = &written["channels"][id];
    json!({ "id": id, "label": table["label"].as_str().unwrap_or(id), "disabledTools": table.get("disabled_tools").unwrap_or(&json!([])) })
}

fn require(id: &str, written: &Value) -> Result<()> {
    if written["channels"][id].is_null() {
        bail!(NotFound, "there is no channel {:?}", clip(id, 80));
    }
    Ok(())
}

pub(super) async fn list(State(app): Shared) -> Answered {
    let written = app.rack.written_settings()?;
    let ids = written["channels"].as_object().into_iter().flat_map(|channels| channels.keys());
    Ok(Json(json!({ "channels": ids.map(|id| shown(id, &written)).collect::<Value>() })))
}

pub(super) async fn create(
    State(app): Shared,
    Body(channel): Body<Channel>,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    let id = channel.id.clone().unwrap_or_default();
    let name = id.clone();
    let adding = settings::change(&app, move |_, written| match require(&name, written) {
        _ if !is_tool_name(&name) => bail!(InvalidArguments, "id takes up to 64 letters, digits, _ and -"),
        Ok(()) => bail!(Conflict, "there is a channel {name} already"),
        Err(_) => Ok(channel.patch(&name)),
    });
    Ok((StatusCode::CREATED, Json(shown(&id, &adding.await?.0))))
}

pub(super) async fn change(State(app): Shared, Path(id): Path<String>, Body(channel): Body<Channel>) -> Answered {
    let name = id.clone();
    let changing = settings::change(&app, move |_, written| match &channel.id {
        Some(other) if *other != name => bail!(InvalidArguments, "a channel's id cannot change"),
        _ => require(&name, written).map(|()| channel.patch(&name)),
    });
    Ok(Json(shown(&id, &changing.await?.0)))
}

pub(super) async fn delete(State(app): Shared, Path(id): Path<String>) -> Answered {
    let name = id.clone();
    let _ = settings::change(&app, move |_, written| {
        require(&name, written).map(|()| json!({ "channels": { name: null } }))
    })
    .await?;
    app.close_channels(|channel| channel == Some(&id));
    Ok(Json(json!({ "deleted": id })))
}
