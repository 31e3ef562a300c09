//! The settings file: strict, and read again for every request.

mod hooks;
mod live;
mod names;
mod parse;
mod references;
mod save;
mod saved;
mod syntax;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use toolrack_api::backend::{Entry, Snapshot};
use toolrack_exec::{Conditions, SandboxRules, ShellRules};
use toolrack_net::NetworkRules;
use toolrack_net::proxy::Credentials;
use toolrack_policy::Policy;
use toolrack_types::Tier;

use crate::gate::Hook;
use crate::selection::Selection;
pub(crate) use live::{LiveSettings, SettingsSource};
pub use saved::SavedApproval;
pub(crate) use saved::{end_approval_of, list_approvals, remove_approval, save_approval};

/// One `[tools.NAME]` table.
#[derive(Debug, Default)]
pub(crate) struct ToolSettings {
    pub enabled: Option<bool>,
    pub timeout: Option<Duration>,
    pub tier: Option<Tier>,
    pub limits: HashMap<&'static str, usize>,
}

/// The settings of one moment, joined with the flags. All names are the tools' own.
pub(crate) struct Settings {
    /// The part that tools may see.
    pub snapshot: Arc<Snapshot>,
    pub tools: HashMap<String, ToolSettings>,
    /// The tools that each channel disables.
    pub channels: HashMap<String, Selection>,
    pub before_hooks: Vec<Hook>,
    pub after_hooks: Vec<Hook>,
    pub policy: Policy,
    /// A sub-agent's `auto_approve_up_to` and `deny_above`.
    pub sub_agent_tiers: (Tier, Tier),
    pub approval_timeout: Duration,
    pub shell: Arc<ShellRules>,
    pub sandbox: Arc<SandboxRules>,
    pub network: Arc<NetworkRules>,
    /// The auth profiles that the proxies of commands add.
    pub command_credentials: Arc<Credentials>,
    /// What the answer "always" has saved for this workspace, beyond what is part of the other settings.
    pub saved: saved::Saved,
    pub services: references::Services,
}

impl Settings {
    pub fn conditions(&self) -> Conditions {
        Conditions {
            author: None,
            gateway: None,
            scope: self.snapshot.scope.clone(),
            shell: self.shell.clone(),
            sandbox: self.sandbox.clone(),
            secrets: self.snapshot.secrets.clone(),
        }
    }

    /// A value from the tool's own table, or else from its family's.
    pub fn of_tool<T>(&self, entry: &Entry, key: impl Fn(&ToolSettings) -> Option<T>) -> Option<T> {
        entry.names().find_map(|name| key(self.tools.get(name)?))
    }

    /// The tier of a call that would be `own`. A setting replaces it, but cannot lower T4.
    pub fn tier(&self, entry: &Entry, own: Tier) -> Tier {
        if own == Tier::T4 { own } else { self.of_tool(entry, |table| table.tier).unwrap_or(own) }
    }

    pub fn timeout(&self, entry: &Entry) -> Duration {
        self.of_tool(entry, |table| table.timeout).unwrap_or(entry.declared.timeout)
    }
}
