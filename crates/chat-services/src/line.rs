//! LINE, which can only be sent to.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::Result;
use toolrack_api::net::Request;

use crate::markdown::{Links, StyledText};
use crate::wire::decode;
use crate::{
    Account, ApiCall, ApiResponse, Chat, ChatService, ContactKeys, Id, MessageBody, Outcome, Quote, SentMessage,
};

const MAX_MESSAGE_UNITS: usize = 5000;

#[derive(Default)]
pub(crate) struct Line;

impl ChatService for Line {
    fn name(&self) -> &'static str {
        "line"
    }

    fn default_base_url(&self) -> &'static str {
        "https://api.line.me"
    }

    fn request(&self, account: &Account, method: &str) -> Result<Request> {
        account.authorize(account.post(&format!("/{method}"))?)
    }

    fn outcome(&self, response: &ApiResponse) -> Outcome {
        if response.status == 200 { Outcome::Done } else { response.failure_by_status() }
    }

    fn render(&self, markdown: &str) -> Vec<MessageBody> {
        let styled = StyledText::from_markdown(markdown, Links::WrittenOut);
        let mut bodies = Vec::new();
        for part in styled.split(MAX_MESSAGE_UNITS) {
            bodies.push(MessageBody::new(&Content { messages: [Message::Text { text: part.text }] }));
        }
        bodies
    }

    fn send(&self, chat: &Chat, body: &MessageBody, _quote: Option<Quote>) -> Result<ApiCall> {
        Ok(ApiCall::json("v2/bot/message/push", &Push { body, to: &chat.id }))
    }

    fn sent_message(&self, response: Value) -> SentMessage {
        let pushed: Pushed = decode(response);
        let first = pushed.sent_messages.into_iter().next().unwrap_or_default();
        SentMessage { id: first.id, chat_id: None }
    }

    fn contact_keys(&self) -> ContactKeys {
        ContactKeys { private: &["line_user_id"], groups: &[] }
    }

    fn chat_of_contact<'a>(&self, contact_id: &'a str) -> Option<&'a str> {
        contact_id.strip_prefix("line:").or(contact_id.strip_prefix("line_user:"))
    }
}

#[derive(Serialize)]
struct Content<'a> {
    messages: [Message<'a>; 1],
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message<'a> {
    Text { text: &'a str },
}

#[derive(Serialize)]
struct Push<'a> {
    #[serde(flatten)]
    body: &'a MessageBody,
    to: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pushed {
    sent_messages: Vec<PushedMessage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PushedMessage {
    id: Id,
}
