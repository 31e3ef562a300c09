//! The settings' TOML as JSON, and changes to it that keep its comments and layout.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use crate::{Result, error};

/// The whole document.
pub fn of(document: &DocumentMut) -> Value {
    toml::from_str(&document.to_string()).unwrap_or_else(|_| Value::Object(Default::default()))
}

fn value_of(json: &Value) -> Option<toml_edit::Value> {
    Some(match json {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().map(Into::into), |whole| Some(whole.into()))?
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(value_of).collect::<Option<Array>>()?.into(),
        Value::Object(members) => {
            members.iter().filter_map(|(key, member)| Some((key, value_of(member)?))).collect::<InlineTable>().into()
        }
    })
}

/// Merges `patch` as RFC 7386 does: an object merges, `null` removes, and anything else replaces.
pub fn merge(document: &mut DocumentMut, patch: &Value) -> Result<()> {
    // In a file with no table yet, the opening comments would otherwise end up below the new ones.
    let opening = document.trailing().as_str().filter(|_| document.is_empty()).unwrap_or_default().to_owned();
    merge_into(document.as_table_mut(), patch)?;
    if !opening.is_empty() && !document.is_empty() {
        document.set_trailing("");
        *document = format!("{}\n\n{}", opening.trim_end(), document.to_string().trim_start())
            .parse()
            .map_err(|cause| error!(Failed, "{cause}"))?;
    }
    Ok(())
}

fn merge_into(table: &mut dyn TableLike, patch: &Value) -> Result<()> {
    for (key, member) in patch.as_object().into_iter().flatten() {
        if let Some(members) = member.as_object() {
            if !table.get(key).is_some_and(Item::is_table_like) {
                let mut new = Table::new();
                new.set_implicit(!members.is_empty());
                table.insert(key, Item::Table(new));
            }
            table.get_mut(key).and_then(Item::as_table_like_mut).map_or(Ok(()), |inner| merge_into(inner, member))?;
        } else if member.is_null() {
            table.remove(key);
        } else {
            let mut new =
                value_of(member).ok_or_else(|| error!(InvalidArguments, "the list {key} cannot hold null"))?;
            match table.get_mut(key).and_then(Item::as_value_mut) {
                Some(old) => {
                    *new.decor_mut() = old.decor().clone();
                    *old = new;
                }
                None => _ = table.insert(key, Item::Value(new)),
            }
        }
    }
    Ok(())
}
