//! Reading and changing the settings file.

use std::sync::Arc;

use axum::Extension;
use axum::Json;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml_edit::DocumentMut;
use toolrack_api::util::variables::sounds_secret;
use toolrack_api::{Result, bail, error, toml_json};
use toolrack_engine::Engine;

use super::{Answered, Body, Refusal, Shared, off_thread};
use crate::app::App;

const MASK: &str = "[hidden]";

/// Applies the patch that `make` derives from the file as it stands, and gives the file as it then is.
pub(super) async fn change(
    app: &Arc<App>,
    make: impl FnOnce(&Engine, &Value) -> Result<Value> + Send + 'static,
) -> Result<Value, Refusal> {
    let engine = app.engine.clone();
    let changing = off_thread(move || {
        engine.change_settings(|document: &mut DocumentMut| {
            let before = toml_json::of(document);
            toml_json::merge(document, &make(&engine, &before)?)?;
            super::changeable::check(&before, &toml_json::of(document))
        })?;
        engine.activity().note_change();
        engine.announce(|| json!({ "event": "settings" }));
        engine.written_settings()
    });
    Ok(changing.await?)
}

/// A `[tools.NAME]` table that has the key `enabled`.
struct Switch {
    /// As the file spells it, which may be an alias.
    written_name: String,
    own_name: String,
    is_off: bool,
}

fn switches(engine: &Engine, settings: &Value) -> Vec<Switch> {
    let mut switches = Vec::new();
    for (name, table) in settings["tools"].as_object().into_iter().flatten() {
        if let Some(enabled) = table.get("enabled") {
            let own_name = engine.tool_name(name).unwrap_or(name.clone());
            switches.push(Switch { written_name: name.clone(), own_name, is_off: *enabled == false });
        }
    }
    switches
}

/// The global disable list.
pub(super) fn disabled(engine: &Engine, written: &Value) -> Vec<String> {
    let switched_off = switches(engine, written).into_iter().filter(|switch| switch.is_off);
    let mut names: Vec<String> = switched_off.map(|switch| switch.own_name).collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DisableList {
    disabled: Vec<String>,
}

pub(super) async fn set_disabled(Extension(app): Shared, Body(list): Body<DisableList>) -> Answered {
    let patch = move |engine: &Engine, written: &Value| {
        let mut wanted = Vec::new();
        for name in &list.disabled {
            wanted.push(engine.tool_name(name).map_err(|unknown| error!(InvalidArguments, "{}", unknown.message))?);
        }
        let mut tools = json!({});
        for switch in switches(engine, written) {
            if switch.is_off && !wanted.contains(&switch.own_name) {
                tools[switch.written_name]["enabled"] = Value::Null;
            }
        }
        for name in wanted {
            tools[name]["enabled"] = false.into();
        }
        Ok(json!({ "tools": tools }))
    };
    let written = change(&app, patch).await?;
    Ok(Json(json!({ "disabled": disabled(&app.engine, &written) })))
}

/// A key that someone wrote into the file after all is not sent on.
fn mask(value: &mut Value) {
    for (key, member) in value.as_object_mut().into_iter().flatten() {
        match member {
            Value::String(text) if sounds_secret(key) && !text.contains("${") => *text = MASK.into(),
            _ => mask(member),
        }
    }
}

/// The file, with each tool's switch as it stands.
fn shown(engine: &Arc<Engine>, mut written: Value) -> Value {
    mask(&mut written);
    for tool in engine.session(toolrack_api::Caller::local()).inventory() {
        written["tools"][&tool.name]["enabled"] = tool.is_switched_on.into();
    }
    written
}

pub(super) async fn show(Extension(app): Shared) -> Answered {
    Ok(Json(shown(&app.engine, app.engine.written_settings()?)))
}

/// So that sending back what was read changes nothing.
fn drop_unchanged(patch: &mut Map<String, Value>, current: &Value) {
    patch.retain(|key, member| {
        if *member == current[key] {
            return false;
        }
        if let Value::Object(inner) = member
            && current[key].is_object()
        {
            drop_unchanged(inner, &current[key]);
            return !inner.is_empty();
        }
        true
    });
}

/// A tool is off if it is off under any of its names, so a switch in `patch` also removes those under the others.
fn clear_other_switches(engine: &Engine, written: &Value, mut patch: Value) -> Result<Value> {
    if let Some(tools) = patch["tools"].as_object()
        && tools.values().any(|table| !table.is_object() && !table.is_null())
    {
        bail!(InvalidArguments, "each of tools is a table, such as {{\"enabled\": false}}");
    }
    let switched = switches(engine, &patch);
    for old in switches(engine, written) {
        let is_same_tool = |new: &Switch| new.own_name == old.own_name;
        let is_same_table = |new: &Switch| new.written_name == old.written_name;
        if switched.iter().any(is_same_tool) && !switched.iter().any(is_same_table) {
            patch["tools"][old.written_name]["enabled"] = Value::Null;
        }
    }
    Ok(patch)
}

pub(super) async fn merge(Extension(app): Shared, Body(mut patch): Body<Map<String, Value>>) -> Answered {
    drop_unchanged(&mut patch, &shown(&app.engine, app.engine.written_settings()?));
    let written = change(&app, move |engine, written| clear_other_switches(engine, written, patch.into())).await?;
    Ok(Json(shown(&app.engine, written)))
}
