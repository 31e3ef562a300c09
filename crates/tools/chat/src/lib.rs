//! The `chat` group: tools that send to Telegram, Slack and LINE, and the todo list.
//!
//! Each tool has a file; `message` is a good one to start with. A sending tool picks its chat in `plan`, from those
//! that the settings allow (`recipients`). In `run` it calls a [`Chat`](toolrack_chat_services::Chat), which knows the
//! service, and it returns a `SendOutput`.
//!
//! `todo_update` keeps three Markdown files, which `todo` reads and changes. It is in this group because an item can
//! name contacts (`contacts`), and the chat in which the bot's heartbeat brings it up.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod contacts;
mod contacts_send;
mod message;
mod message_react;
mod recipients;
mod self_tests;
mod sending;
mod telegram_send;
mod todo;
mod todo_update;

use toolrack_api::Registry;

/// Adds the tools, as the group `chat`, and their tables in the settings.
pub fn register(registry: &mut Registry) {
    registry.add("chat", message::Message);
    registry.add("chat", message_react::MessageReact);
    for tool in telegram_send::ALL {
        registry.add("chat", tool);
    }
    registry.add("chat", contacts_send::ContactsSend);
    registry.add("chat", todo_update::TodoUpdate);

    toolrack_chat_services::register_settings(registry);
}
