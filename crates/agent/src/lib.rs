//! The model clients, and the one loop that `toolrack run`, the terminal and sub-agents share.
//!
//! An [`Agent`] sends its conversation to a [`Model`], passes the calls that come back through its session's gate, and
//! keeps a [`Record`] of it all on disk.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod agent;
mod calls;
mod conversation;
mod event;
mod json_answer;
mod model;
mod prompt;
mod record;
mod trim;

pub use agent::{Agent, Inbox, MAIN};
pub use conversation::Message;
pub use event::{Event, call_in_brief};
pub use json_answer::{Wanted, json_in};
pub use model::{Model, Request};
pub use prompt::Prompt;
pub use record::{Claim, Record, Report, Status};

/// Adds the settings tables `[model]` and `[agent]`.
pub fn register(registry: &mut toolrack_api::Registry) {
    registry.section::<model::Settings>("model").section::<agent::Limits>("agent");
}
