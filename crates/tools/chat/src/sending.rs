//! What the sending tools share: their declaration, their plan and their result.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::net::Destination;
use toolrack_api::{Context, Declaration, Effect, Output, Plan, Result, SelfTest, Subject, Tier, View};
use toolrack_chat_services::{Chat, Id, Service};

const TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) fn declaration(name: &str, description: &str, self_test: fn(View) -> Result<SelfTest>) -> Declaration {
    Declaration::new(name, description)
        .effect(Effect::External, Tier::T2)
        .subject(Subject::Host)
        .timeout(TIMEOUT)
        .answers_chat()
        .self_test_by_settings(self_test)
        .unlisted()
        .returns::<SendOutput>()
}

/// The services that `message` and `message_react` work on.
pub(crate) fn message_services() -> Vec<Service> {
    Service::ALL.iter().copied().filter(|service| service.can_change_messages()).collect()
}

/// Why a tool is unavailable, if none of its `services` is set up.
pub(crate) fn missing_setup(services: &[Service], view: View) -> Option<String> {
    if services.iter().any(|service| service.settings(view).is_some()) {
        return None;
    }
    let tables: Vec<_> = services.iter().map(|service| format!("[{}]", service.name())).collect();
    Some(format!("no chat service is set up; set token_env under {}", tables.join(" or ")))
}

/// What a sending tool's `plan` hands to its `run`.
pub(crate) struct PreparedSend<T> {
    pub chat: Chat,
    pub payload: T,
}

impl<T> PreparedSend<T> {
    /// The chat, for sending. The one that `plan` found cannot reach the network.
    pub fn chat(&self, cx: &Context) -> Chat {
        Chat { account: self.chat.account.with_rights_of(cx), ..self.chat.clone() }
    }
}

/// A plan that sends to `chat`. That needs a right, unless it is the chat that the session answers.
pub(crate) fn plan<T>(chat: Chat, payload: T) -> Result<Plan<PreparedSend<T>>> {
    let service_host = Destination::from(&chat.account.url("/")?);
    let is_active = chat.is_active;

    let plan = Plan::new(PreparedSend { chat, payload });
    if is_active {
        return Ok(plan);
    }
    Ok(plan.contacts_service(service_host, true).needs(Effect::External, Tier::T2))
}

/// The messages that were sent or changed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SendOutput {
    /// The chat, as SERVICE:ID
    channel: String,
    /// The id of the first message
    message_id: Id,
    /// The id of each message, since long text takes several
    message_ids: Vec<Id>,
    /// What was done, such as "Sent".
    #[serde(skip)]
    verb: &'static str,
}

impl SendOutput {
    pub fn new(verb: &'static str, chat: &Chat, message_ids: Vec<Id>) -> Self {
        let message_id = message_ids.first().cloned().unwrap_or_default();
        Self { channel: chat.to_string(), message_id, message_ids, verb }
    }
}

impl Output for SendOutput {
    fn text(&self) -> String {
        let ids: Vec<_> = self.message_ids.iter().map(Id::to_string).collect();
        format!("{} {} in {}.", self.verb, ids.join(", "), self.channel)
    }
}
