//! Edits of the settings' TOML.

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, TableLike};
use toolrack_api::{Result, toml_json};

pub(super) fn has(document: &DocumentMut, path: &[&str], name: &str) -> bool {
    path.iter().chain([&name]).try_fold(document.as_item(), |item, key| item.get(key)).is_some()
}

/// Sets `members` in the table `name` below `path`, and leaves its other keys. What is null or empty is left out.
pub(super) fn set(document: &mut DocumentMut, path: &[&str], name: &str, members: &Value) -> Result<()> {
    let is_given = |member: &Value| !member.is_null() && *member != json!([]) && *member != json!({});
    let given = members.as_object().into_iter().flatten().filter(|(_, member)| is_given(member));
    let table: Value = given.map(|(key, member)| (key.clone(), member.clone())).collect();
    toml_json::merge(document, &path.iter().chain([&name]).rev().fold(table, |inner, key| json!({ *key: inner })))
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
