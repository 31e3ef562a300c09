//! Drop-in tools, and the plugins that bring them, skills and MCP servers.
//!
//! This crate is internal. The supported API is the `toolrack` crate.
#![allow(clippy::disallowed_methods, reason = "it keeps the folders beside the settings, which are closed to tools")]

mod drop_in;
mod manifest;
pub mod plugins;

use toolrack_api::{Group, Registry};

/// The group `extend`: `plugin_install`, and the drop-in tools.
pub struct ExtendGroup;

impl Group for ExtendGroup {
    fn name(&self) -> &str {
        "extend"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(plugins::PluginInstall).section::<plugins::Installed>("plugins").source(drop_in::DropIns);
    }
}
