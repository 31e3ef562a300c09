//! The client side of the Agent Client Protocol (ACP), which is JSON-RPC on another agent program's stdin and stdout.
//!
//! A [`Conversation`] starts the program that the [`Settings`] name, sends it one prompt, and collects its answer.
//! Meanwhile the program sends requests of its own. `callbacks` answers those, each by a call through the gate, with
//! the help of `terminals` for commands and `permission` for what the agent wants to do by itself.

mod callbacks;
mod conversation;
mod permission;
mod settings;
mod terminals;

pub(crate) use conversation::{Conversation, Outcome, PreparedAgent};
pub(crate) use settings::Settings;
