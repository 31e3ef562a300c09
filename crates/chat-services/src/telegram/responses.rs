//! What Telegram sends. The field names are the Bot API's, and any field may be missing.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Id;

/// The part of every response that says how the request went.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    pub ok: bool,
    pub parameters: ResponseParameters,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ResponseParameters {
    /// In seconds.
    pub retry_after: Option<u64>,
    pub migrate_to_chat_id: Option<i64>,
}

/// The response to a request that worked.
#[derive(Default, Deserialize)]
pub(super) struct Response<T> {
    #[serde(default)]
    pub result: T,
}

/// The result of `getMe`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct BotUser {
    pub id: Id,
    pub username: Id,
}

/// The result of `getFile`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StoredFile {
    pub file_path: Id,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Update {
    pub update_id: Option<i64>,
    pub message: Option<Message>,
    pub callback_query: Option<CallbackQuery>,
}

/// A press of a button.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CallbackQuery {
    pub id: Id,
    pub from: Peer,
    pub data: String,
}

/// A user or a chat.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Peer {
    pub id: Id,
    pub username: Option<String>,
    pub first_name: Option<String>,
    pub title: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message {
    pub message_id: Id,
    /// In seconds since 1970.
    pub date: i64,
    pub chat: Peer,
    pub from: Peer,
    /// The group or channel in whose name it was sent.
    pub sender_chat: Option<Peer>,

    pub text: Option<String>,
    pub caption: Option<String>,

    pub is_topic_message: bool,
    pub message_thread_id: Option<i64>,
    pub forum_topic_created: Option<IgnoredAny>,
    pub reply_to_message: Option<Box<Message>>,
    pub quote: TextQuote,
    pub forward_origin: Option<IgnoredAny>,

    /// The album that it belongs to.
    pub media_group_id: Option<String>,
    /// One picture in several sizes, the largest last.
    pub photo: Vec<File>,
    pub document: Option<File>,
    pub voice: Option<File>,
    pub audio: Option<File>,
    pub video: Option<File>,
    pub video_note: Option<File>,
    pub animation: Option<File>,

    pub sticker: Option<Sticker>,
    // The model is shown these as they came.
    pub location: Option<Value>,
    pub contact: Option<Value>,
    pub poll: Option<Value>,
    pub dice: Option<Value>,
    pub checklist: Option<Value>,

    pub migrate_to_chat_id: Option<i64>,
    pub migrate_from_chat_id: Option<i64>,
}

/// The words of `reply_to_message` that the sender picked out.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TextQuote {
    pub text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct File {
    pub file_id: Option<String>,
    pub file_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sticker {
    pub emoji: String,
}
