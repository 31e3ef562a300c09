//! `[channels]` in the settings.

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolrack_api::{Result, bail, clip, is_tool_name};

use super::{Answered, Body, InTeam, Refusal, Shared, settings};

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
        let mut table = Map::new();
        if let Some(label) = self.label {
            table.insert("label".into(), label.into());
        }
        if let Some(tools) = self.disabled_tools {
            table.insert("disabled_tools".into(), tools.into());
        }
        json!({ "channels": { id: table } })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ShownChannel {
    id: String,
    label: String,
    disabled_tools: Vec<String>,
}

fn shown(id: &str, written: &Value) -> ShownChannel {
    let table = &written["channels"][id];
    ShownChannel {
        id: id.into(),
        label: table["label"].as_str().unwrap_or(id).into(),
        disabled_tools: Vec::deserialize(&table["disabled_tools"]).unwrap_or_default(),
    }
}

fn exists(id: &str, written: &Value) -> bool {
    !written["channels"][id].is_null()
}

fn require(id: &str, written: &Value) -> Result<()> {
    if !exists(id, written) {
        bail!(NotFound, "there is no channel {:?}", clip(id, 80));
    }
    Ok(())
}

pub(super) async fn list(Extension(app): Shared) -> Answered {
    let written = app.engine.written_settings()?;
    let mut channels = Vec::new();
    if let Some(tables) = written["channels"].as_object() {
        channels.extend(tables.keys().map(|id| shown(id, &written)));
    }
    Ok(Json(json!({ "channels": channels })))
}

pub(super) async fn create(
    Extension(app): Shared,
    Body(channel): Body<Channel>,
) -> Result<(StatusCode, Json<ShownChannel>), Refusal> {
    let id = channel.id.clone().unwrap_or_default();
    let new_id = id.clone();
    let written = settings::change(&app, move |_, written| {
        if !is_tool_name(&new_id) {
            bail!(InvalidArguments, "id takes up to 64 letters, digits, _ and -");
        }
        if exists(&new_id, written) {
            bail!(Conflict, "there is a channel {new_id} already");
        }
        Ok(channel.patch(&new_id))
    });
    Ok((StatusCode::CREATED, Json(shown(&id, &written.await?))))
}

pub(super) async fn change(
    Extension(app): Shared,
    Path(id): Path<String>,
    Body(channel): Body<Channel>,
) -> Result<Json<ShownChannel>, Refusal> {
    let changed_id = id.clone();
    let written = settings::change(&app, move |_, written| {
        if channel.id.as_ref().is_some_and(|given| *given != changed_id) {
            bail!(InvalidArguments, "a channel's id cannot change");
        }
        require(&changed_id, written)?;
        Ok(channel.patch(&changed_id))
    });
    Ok(Json(shown(&id, &written.await?)))
}

pub(super) async fn delete(Extension(app): Shared, team: InTeam, Path(id): Path<String>) -> Answered {
    let deleted_id = id.clone();
    settings::change(&app, move |_, written| {
        require(&deleted_id, written)?;
        Ok(json!({ "channels": { deleted_id: null } }))
    })
    .await?;
    let is_deleted = |channel: Option<&str>| channel == Some(&id);
    match team {
        Some(team) => team.close_channels(is_deleted),
        None => app.close_channels(is_deleted),
    }
    Ok(Json(json!({ "deleted": id })))
}
