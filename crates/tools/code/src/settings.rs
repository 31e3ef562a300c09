//! The `[code]` table.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Whether the usual servers are looked for, beside those of `servers`.
    pub find_servers: bool,
    /// A server that has not been asked for this long is ended.
    pub idle_secs: u64,
    pub servers: BTreeMap<String, ServerSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { find_servers: true, idle_secs: 600, servers: BTreeMap::new() }
    }
}

/// `[code.servers.NAME]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerSettings {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    /// Of the files that it serves.
    pub extensions: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Its `initializationOptions`, and what it gets when it asks for its configuration.
    #[serde(default)]
    pub options: Value,
}
