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

use toolrack_api::{Group, Registry};

/// The group `chat`: sending to chat services, and the todo list.
pub struct ChatGroup;

impl Group for ChatGroup {
    fn name(&self) -> &str {
        "chat"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(message::Message);
        registry.tool(message_react::MessageReact);
        for tool in telegram_send::ALL {
            registry.tool(tool);
        }
        registry.tool(contacts_send::ContactsSend);
        registry.tool(todo_update::TodoUpdate);

        toolrack_chat_services::register_settings(registry);
    }
}
