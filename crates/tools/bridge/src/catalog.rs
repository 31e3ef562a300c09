//! A server's tools under portable names, and the copy on disk by which they are known before it starts.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::create_private_dir;
use toolrack_api::util::sha256;
use toolrack_api::{clip, portable};

const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct Foreign {
    /// `mcp__SERVER__TOOL`.
    pub name: String,
    /// As the server calls it.
    pub own_name: String,
    pub description: String,
    pub schema: Value,
}

/// A name that has to change keeps a part of its hash if it would otherwise be too long or be another's.
pub(crate) fn named(family: &str, listed: &[Value]) -> Vec<Foreign> {
    let mut seen = HashSet::new();
    let listed: Vec<(&str, &Value)> = listed
        .iter()
        .filter_map(|tool| Some((tool["name"].as_str()?, tool)))
        .filter(|(name, _)| seen.insert(*name))
        .collect();
    let plain: Vec<String> = listed.iter().map(|(name, _)| portable(name)).collect();
    let foreign = |((own_name, tool), short): (&(&str, &Value), &String)| {
        let mut name = format!("{family}__{short}");
        let is_shared = || plain.iter().filter(|other| *other == short).count() > 1;
        if name.len() > MAX_NAME_BYTES || (short != own_name && is_shared()) {
            name = format!("{name:.*}_{:.6}", MAX_NAME_BYTES - 7, sha256(own_name.as_bytes()));
        }
        let description = tool["description"].as_str().or(tool["title"].as_str()).unwrap_or(own_name);
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        let description = clip(&description, MAX_DESCRIPTION_BYTES).into();
        Foreign { name, own_name: (*own_name).into(), description, schema: tool["inputSchema"].clone() }
    };
    listed.iter().zip(&plain).map(foreign).collect()
}

pub(crate) fn load(file: &Path) -> Vec<Foreign> {
    fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// It is only a cache: a copy that is missing or torn means that the server is asked.
pub(crate) fn keep(file: &Path, tools: &[Foreign]) {
    let bytes = serde_json::to_vec(tools).unwrap_or_default();
    let _ = file.parent().map_or(Ok(()), create_private_dir).and_then(|()| fs::write(file, bytes));
}
