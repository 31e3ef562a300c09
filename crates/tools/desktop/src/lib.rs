//! `desktop` and `snapshot_capture`: on X11 with AT-SPI, or through the macOS companion app.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod accessibility;
mod apps;
mod capture;
mod companion;
mod desktop;
mod keyboard;
mod local;
mod x11;

use std::path::PathBuf;

use serde_json::json;
use toolrack_api::{Context, Declaration, Effect, Illustrated, Registry, Rendered, Subject, Tier};

/// Adds the tools, as the group `desktop`.
pub fn register(registry: &mut Registry) {
    registry.add("desktop", desktop::Desktop).add("desktop", capture::SnapshotCapture).section::<Settings>("desktop");
}

/// `[desktop]`.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    companion_socket: Option<PathBuf>,
}

fn declare(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::External, Tier::T2).subject(Subject::None).unlisted()
}

fn says(text: impl Into<String>, mut data: serde_json::Value) -> Illustrated {
    data["available"] = true.into();
    Illustrated(Rendered { data, text: text.into() }, Vec::new())
}

/// Having no desktop is no fault of the call's, so it is a result.
fn absent(reason: &str) -> Illustrated {
    let text = format!("There is no desktop to use: {reason}.");
    Illustrated(Rendered { data: json!({ "available": false, "message": text }), text }, Vec::new())
}

/// The companion's socket, if the settings name one or it is in its usual place.
fn companion_socket(cx: &Context) -> Option<PathBuf> {
    let home = cx.scope().roots().folders.user_home.clone().unwrap_or_default();
    let named = cx
        .settings::<Settings>()
        .companion_socket
        .clone()
        .map(|path| home.join(path.strip_prefix("~").unwrap_or(&path)));
    named.or_else(|| {
        [".aleph/run/desktop-bridge.sock", ".aleph/bridge.sock"]
            .map(|path| home.join(path))
            .into_iter()
            .find(|path| path.exists())
    })
}
