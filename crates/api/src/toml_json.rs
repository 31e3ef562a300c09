//! The settings' TOML as JSON, and changes to it that keep its comments and layout.

use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use crate::{Result, error};

/// The whole document.
pub fn of(document: &DocumentMut) -> Value {
    toml::from_str(&document.to_string()).unwrap_or_else(|_| Value::Object(Map::new()))
}

/// `None` for null, which TOML lacks, and for a list that holds one.
fn toml_value(json: &Value) -> Option<toml_edit::Value> {
    match json {
        Value::Null => None,
        Value::Bool(flag) => Some((*flag).into()),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Some(whole.into()),
            None => Some(number.as_f64()?.into()),
        },
        Value::String(text) => Some(text.into()),
        Value::Array(items) => Some(items.iter().map(toml_value).collect::<Option<Array>>()?.into()),
        Value::Object(members) => {
            let mut table = InlineTable::new();
            for (key, member) in members {
                if let Some(value) = toml_value(member) {
                    table.insert(key, value);
                }
            }
            Some(table.into())
        }
    }
}

/// Merges `patch` as RFC 7386 does: an object merges, `null` removes, and anything else replaces.
pub fn merge(document: &mut DocumentMut, patch: &Value) -> Result<()> {
    let Some(patch) = patch.as_object() else { return Ok(()) };
    // In a file with no table yet, the opening comments would otherwise end up below the new ones.
    let mut opening = String::new();
    if document.is_empty() {
        opening = document.trailing().as_str().unwrap_or_default().into();
    }
    merge_into(document.as_table_mut(), patch)?;
    if !opening.is_empty() && !document.is_empty() {
        document.set_trailing("");
        let text = format!("{}\n\n{}", opening.trim_end(), document.to_string().trim_start());
        *document = text.parse().map_err(|cause| error!(Failed, "{cause}"))?;
    }
    Ok(())
}

fn merge_into(table: &mut dyn TableLike, patch: &Map<String, Value>) -> Result<()> {
    for (key, member) in patch {
        match member {
            Value::Object(members) => merge_below(table, key, members)?,
            Value::Null => {
                table.remove(key);
            }
            other => set(table, key, other)?,
        }
    }
    Ok(())
}

fn merge_below(table: &mut dyn TableLike, key: &str, members: &Map<String, Value>) -> Result<()> {
    if !table.get(key).is_some_and(Item::is_table_like) {
        let mut new = Table::new();
        new.set_implicit(!members.is_empty());
        table.insert(key, Item::Table(new));
    }
    match table.get_mut(key).and_then(Item::as_table_like_mut) {
        Some(inner) => merge_into(inner, members),
        None => Ok(()),
    }
}

/// The comment beside an old value stays.
fn set(table: &mut dyn TableLike, key: &str, value: &Value) -> Result<()> {
    let mut new = toml_value(value).ok_or_else(|| error!(InvalidArguments, "the list {key} cannot hold null"))?;
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        *new.decor_mut() = old.decor().clone();
        *old = new;
    } else {
        table.insert(key, Item::Value(new));
    }
    Ok(())
}
