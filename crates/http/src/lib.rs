//! toolrack over HTTP: MCP at `/mcp`, a JSON API at `/api`, and the console, whose files are in the binary.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod access;
mod api;
mod app;
mod canvas;
mod console;
mod desk;
mod render;
mod server;

pub use server::{HttpServer, Listening};

/// Adds `canvas_show` to the group `user`, and the settings table `[http]`.
pub fn register(registry: &mut toolrack_api::Registry) {
    registry.add("user", canvas::CanvasShow).section::<Settings>("http");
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
