//! toolrack over HTTP: MCP at `/mcp`, a JSON API at `/api`, and the console, whose files are in the binary.
//!
//! [`HttpServer`] takes a port, and [`Listening`] answers on it. Every request first passes `access`, which checks its token
//! and its origin. `app` holds what requests share: one session for each channel, and the `prompts` that wait for a person.
//! The routes are in `api`. `canvas` is the tool that shows things in the console.
//!
//! `toolrack console` is such a server too. It passes requests on to the other toolracks, over the `link` of each.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod access;
mod api;
mod app;
mod canvas;
mod console;
mod link;
mod prompts;
mod render;
mod server;

pub use api::definitions_in;
pub use link::{ConsoleLink, link_to_console};
pub use server::{HttpServer, Listening, console_of, server_of};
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
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    token_env: Option<String>,
    /// Further names by which the server is reached, such as that of a proxy.
    allowed_hosts: Vec<String>,
    max_concurrent_calls: Option<std::num::NonZeroU16>,
}
