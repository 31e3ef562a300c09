//! Drop-in tools, and the plugins that bring them, skills and MCP servers.
//!
//! - A *drop-in tool* is a folder `tools/NAME/` beside the settings, with a `tool.toml` that names a program. The
//!   program gets the arguments as JSON on stdin, and its stdout is the result. Start at `drop_in/mod.rs`.
//! - A *plugin* is what one `plugin_install` added: an npm package or a URL that is an MCP server, or a folder of
//!   drop-in tools and skills. `[plugins.NAME]` in the settings records it, so that [`plugins::remove`] can take it out
//!   again. Start at `plugins/install.rs`. Folders are moved by a `Swap`, which undoes its moves if the settings cannot
//!   be changed.
//! - [`plugins::import`] copies the MCP servers of another client's settings, without their secrets.
//!
//! This crate is internal. The supported API is the `toolrack` crate.
#![allow(clippy::disallowed_methods, reason = "it keeps the folders beside the settings, which are closed to tools")]

mod drop_in;
pub mod plugins;

use toolrack_api::{Group, Registry};

/// The group `extend`: `plugin_install`, and the drop-in tools.
pub struct ExtendGroup;

impl Group for ExtendGroup {
    fn name(&self) -> &str {
        "extend"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(plugins::PluginInstall);
        registry.section::<plugins::Installed>("plugins");
        registry.source(drop_in::DropIns);
    }
}
