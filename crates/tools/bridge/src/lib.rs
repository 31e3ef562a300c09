//! The tools of other MCP servers, as `mcp__SERVER__TOOL`.
//!
//! The gate judges such a call by its name alone, so no server starts before a call or a search of its tools is
//! allowed.
//!
//! - `Bridge` is the source of these tools. It keeps one `Server` for each `[mcp.servers.NAME]`. Start reading there.
//! - A `Server` starts on first need and again after a crash. It keeps a catalog of its tools, also on disk.
//! - A `Connection` is one run of a server. It speaks through `rmcp`, over stdio or Streamable HTTP. A `Launcher` holds
//!   the handles with which it is opened, so HTTP requests pass the network guard like any other.
//! - `BridgedTool` passes one call on. `ReadResource` and `GetPrompt` reach a server's resources and prompts.
//! - `login` signs in to a server with OAuth, and `questions` puts a server's own questions to the person.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod bridge;
mod bridged_tool;
mod catalog;
mod connection;
mod content;
mod get_prompt;
mod http;
mod launcher;
mod login;
mod lookup;
mod messages;
mod notifications;
mod obstacles;
mod questions;
mod read_resource;
mod server;
mod settings;
mod size;

use toolrack_api::{Group, Registry};

use bridge::Bridge;
use get_prompt::GetPrompt;
pub use login::{SignIn, SignInOptions, sign_out};
use read_resource::ReadResource;
use settings::Settings;

/// The group `mcp`: the servers of `[mcp.servers]`, and the tools for their resources and prompts.
pub struct BridgeGroup;

impl Group for BridgeGroup {
    fn name(&self) -> &str {
        "mcp"
    }

    fn register(&self, registry: &mut Registry) {
        let bridge = Bridge::default();
        registry.tool(ReadResource { bridge: bridge.clone() });
        registry.tool(GetPrompt { bridge: bridge.clone() });
        registry.section::<Settings>("mcp");
        registry.source(bridge);
    }
}
