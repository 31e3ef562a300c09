//! Drop-in tools, and the plugins that bring them, skills and MCP servers.
//!
//! This crate is internal. The supported API is the `toolrack` crate.
#![allow(clippy::disallowed_methods, reason = "it keeps the folders beside the settings, which are closed to tools")]

mod drop_in;
mod manifest;
pub mod plugins;

/// Adds the drop-in tools, and `plugin_install` as the group `extend`.
pub fn register(registry: &mut toolrack_api::Registry) {
    registry.add("extend", plugins::PluginInstall).section::<plugins::Installed>("plugins").source(drop_in::DropIns);
}
