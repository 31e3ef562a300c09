//! Edits of the settings' TOML.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};
use toolrack_core::{Result, error};

fn value_of(json: &Value) -> Option<toml_edit::Value> {
    Some(match json {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) => {
            Some(items.iter().filter_map(value_of).collect::<Array>()).filter(|list| !list.is_empty())?.into()
        }
        Value::Object(members) => {
            let members = members.iter().filter_map(|(key, member)| Some((key, value_of(member)?)));
            Some(members.collect::<InlineTable>()).filter(|table| !table.is_empty())?.into()
        }
    })
}

pub(super) fn has(document: &DocumentMut, path: &[&str], name: &str) -> bool {
    path.iter().chain([&name]).try_fold(document.as_item(), |item, key| item.get(key)).is_some()
}

/// Sets `members` in the table `name` below `path`, and leaves its other keys. What is null or empty is left out.
pub(super) fn set(document: &mut DocumentMut, path: &[&str], name: &str, members: &Value) -> Result<()> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in path.iter().chain([&name]) {
        if !table.contains_key(key) {
            let mut new = Table::new();
            new.set_implicit(true);
            table.insert(key, Item::Table(new));
        }
        table = table
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .ok_or_else(|| error!(InvalidArguments, "{key} in the settings is not a table"))?;
    }
    for (key, member) in members.as_object().into_iter().flatten() {
        value_of(member).map(|value| table.insert(key, Item::Value(value)));
    }
    Ok(())
}

fn below<'a>(document: &'a mut DocumentMut, path: &[&str]) -> Option<&'a mut dyn TableLike> {
    let root: &mut dyn TableLike = document.as_table_mut();
    path.iter().try_fold(root, |table, key| table.get_mut(key)?.as_table_like_mut())
}

pub(super) fn remove(document: &mut DocumentMut, path: &[&str], name: &str) -> bool {
    below(document, path).and_then(|table| table.remove(name)).is_some()
}

/// Drops the tables, rules and list items that name a tool which is gone, since they would be faults.
pub(super) fn forget_tools(document: &mut DocumentMut, is_gone: &dyn Fn(&str) -> bool) {
    // Gives whether that has emptied the list.
    let prune = |table: &mut dyn TableLike, key: &str| {
        let Some(list) = table.get_mut(key).and_then(Item::as_array_mut) else { return false };
        list.retain(|item| !item.as_str().is_some_and(|name| is_gone(name.trim())));
        list.is_empty()
    };
    if let Some(tools) = below(document, &["tools"]) {
        let names: Vec<String> = tools.iter().map(|(name, _)| name.to_owned()).filter(|name| is_gone(name)).collect();
        names.iter().for_each(|name| _ = tools.remove(name));
    }
    if let Some(security) = below(document, &["security"]) {
        ["allow", "ask", "deny"].into_iter().for_each(|key| _ = prune(security, key));
    }
    for (_, channel) in below(document, &["channels"]).into_iter().flat_map(|channels| channels.iter_mut()) {
        channel.as_table_like_mut().map(|channel| prune(channel, "disabled_tools"));
    }
    for (_, hooks) in below(document, &["hooks"]).into_iter().flat_map(|hooks| hooks.iter_mut()) {
        let Some(hooks) = hooks.as_array_of_tables_mut() else { continue };
        let mut is_idle = hooks.iter_mut().map(|hook| prune(hook, "tools")).collect::<Vec<_>>().into_iter();
        hooks.retain(|_| is_idle.next() != Some(true));
    }
}
