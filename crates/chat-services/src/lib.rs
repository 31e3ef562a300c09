//! Sending and listening on Telegram, Slack and LINE, for the chat tools and the bot.
//!
//! Start with the [`ChatService`] trait. It holds all that differs between services, and each of the modules
//! `telegram`, `slack` and `line` implements it. To add a service, write such a module and list it in [`Service::ALL`].
//!
//! The rest is the same for every service:
//!
//! - A [`Service`] is a handle to one implementation and to its table in the [`Settings`].
//! - An [`Account`] is a service with its settings. It sends an [`ApiCall`] once, and a [`Failure`] says whether that
//!   may be sent again.
//! - A [`Chat`] is an account with a chat's id. It sends, edits, deletes and reacts to messages.
//! - [`ChatService::listen`] turns what a service reports into an [`IncomingMessage`], and hands it to an [`Inbox`],
//!   which the bot implements.
//! - A [`Host`] is all that this crate needs of the engine: the settings, the network, redaction and the log.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod account;
mod api_call;
mod chat;
mod failure;
mod host;
mod inbox;
mod line;
mod markdown;
mod outgoing;
mod retry;
mod service;
mod settings;
mod slack;
mod split;
mod telegram;
mod wire;

pub use account::Account;
pub use api_call::{ApiCall, ApiResponse, Outcome};
pub use chat::Chat;
pub use failure::{Failure, FailureKind};
pub use futures_util::future::BoxFuture;
pub use host::Host;
pub use inbox::{Attachment, BookmarkChange, Bookmarks, HistoryMark, Inbox, IncomingMessage, Receipt, UpdateOffset};
pub use outgoing::{Button, FileKind, MessageBody, OutgoingFile, Quote, Reaction, SentMessage};
pub use retry::Retry;
pub use service::{ChatService, ContactKeys, Service};
pub use settings::{Heartbeat, Settings, register_settings};
pub use split::split_text;
pub use wire::Id;
