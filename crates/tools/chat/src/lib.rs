//! Sending to Telegram, Slack and LINE, and the todo list.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod chat;
mod contacts;
mod contacts_send;
mod message;
mod message_react;
mod probes;
mod render;
mod services;
mod settings;
mod telegram_send;
mod todo;
mod todo_update;

use std::time::Duration;

pub use chat::Chat;
pub use render::pieces;
pub use services::{Account, Cause, Fault, Upload};
pub use settings::{Heartbeat, Service, Settings};
use toolrack_api::{Declaration, Effect, Registry, Result, SelfTest, Subject, Tier, View};

/// Adds the tools, as the group `chat`.
pub fn register(registry: &mut Registry) {
    registry.add("chat", message::Message).add("chat", message_react::MessageReact);
    telegram_send::ALL.into_iter().for_each(|tool| _ = registry.add("chat", tool));
    registry.add("chat", contacts_send::ContactsSend).add("chat", todo_update::TodoUpdate);
    settings::register(registry);
}

fn sending(name: &str, description: &str, probe: fn(View) -> Result<SelfTest>) -> Declaration {
    Declaration::new(name, description)
        .effect(Effect::External, Tier::T2)
        .subject(Subject::Host)
        .timeout(Duration::from_secs(120))
        .answers_chat()
        .self_test_by_settings(probe)
        .unlisted()
}
