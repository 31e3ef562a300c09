//! Plugins: what `plugin_install` has put beside the settings, as `[plugins.NAME]` records it.

mod document;
mod folder;
mod import;
mod install;
mod npm;
mod remove;
mod spec;
mod swap;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::Session;

pub use import::import;
pub(crate) use install::PluginInstall;
pub use remove::remove;

/// One `[plugins.NAME]`.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plugin {
    /// Where it came from.
    pub source: String,
    /// Its folders, relative to the settings: `tools/NAME`, `skills/NAME` or `plugins/NAME`.
    pub folders: Vec<String>,
}

/// `[plugins]`.
pub(crate) type Installed = BTreeMap<String, Plugin>;

/// The installed plugins, by name.
pub fn list(session: &Session) -> BTreeMap<String, Plugin> {
    session.with_view(|view| Installed::clone(&view.section()))
}
