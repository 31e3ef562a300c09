//! The settings file: strict, and read again for every request.

mod hooks;
mod live;
mod parse;
mod save;
mod saved;

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use toolrack_exec::{Conditions, SandboxRules, ShellRules};
use toolrack_fs::Scope;
use toolrack_net::{AuthProfile, NetworkRules};
use toolrack_policy::Policy;
use toolrack_types::Secrets;

pub(crate) use live::LiveSettings;
pub(crate) use parse::Section;
pub use saved::SavedApproval;
pub(crate) use saved::{list_approvals, remove_approval, save_approval};

use crate::Tier;
use crate::gate::Hook;
use crate::selection::Selection;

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
    pub tools: HashMap<String, ToolSettings>,
    /// The tools that each channel disables.
    pub channels: HashMap<String, Selection>,
    pub before_hooks: Vec<Hook>,
    pub after_hooks: Vec<Hook>,
    /// Where the file is.
    pub folder: PathBuf,
    pub model_flag: Option<String>,
    pub policy: Policy,
    /// A sub-agent's `auto_approve_up_to` and `deny_above`.
    pub sub_agent_tiers: (Tier, Tier),
    pub approval_timeout: Duration,
    pub scope: Arc<Scope>,
    pub shell: Arc<ShellRules>,
    pub sandbox: Arc<SandboxRules>,
    pub network: Arc<NetworkRules>,
    pub auth_profiles: BTreeMap<String, AuthProfile>,
    pub secrets: Arc<Secrets>,
    pub sections: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

impl Settings {
    pub fn conditions(&self) -> Conditions {
        Conditions {
            scope: self.scope.clone(),
            shell: self.shell.clone(),
            sandbox: self.sandbox.clone(),
            secrets: self.secrets.clone(),
        }
    }

    pub fn section<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.sections.get(&TypeId::of::<T>()).cloned().and_then(|section| section.downcast().ok()).unwrap_or_default()
    }
}
