//! `browser`: Chromium, driven over its DevTools protocol, with all its traffic through the network guard.
//!
//! This crate is internal. The supported API is the `toolrack` crate.
#![allow(clippy::disallowed_methods, reason = "it keeps the browser's profile, and connects where the settings say")]

mod actions;
mod browser;
mod clickable;
mod devtools;
mod element;
mod input;
mod keys;
mod launch;
mod page;
mod proxy;
mod snapshot;
mod state;
mod tool;

/// Adds `browser`, as the group `browser`.
pub fn register(registry: &mut toolrack_api::Registry) {
    registry.add("browser", tool::BrowserTool).section::<launch::Settings>("browser");
}
