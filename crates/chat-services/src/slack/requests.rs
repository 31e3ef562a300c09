//! What is sent to Slack. The field names are Slack's, and a `ts` is a message's id.

use serde::{Deserialize, Serialize};

use crate::{Button, Chat, Id, MessageBody};

/// The [`MessageBody`] of an ordinary message.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Content {
    pub markdown_text: String,
}

/// The [`MessageBody`] of a message that Slack shows as it is.
#[derive(Serialize)]
pub(super) struct PlainContent {
    text: String,
    mrkdwn: bool,
}

impl PlainContent {
    pub fn new(text: &str) -> Self {
        Self { text: text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), mrkdwn: false }
    }
}

/// The [`MessageBody`] of a question to an owner.
#[derive(Serialize)]
pub(super) struct Prompt<'a> {
    /// What a notification shows.
    text: &'static str,
    blocks: Vec<Block<'a>>,
}

impl<'a> Prompt<'a> {
    pub fn new(text: &'a str, buttons: &'a [Button]) -> Self {
        let mut blocks = vec![Block::Section { text: Text::literal(text) }];
        if !buttons.is_empty() {
            blocks.push(Block::Actions { elements: buttons.iter().map(Element::button).collect() });
        }
        Self { text: "A call needs an owner's approval", blocks }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Section { text: Text<'a> },
    Actions { elements: Vec<Element<'a>> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Element<'a> {
    Button { text: Text<'a>, action_id: &'a str, value: &'a str },
}

impl<'a> Element<'a> {
    fn button(button: &'a Button) -> Self {
        Self::Button { text: Text::literal(button.label), action_id: &button.value, value: &button.value }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Text<'a> {
    PlainText { text: &'a str, emoji: bool },
}

impl<'a> Text<'a> {
    fn literal(text: &'a str) -> Self {
        Self::PlainText { text, emoji: false }
    }
}

#[derive(Serialize)]
pub(super) struct PostMessage<'a> {
    #[serde(flatten)]
    pub body: &'a MessageBody,
    pub channel: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_ts: Option<&'a str>,
    #[serde(flatten)]
    pub unfurling: Option<NoUnfurling>,
}

/// Turns link previews off.
#[derive(Serialize)]
pub(super) struct NoUnfurling {
    unfurl_links: bool,
    unfurl_media: bool,
}

impl NoUnfurling {
    pub fn of(chat: &Chat) -> Option<Self> {
        if chat.forbids_link_previews() { Some(Self { unfurl_links: false, unfurl_media: false }) } else { None }
    }
}

/// A message that only `user` sees.
#[derive(Serialize)]
pub(super) struct PostEphemeral {
    pub channel: Id,
    pub user: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_ts: Option<String>,
}

#[derive(Serialize)]
pub(super) struct UpdateMessage<'a> {
    #[serde(flatten)]
    pub body: &'a MessageBody,
    pub ts: &'a str,
    pub channel: &'a str,
}

#[derive(Serialize)]
pub(super) struct DeleteMessage<'a> {
    pub ts: &'a str,
    pub channel: &'a str,
}

#[derive(Serialize)]
pub(super) struct AddReaction<'a> {
    pub name: &'a str,
    pub timestamp: &'a str,
    pub channel: &'a str,
}

#[derive(Serialize)]
pub(super) struct ConversationQuery<'a> {
    pub channel: &'a str,
}

/// Asks for one page of a chat's history, or of a thread.
#[derive(Serialize)]
pub(super) struct HistoryQuery<'a> {
    pub channel: &'a str,
    pub oldest: &'a str,
    pub limit: usize,
    /// The thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// Tells Slack not to send an envelope again.
#[derive(Serialize)]
pub(super) struct Acknowledgement {
    pub envelope_id: Id,
}
