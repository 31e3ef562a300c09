//! `desktop` and `snapshot_capture`: on X11 with AT-SPI, or through the macOS companion app.
//!
//! This crate is internal. The supported API is the `toolrack` crate.
//!
//! # How it fits together
//!
//! Start reading at `desktop.rs`. Its `perform` hands an action's `Args` to one of two back ends, and both return a
//! `DesktopOutput`.
//!
//! - `companion` passes the action on to the macOS companion app, if that has a socket.
//! - `local` does it on this machine. It takes pictures and sends input through an X11 `Display` (`x11`), and reads
//!   applications' controls from the accessibility `Bus` (`accessibility`). A snapshot lists those as text (`outline`),
//!   and gives each a ref such as `d3` (`refs`) by which an action can name it (`input`).
//!
//! `snapshot_capture`, in `capture.rs`, only combines several of those actions.

mod accessibility;
mod apps;
mod args;
mod capture;
mod companion;
mod desktop;
mod geometry;
mod input;
mod local;
mod outline;
mod output;
mod picture;
mod refs;
mod x11;

use std::path::PathBuf;

use toolrack_api::{Declaration, Effect, Group, Registry, Subject, Tier};

/// The group `desktop`: seeing and using the screen.
pub struct DesktopGroup;

impl Group for DesktopGroup {
    fn name(&self) -> &str {
        "desktop"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(desktop::Desktop).tool(capture::SnapshotCapture).section::<Settings>("desktop");
    }
}

/// `[desktop]`.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    companion_socket: Option<PathBuf>,
}

/// What the declarations of both tools have in common.
fn base_declaration(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::External, Tier::T2).subject(Subject::None).unlisted()
}
