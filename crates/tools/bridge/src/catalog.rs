//! A server's tools under portable names, and the copy on disk by which they are known before it starts.
#![allow(clippy::disallowed_methods, reason = "the copy is in toolrack's own cache folder, and no call names it")]

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::create_private_dir;
use toolrack_api::util::sha256;
use toolrack_api::{clip, portable};

use crate::messages::{self, ListedTool};

const MAX_NAME_BYTES: usize = 64;
const HASH_DIGITS: usize = 6;
/// What is kept of a name that gets `_` and a hash after it.
const HASHED_STEM_BYTES: usize = MAX_NAME_BYTES - 1 - HASH_DIGITS;
const MAX_DESCRIPTION_BYTES: usize = 2000;

/// One tool of a server. The cache file is a list of these.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub(crate) struct CatalogEntry {
    /// `mcp__SERVER__TOOL`.
    pub name: String,
    /// As the server calls it.
    pub own_name: String,
    pub description: String,
    pub schema: Value,
}

/// The catalog of the tools that a server `listed`.
///
/// A name that has to change gets a part of its hash if it would otherwise be too long or be another's.
pub(crate) fn build(family: &str, listed: Vec<Value>) -> Vec<CatalogEntry> {
    let tools = distinct_tools(listed);

    let mut uses_of_name: HashMap<String, usize> = HashMap::new();
    for (own_name, _) in &tools {
        *uses_of_name.entry(portable(own_name)).or_default() += 1;
    }

    let mut catalog = Vec::new();
    for (own_name, tool) in tools {
        let portable_name = portable(&own_name);
        let is_shared = uses_of_name.get(&portable_name).is_some_and(|&uses| uses > 1);
        let clashes = is_shared && portable_name != own_name;

        let mut name = format!("{family}__{portable_name}");
        if clashes || name.len() > MAX_NAME_BYTES {
            let hash = sha256(own_name.as_bytes());
            name = format!("{name:.HASHED_STEM_BYTES$}_{hash:.HASH_DIGITS$}");
        }

        let description = tool.description.or(tool.title);
        let description = one_short_line(description.as_deref().unwrap_or(&own_name));
        catalog.push(CatalogEntry { name, own_name, description, schema: tool.input_schema });
    }
    catalog
}

/// The first tool of each name, with that name. One that has no name is left out.
fn distinct_tools(listed: Vec<Value>) -> Vec<(String, ListedTool)> {
    let mut seen = HashSet::new();
    let mut tools = Vec::new();
    for json in listed {
        let tool: ListedTool = messages::parse(json);
        if let Some(name) = &tool.name
            && seen.insert(name.clone())
        {
            tools.push((name.clone(), tool));
        }
    }
    tools
}

fn one_short_line(description: &str) -> String {
    let words: Vec<&str> = description.split_whitespace().collect();
    clip(&words.join(" "), MAX_DESCRIPTION_BYTES).into()
}

/// It is only a cache: a copy that is missing or torn is empty, and the server is then asked.
pub(crate) fn load(file: &Path) -> Vec<CatalogEntry> {
    match fs::read(file) {
        Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
        Err(_) => Vec::new(),
    }
}

/// Writes the copy in place, since `load` copes with a torn one. This blocks.
pub(crate) fn save(file: &Path, catalog: &[CatalogEntry]) -> io::Result<()> {
    if let Some(folder) = file.parent() {
        create_private_dir(folder)?;
    }
    fs::write(file, serde_json::to_vec(catalog)?)
}
