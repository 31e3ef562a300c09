//! `browser`: Chromium, driven over its DevTools protocol, with all its traffic through the network guard.
//!
//! This crate is internal. The supported API is the `toolrack` crate.
//!
//! # How it fits together
//!
//! Start reading at `tool.rs`, which plans a call and runs it, and then at `actions.rs`.
//!
//! - A session has at most one `Browser`: a process (or an attached browser), a `DevTools` connection to it, and a
//!   `Proxy` that has the network guard judge every connection.
//! - `DevTools` sends commands and matches their answers. The messages are the structs in `cdp`. Events update one
//!   `State`, with a `Tab` for each tab. Code that waits for something watches that state.
//! - A `Page` is a call's handle on one tab. Its methods are spread over files by subject: `navigation`, `script`,
//!   `element`, `mouse`, `click`, `drag`, `keyboard`, `form`, `upload`, `wait`, `snapshot` and `screenshot`.
//! - A snapshot shows the accessibility tree as text (`outline`), and gives each control a ref such as `e12` (`refs`).
//!   What that tree lacks comes from the DOM (`dom`, `clickable`, `naming`).
//! - An action names its `Target` by a ref, a CSS selector or a text, and waits until that element is ready. Its result
//!   is the difference between the outlines before and after it (`changes`).
//! - What must be found out inside the page is in `helpers`.
//!
//! In this crate a "session" is nearly always a DevTools session: the channel to one tab, or to a frame that runs in
//! another process.
#![allow(clippy::disallowed_methods, reason = "it keeps the browser's profile, and connects where the settings say")]

mod actions;
mod args;
mod attach;
mod auth;
mod browser;
mod cdp;
mod changes;
mod click;
mod clickable;
mod console;
mod cookies;
mod deadlines;
mod devtools;
mod dom;
mod drag;
mod element;
mod form;
mod keyboard;
mod keys;
mod launch;
mod line;
mod marks;
mod mouse;
mod naming;
mod navigation;
mod network;
mod outline;
mod output;
mod own_calls;
mod page;
mod profile;
mod proxy;
mod redact;
mod refs;
mod screenshot;
mod script;
mod snap;
mod snapshot;
mod state;
mod tab;
mod tool;
mod transport;
mod upload;
mod wait;

use toolrack_api::{Group, Registry};

/// The group `browser`: the tool that drives Chromium.
pub struct BrowserGroup;

impl Group for BrowserGroup {
    fn name(&self) -> &str {
        "browser"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(tool::BrowserTool).section::<Settings>("browser");
    }
}

/// `[browser]`.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    path: Option<String>,
    args: Vec<String>,
    headless: Option<bool>,
    /// The named profiles that may be used without a question.
    profiles: Vec<String>,
    /// The DevTools address of a browser that runs already.
    connect: Option<String>,
}
