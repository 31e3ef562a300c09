//! toolrack over HTTP: MCP at `/mcp`, a JSON API at `/api`, and the console, whose files are in the binary.
//!
//! [`HttpServer`] takes a port, and [`Listening`] answers on it. Every request first passes `access`, which checks its origin
//! and has `identity` say who is calling. `team` then gives it that caller's `app`, which has one session for each channel.
//! `prompts` wait for a person. The routes are in `api`. `canvas` is the tool that shows things in the console.
//!
//! `toolrack console` is such a server too. It passes requests on to the other toolracks, over the `link` of each. The
//! `gateway` passes each on to its caller's pod.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod access;
mod api;
mod app;
mod canvas;
mod client;
mod console;
mod gateway;
mod identity;
mod link;
mod metrics;
mod prompts;
mod render;
mod server;
mod team;

use std::num::{NonZeroU16, NonZeroU32};

pub use api::definitions_in;
pub use identity::{NamedToken, Role, Tokens};
pub use link::{ConsoleLink, link_to_console};
pub use server::{HttpServer, Listening, Purpose, server_of};
use toolrack_api::{Group, Registry};

/// Adds `canvas_show` to the group `user`, and the settings table `[http]`.
pub struct ConsoleGroup;

impl Group for ConsoleGroup {
    fn name(&self) -> &str {
        "user"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(canvas::CanvasShow).section::<Settings>("http");
    }
}

/// `[http]`. It is read when the server starts.
#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    token_env: Option<String>,
    /// Further names by which the server is reached, such as that of a proxy.
    allowed_hosts: Vec<String>,
    max_concurrent_calls: NonZeroU16,
    /// For each caller but the owner.
    caller_concurrent_calls: NonZeroU16,
    caller_calls_per_minute: NonZeroU32,
    oidc: Option<identity::OidcSettings>,
    gateway: gateway::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            token_env: None,
            allowed_hosts: Vec::new(),
            max_concurrent_calls: const { NonZeroU16::new(512).unwrap() },
            caller_concurrent_calls: const { NonZeroU16::new(32).unwrap() },
            caller_calls_per_minute: const { NonZeroU32::new(1200).unwrap() },
            oidc: None,
            gateway: gateway::Settings::default(),
        }
    }
}
