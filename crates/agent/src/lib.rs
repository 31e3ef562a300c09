//! The one agent loop that `toolrack run`, the terminal, the bot and sub-agents share.
//!
//! An [`Agent`] has a session and one conversation. In each *turn* it sends the conversation to a [`Model`], passes the
//! calls that come back through the session's gate, and adds their results. A *run* is the turns that one task takes.
//! It ends in a [`Report`] when the model answers without a call, or when a limit is met.
//!
//! - The [`Prompt`] is what the model is told before the conversation.
//! - The [`Record`] is the conversation and its report. It is saved at every step, so that a run can be resumed. Only
//!   the holder of its [`Claim`] may write it.
//! - The [`Inbox`] takes messages for an agent that is at work, and [`Event`]s tell a listener what it does.
//!
//! The `toolrack` crate exports [`Agent`], so each of its public methods is a promise to users. What only toolrack's
//! own crates need is in [`AgentExt`].
//!
//! Start reading at `agent/run.rs`, which begins and ends a run, and then `agent/turns.rs`, which is the loop. The
//! clients of the model providers are in the crate `toolrack-model`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod agent;
mod calls;
mod claim;
mod event;
mod inbox;
mod json_answer;
mod limits;
mod prompt;
mod record;
mod records;
mod repeats;
mod report;
mod summary;
mod trim;

pub use agent::{Agent, AgentExt, MAIN};
pub use claim::Claim;
pub use event::{Event, call_in_brief};
pub use inbox::Inbox;
pub use json_answer::{OutputSchema, json_in};
pub use prompt::Prompt;
pub use record::{Record, copy_tasks_to};
pub use report::{Report, Status};
pub use toolrack_model::{Message, Model, Request};

/// Adds the settings tables `[model]` and `[agent]`.
pub fn register(registry: &mut toolrack_api::Registry) {
    toolrack_model::register(registry);
    registry.section::<limits::Limits>("agent");
}
