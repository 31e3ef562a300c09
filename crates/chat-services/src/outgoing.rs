//! What can be sent to a chat.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Id;
use crate::wire::{decode, encode};

/// The content of one message, in its service's own fields. Only that service looks inside.
///
/// The bot stores these in `bot.json` until they are sent, so a service must go on accepting what it once rendered.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct MessageBody {
    fields: Value,
}

impl MessageBody {
    pub(crate) fn new(fields: &impl Serialize) -> Self {
        Self { fields: encode(fields) }
    }

    pub(crate) fn fields<T: DeserializeOwned + Default>(&self) -> T {
        decode(self.fields.clone())
    }
}

/// An earlier message that a new one is shown as a reply to.
#[derive(Clone, Copy)]
pub struct Quote<'a> {
    /// The earlier message.
    pub message_id: &'a str,
    /// The new message is sent even if the earlier one cannot be found.
    pub is_optional: bool,
}

/// An emoji to put on a message.
#[derive(Clone, Copy)]
pub struct Reaction<'a> {
    /// The emoji or its name, whichever the service takes.
    pub emoji: &'a str,
    /// Show it with a large animation, where there is one.
    pub is_big: bool,
}

/// A button below a message.
pub struct Button {
    /// What it shows.
    pub label: &'static str,
    /// What [`Inbox::press_button`](crate::Inbox::press_button) gets.
    pub value: String,
}

/// How a file is shown in the chat.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    /// As a file to download.
    Document,
    /// As a picture.
    Photo,
    /// As a voice message.
    Voice,
}

/// A file to send.
pub struct OutgoingFile {
    /// How it is shown.
    pub kind: FileKind,
    /// Its name in the chat.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// Markdown to show with it, which may be empty.
    pub caption: String,
}

/// A message that the service has taken.
pub struct SentMessage {
    /// Its id.
    pub id: Id,
    /// The chat that it is in, if the service says. Slack takes a user's id for their direct messages, and answers with
    /// the id of those.
    pub chat_id: Option<String>,
}
