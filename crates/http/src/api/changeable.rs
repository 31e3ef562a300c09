//! Which settings may change over HTTP: switches, channels and limits.
//!
//! The file binds every toolrack of this user, whatever flags this server has. So the list names what is safe, and a
//! setting that is added later is refused until it is named here.

use std::collections::BTreeMap;

use serde_json::Value;
use toolrack_api::{Result, bail, clip};

/// The keys that lead to a value.
type Keys<'a> = Vec<&'a str>;

fn is_changeable(keys: &[&str], value: &Value) -> bool {
    match keys {
        ["channels", ..] | ["tools", _, "enabled"] => true,
        // Every number in a tool's table is a limit.
        ["tools", _, _] => value.is_number(),
        ["security", "approval_timeout_secs"] | ["shell", "yield_secs"] | ["http", "max_concurrent_calls"] => true,
        ["search", "index" | "index_min_files" | "index_max_mib"] => true,
        ["agent", "max_turns" | "max_tokens" | "timeout_secs"] => true,
        ["model", "context_tokens" | "max_tokens"] => true,
        _ => false,
    }
}

/// Collects every value that is no table. An empty table counts too where its being there can mean something.
fn collect<'a>(value: &'a Value, keys: Keys<'a>, found: &mut BTreeMap<Keys<'a>, &'a Value>) {
    let Some(table) = value.as_object() else {
        found.insert(keys, value);
        return;
    };
    if table.is_empty() && keys.len() > 1 && keys[0] != "tools" {
        found.insert(keys.clone(), value);
    }
    for (key, member) in table {
        collect(member, [&keys[..], &[key]].concat(), found);
    }
}

/// Fails if the two versions of the file differ in anything that may not change over HTTP.
pub(super) fn check(before: &Value, after: &Value) -> Result<()> {
    let mut old = BTreeMap::new();
    let mut new = BTreeMap::new();
    collect(before, Vec::new(), &mut old);
    collect(after, Vec::new(), &mut new);
    for (keys, value) in old.iter().chain(&new) {
        if old.get(keys) != new.get(keys) && !is_changeable(keys, value) {
            bail!(
                Denied,
                "{} cannot be changed over HTTP, which only switches tools and channels and sets limits; \
                 a person can edit the settings file",
                clip(&keys.join("."), 200)
            );
        }
    }
    Ok(())
}
