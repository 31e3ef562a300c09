//! Asking a language model, whichever provider serves it.
//!
//! A [`Model`] is a name and the settings that say how to reach it. It takes a [`Request`], whose conversation is a
//! list of [`Message`]s in a form that fits every provider, and streams an [`Answer`] back.
//!
//! ```text
//! Request -> Provider::request -> HTTP -> server-sent events -> AnswerReader -> Answer
//! ```
//!
//! Start reading at [`Model::stream`] in `model.rs`, which sends the request and tries again where that may help.
//! `receive.rs` reads one response, and `failure.rs` words what went wrong. All that differs between providers is
//! behind the `Provider` trait, and `provider/mod.rs` says how to add one.
//!
//! Many servers are only roughly compatible with the API that they copy, so what they send is read with [`lenient`].
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod answer;
mod events;
mod failure;
mod fingerprint;
pub mod lenient;
mod message;
mod model;
mod ollama;
mod provider;
mod receive;
mod server_error;
mod settings;

pub use answer::{Answer, Ending, Listener, Progress};
pub use message::{AssistantMessage, Message, ToolCall};
pub use model::{Model, Request};
pub use provider::ProviderKind;
pub use server_error::ServerError;
pub use settings::Endpoint;

/// Adds the settings table `[model]`.
pub fn register(registry: &mut toolrack_api::Registry) {
    registry.section::<settings::Settings>(settings::SECTION);
    register_services(registry);
}

/// Names the providers' own addresses, for a group that asks a model.
pub fn register_services(registry: &mut toolrack_api::Registry) {
    for kind in ProviderKind::ALL {
        registry.service(kind.own_url());
    }
}
