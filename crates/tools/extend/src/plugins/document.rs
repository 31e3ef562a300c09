//! Edits of the settings' TOML. A `path` is the keys that lead to a table.

use serde::Serialize;
use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, DocumentMut, Item, TableLike};
use toolrack_api::{Result, toml_json};

pub(super) const PLUGINS: &[&str] = &["plugins"];
pub(super) const SERVERS: &[&str] = &["mcp", "servers"];
pub(super) const TOOLS: &[&str] = &["tools"];

/// Whether the table at `path` has the key `name`.
pub(super) fn has(document: &DocumentMut, path: &[&str], name: &str) -> bool {
    let mut item = document.as_item();
    for key in path {
        let Some(inner) = item.get(key) else { return false };
        item = inner;
    }
    item.get(name).is_some()
}

/// Sets `members` in the table `name` below `path`, and leaves its other keys. What is null or empty is left out.
pub(super) fn set(document: &mut DocumentMut, path: &[&str], name: &str, members: &impl Serialize) -> Result<()> {
    let mut table = json!(members);
    if let Some(members) = table.as_object_mut() {
        members.retain(|_, member| !is_blank(member));
    }

    let mut patch = json!({ name: table });
    for &key in path.iter().rev() {
        patch = json!({ key: patch });
    }
    toml_json::merge(document, &patch)
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

/// Removes the key `name` from the table at `path`, and says whether it was there.
pub(super) fn remove(document: &mut DocumentMut, path: &[&str], name: &str) -> bool {
    match table_at(document, path) {
        Some(table) => table.remove(name).is_some(),
        None => false,
    }
}

fn table_at<'a>(document: &'a mut DocumentMut, path: &[&str]) -> Option<&'a mut dyn TableLike> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in path {
        table = table.get_mut(key)?.as_table_like_mut()?;
    }
    Some(table)
}

/// Drops the tables, rules and list items that name a tool which is gone, since they would be faults.
pub(super) fn forget_tools(document: &mut DocumentMut, is_gone: &dyn Fn(&str) -> bool) {
    if let Some(tools) = table_at(document, TOOLS) {
        let names: Vec<String> = tools.iter().map(|(name, _)| name.to_owned()).collect();
        for name in names {
            if is_gone(&name) {
                tools.remove(&name);
            }
        }
    }

    if let Some(security) = table_at(document, &["security"]) {
        for key in ["allow", "ask", "deny"] {
            prune_list(security, key, is_gone);
        }
    }

    if let Some(channels) = table_at(document, &["channels"]) {
        for (_, channel) in channels.iter_mut() {
            if let Some(channel) = channel.as_table_like_mut() {
                prune_list(channel, "disabled_tools", is_gone);
            }
        }
    }

    if let Some(events) = table_at(document, &["hooks"]) {
        for (_, hooks) in events.iter_mut() {
            if let Some(hooks) = hooks.as_array_of_tables_mut() {
                prune_hooks(hooks, is_gone);
            }
        }
    }
}

/// Drops the tools that are gone from the list `key`, if `table` has one.
fn prune_list(table: &mut dyn TableLike, key: &str, is_gone: &dyn Fn(&str) -> bool) {
    if let Some(list) = table.get_mut(key).and_then(Item::as_array_mut) {
        list.retain(|item| !item.as_str().is_some_and(|name| is_gone(name.trim())));
    }
}

/// A hook whose list of tools ends up empty goes too.
fn prune_hooks(hooks: &mut ArrayOfTables, is_gone: &dyn Fn(&str) -> bool) {
    for hook in hooks.iter_mut() {
        prune_list(hook, "tools", is_gone);
    }
    hooks.retain(|hook| match hook.get("tools").and_then(Item::as_array) {
        Some(tools) => !tools.is_empty(),
        None => true,
    });
}
