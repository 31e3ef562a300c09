//! What Slack sends. The field names are Slack's, and any field may be missing.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Id;

/// The part of every response that says how the request went.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    pub ok: bool,
}

/// The response to `auth.test`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Identity {
    pub user_id: Id,
    pub user: Id,
}

/// The response to `apps.connections.open`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SocketAddress {
    pub url: String,
}

/// The response to `chat.postMessage`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Posted {
    pub ts: Id,
    pub channel: Option<String>,
}

/// The response to `conversations.info`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ConversationInfo {
    pub channel: Conversation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Conversation {
    /// Whom direct messages are with.
    pub user: Id,
}

/// The response to `conversations.history` and `conversations.replies`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct HistoryPage {
    pub messages: Vec<Message>,
    pub response_metadata: PageMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PageMetadata {
    /// Empty on the last page.
    pub next_cursor: String,
}

/// One frame of Socket Mode.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Envelope {
    #[serde(rename = "type")]
    pub kind: String,
    pub envelope_id: Option<Id>,
    /// Why Slack disconnects.
    pub reason: String,
    /// An [`EventPayload`], a [`SlashCommand`] or an [`Interaction`], as `kind` says.
    pub payload: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct EventPayload {
    pub event: Message,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SlashCommand {
    pub command: Option<String>,
    pub text: String,
    pub channel_id: Id,
    pub user_id: Id,
}

/// Something that a user did to a message, such as pressing a button.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Interaction {
    #[serde(rename = "type")]
    pub kind: String,
    pub user: Reference,
    pub channel: Reference,
    pub message: Message,
    pub actions: Vec<Action>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reference {
    pub id: Id,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Action {
    pub value: String,
}

/// A message, from an event or from the history.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    /// Its id, which is its time in seconds since 1970.
    pub ts: Option<String>,
    pub thread_ts: Option<String>,
    /// Only an event has this.
    pub channel: Id,
    pub user: Option<String>,
    pub bot_id: Option<IgnoredAny>,
    pub text: String,
    pub files: Vec<File>,
    /// Other messages that were shared with it.
    pub attachments: Vec<SharedMessage>,
    pub reply_count: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct File {
    pub name: Option<String>,
    pub url_private_download: Option<String>,
    pub url_private: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SharedMessage {
    pub text: Option<String>,
}
