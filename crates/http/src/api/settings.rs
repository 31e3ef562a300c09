//! Reading and changing the settings file.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml_edit::DocumentMut;
use toolrack_api::util::variables::sounds_secret;
use toolrack_api::{Rack, Result, Session, bail, error, toml_json};

use super::{Answered, Body, Shared, blocking};
use crate::app::App;

const MASK: &str = "[hidden]";

/// Applies the patch that `make` derives from the file as it stands, and gives the file as it then is.
pub(super) async fn change(
    app: &Arc<App>,
    make: impl FnOnce(&Rack, &Value) -> Result<Value> + Send + 'static,
) -> Answered {
    let rack = app.rack.clone();
    let changing = blocking(move || {
        rack.change_settings(|document: &mut DocumentMut| {
            let before = toml_json::of(document);
            toml_json::merge(document, &make(&rack, &before)?)?;
            super::changeable::check(&before, &toml_json::of(document))
        })?;
        rack.announce(|| json!({ "event": "settings" }));
        rack.written_settings()
    });
    changing.await.map(Json)
}

/// Each table in `[tools]` by its written name, with the tool's own name.
fn tables<'a>(rack: &Rack, written: &'a Value) -> impl Iterator<Item = (&'a String, String, &'a Value)> {
    let tables = written["tools"].as_object().into_iter().flatten();
    tables.map(|(name, table)| (name, rack.tool_name(name).unwrap_or(name.clone()), table))
}

/// The global disable list.
pub(super) fn disabled(rack: &Rack, written: &Value) -> Vec<String> {
    let mut names: Vec<_> =
        tables(rack, written).filter(|(.., table)| table["enabled"] == false).map(|(_, own, _)| own).collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DisableList {
    disabled: Vec<String>,
}

pub(super) async fn set_disabled(State(app): Shared, Body(list): Body<DisableList>) -> Answered {
    let patch = move |rack: &Rack, written: &Value| {
        let own_name =
            |name: &String| rack.tool_name(name).map_err(|unknown| error!(InvalidArguments, "{}", unknown.message));
        let (wanted, mut tools) = (list.disabled.iter().map(own_name).collect::<Result<Vec<_>>>()?, json!({}));
        for (name, ..) in
            tables(rack, written).filter(|(_, own, table)| table["enabled"] == false && !wanted.contains(own))
        {
            tools[name]["enabled"] = Value::Null;
        }
        wanted.iter().for_each(|name| tools[name]["enabled"] = false.into());
        Ok(json!({ "tools": tools }))
    };
    let Json(written) = change(&app, patch).await?;
    Ok(Json(json!({ "disabled": disabled(&app.rack, &written) })))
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
fn shown(rack: &Arc<Rack>, mut written: Value) -> Value {
    mask(&mut written);
    for tool in Session::new(rack.clone(), None).inventory() {
        written["tools"][&tool.name]["enabled"] = tool.is_switched_on().into();
    }
    written
}

pub(super) async fn show(State(app): Shared) -> Answered {
    Ok(Json(shown(&app.rack, app.rack.written_settings()?)))
}

/// So that sending back what was read changes nothing.
fn drop_unchanged(patch: &mut Map<String, Value>, current: &Value) {
    patch.retain(|key, member| match member {
        _ if *member == current[key] => false,
        Value::Object(inner) if current[key].is_object() => {
            drop_unchanged(inner, &current[key]);
            !inner.is_empty()
        }
        _ => true,
    });
}

pub(super) async fn merge(State(app): Shared, Body(mut patch): Body<Map<String, Value>>) -> Answered {
    drop_unchanged(&mut patch, &shown(&app.rack, app.rack.written_settings()?));
    let with_aliases = move |rack: &Rack, written: &Value| {
        let mut patch = Value::Object(patch);
        if patch.get("tools").is_some_and(|tools| {
            tools.as_object().is_some_and(|tools| tools.values().any(|table| !table.is_object() && !table.is_null()))
        }) {
            bail!(InvalidArguments, "each of tools is a table, such as {{\"enabled\": false}}");
        }
        // Off under any of its names is off, so a switch also clears those under the others.
        let switched: Vec<String> =
            tables(rack, &patch).filter(|(.., table)| table.get("enabled").is_some()).map(|(_, own, _)| own).collect();
        for (name, ..) in
            tables(rack, written).filter(|(_, own, table)| switched.contains(own) && table.get("enabled").is_some())
        {
            patch["tools"][name]["enabled"] = patch["tools"][name]["enabled"].clone();
        }
        Ok(patch)
    };
    let Json(written) = change(&app, with_aliases).await?;
    Ok(Json(shown(&app.rack, written)))
}
