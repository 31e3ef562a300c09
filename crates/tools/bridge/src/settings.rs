//! `[mcp.servers.NAME]`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;
use toolrack_api::exec::WorkspaceAccess;
use toolrack_api::net::HostPattern;
use toolrack_api::{Tier, server_name};

/// How long a request to a server may take, unless the settings say otherwise.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(55);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub servers: Servers,
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Config>")]
pub(crate) struct Servers {
    /// The keys are the portable forms of the names that the user wrote.
    pub by_name: BTreeMap<String, Config>,
}

/// One server: either a program or an address.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The portable form of its name.
    #[serde(skip)]
    pub name: String,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub tier: Tier,
    timeout_secs: Option<NonZeroU32>,
    pub enabled: bool,
    /// False runs the program as the user would run it.
    pub sandbox: bool,
    pub workspace: WorkspaceAccess,
    /// More paths for the program to read, and to change.
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// The only hosts that the program may reach.
    pub hosts: Option<Vec<HostPattern>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: String::new(),
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            tier: Tier::T1,
            timeout_secs: None,
            enabled: true,
            sandbox: true,
            workspace: WorkspaceAccess::Write,
            read: Vec::new(),
            write: Vec::new(),
            hosts: None,
        }
    }
}

impl Config {
    /// How long a call of one of its tools may take.
    pub fn timeout(&self) -> Duration {
        match self.timeout_secs {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None => DEFAULT_TIMEOUT,
        }
    }

    /// Whether it has a key that says what its program sees or reaches.
    fn has_bounds(&self) -> bool {
        self.workspace != WorkspaceAccess::Write
            || !self.read.is_empty()
            || !self.write.is_empty()
            || self.hosts.is_some()
    }

    /// Whether it names exactly one transport, and has no key of the other.
    fn has_one_transport(&self) -> bool {
        match (&self.command, &self.url) {
            (Some(_), None) => self.headers.is_empty(),
            (None, Some(_)) => self.args.is_empty() && self.env.is_empty() && self.cwd.is_none(),
            _ => false,
        }
    }
}

impl TryFrom<BTreeMap<String, Config>> for Servers {
    type Error = String;

    fn try_from(written: BTreeMap<String, Config>) -> Result<Self, String> {
        let mut by_name = BTreeMap::new();
        for (name, mut config) in written {
            if !config.has_one_transport() {
                return Err(format!("the MCP server {name} needs either command, args and env, or url and headers"));
            }
            if config.has_bounds() && (config.command.is_none() || !config.sandbox) {
                return Err(format!(
                    "the MCP server {name} has no sandbox, so workspace, read, write and hosts cannot hold"
                ));
            }
            let portable_name = server_name(&name);
            if by_name.contains_key(&portable_name) {
                return Err(format!("two MCP servers would both be called {portable_name}; rename one"));
            }
            config.name = portable_name.clone();
            by_name.insert(portable_name, config);
        }
        Ok(Self { by_name })
    }
}
