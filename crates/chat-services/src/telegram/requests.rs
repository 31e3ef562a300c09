//! What is sent to Telegram. The field names are the Bot API's.

use serde::{Deserialize, Serialize};

use crate::markdown::{Part, Span, Style};
use crate::{Button, Chat, Id, MessageBody};

const BUTTONS_PER_ROW: usize = 2;

/// The [`MessageBody`] of an ordinary message.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Content {
    pub text: String,
    pub entities: Vec<Entity>,
}

impl From<Part<'_>> for Content {
    fn from(part: Part) -> Self {
        Self { text: part.text.to_owned(), entities: part.spans.into_iter().map(Entity::from).collect() }
    }
}

/// A style of some of a message's text, measured in UTF-16 units.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Entity {
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    length: usize,
    offset: usize,
}

impl From<Span<'_>> for Entity {
    fn from(span: Span) -> Self {
        let (kind, url) = match span.style {
            Style::Bold => ("bold", None),
            Style::Italic => ("italic", None),
            Style::Strikethrough => ("strikethrough", None),
            Style::Code => ("code", None),
            Style::CodeBlock => ("pre", None),
            Style::BlockQuote => ("blockquote", None),
            Style::Link { url } => ("text_link", Some(url.clone())),
        };
        Self { kind: kind.to_owned(), url, length: span.length, offset: span.offset }
    }
}

/// The [`MessageBody`] of a question to an owner.
#[derive(Serialize)]
pub(super) struct Prompt<'a> {
    pub text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_markup: Option<InlineKeyboard<'a>>,
}

#[derive(Serialize)]
pub(super) struct InlineKeyboard<'a> {
    inline_keyboard: Vec<Vec<InlineButton<'a>>>,
}

#[derive(Serialize)]
struct InlineButton<'a> {
    text: &'a str,
    callback_data: &'a str,
}

impl<'a> InlineKeyboard<'a> {
    pub fn of(buttons: &'a [Button]) -> Option<Self> {
        if buttons.is_empty() {
            return None;
        }
        let mut rows = Vec::new();
        for row in buttons.chunks(BUTTONS_PER_ROW) {
            let row = row.iter().map(|button| InlineButton { text: button.label, callback_data: &button.value });
            rows.push(row.collect());
        }
        Some(Self { inline_keyboard: rows })
    }
}

/// The chat and topic that something is sent to.
#[derive(Serialize)]
pub(super) struct Destination {
    chat_id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_thread_id: Option<Id>,
}

impl Destination {
    pub fn of(chat: &Chat) -> Self {
        Self {
            chat_id: Id::number_or_text(&chat.id),
            message_thread_id: chat.thread.as_deref().map(Id::number_or_text),
        }
    }
}

#[derive(Serialize)]
pub(super) struct LinkPreviewOptions {
    is_disabled: bool,
}

impl LinkPreviewOptions {
    pub fn of(chat: &Chat) -> Option<Self> {
        if chat.forbids_link_previews() { Some(Self { is_disabled: true }) } else { None }
    }
}

#[derive(Serialize)]
pub(super) struct ReplyParameters {
    pub message_id: i64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_sending_without_reply: bool,
}

#[derive(Serialize)]
pub(super) struct SendMessage<'a> {
    #[serde(flatten)]
    pub body: &'a MessageBody,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_parameters: Option<ReplyParameters>,
    #[serde(flatten)]
    pub destination: Destination,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_preview_options: Option<LinkPreviewOptions>,
}

#[derive(Serialize)]
pub(super) struct SendFile {
    #[serde(flatten)]
    pub caption: Option<Caption>,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Serialize)]
pub(super) struct Caption {
    caption: String,
    caption_entities: Vec<Entity>,
}

impl From<Content> for Caption {
    fn from(content: Content) -> Self {
        Self { caption: content.text, caption_entities: content.entities }
    }
}

#[derive(Serialize)]
pub(super) struct EditMessage<'a> {
    #[serde(flatten)]
    pub body: &'a MessageBody,
    pub message_id: i64,
    pub chat_id: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_preview_options: Option<LinkPreviewOptions>,
}

#[derive(Serialize)]
pub(super) struct DeleteMessage {
    pub message_id: i64,
    pub chat_id: Id,
}

#[derive(Serialize)]
pub(super) struct SetReaction {
    pub reaction: [ReactionType; 1],
    pub is_big: bool,
    pub message_id: i64,
    pub chat_id: Id,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ReactionType {
    Emoji { emoji: String },
}

#[derive(Serialize)]
pub(super) struct ChatAction {
    pub action: &'static str,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Serialize)]
pub(super) struct GetFile<'a> {
    pub file_id: &'a str,
}

#[derive(Serialize)]
pub(super) struct GetUpdates {
    /// How many seconds to wait for an update.
    pub timeout: u32,
    pub allowed_updates: &'static [&'static str],
    /// Confirms all updates before this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<i64>,
}

#[derive(Serialize)]
pub(super) struct AnswerCallbackQuery {
    pub callback_query_id: Id,
    pub text: String,
}
