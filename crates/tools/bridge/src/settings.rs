//! `[mcp.servers.NAME]`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use toolrack_api::{Tier, server_name};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub servers: Servers,
}

/// By their portable names.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Config>")]
pub(crate) struct Servers(pub BTreeMap<String, Config>);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub tier: Tier,
    pub timeout_secs: Option<NonZeroU32>,
    pub enabled: bool,
}

impl Default for Config {
    fn default() -> Self {
        let (command, args, env, cwd, url, headers, timeout_secs) = Default::default();
        Self { command, args, env, cwd, url, headers, timeout_secs, tier: Tier::T1, enabled: true }
    }
}

impl TryFrom<BTreeMap<String, Config>> for Servers {
    type Error = String;

    fn try_from(written: BTreeMap<String, Config>) -> Result<Self, String> {
        let mut servers = BTreeMap::new();
        for (name, config) in written {
            match (&config.command, &config.url) {
                (Some(_), None) if config.headers.is_empty() => {}
                (None, Some(_)) if config.args.is_empty() && config.env.is_empty() && config.cwd.is_none() => {}
                _ => {
                    return Err(format!(
                        "the MCP server {name} needs either command, args and env, or url and headers"
                    ));
                }
            }
            if servers.insert(server_name(&name), config).is_some() {
                return Err(format!("two MCP servers would both be called {}; rename one", server_name(&name)));
            }
        }
        Ok(Self(servers))
    }
}
