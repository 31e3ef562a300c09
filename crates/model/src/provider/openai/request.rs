//! The body of a request for a chat completion.

use std::num::NonZeroU32;

use serde::Serialize;
use serde_json::Value;
use toolrack_api::{Image, SchemaFormat};

use crate::provider::data_url;
use crate::{AssistantMessage, Message, Model, ProviderKind, Request, ToolCall};

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    messages: Vec<ChatMessage<'a>>,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum ChatMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: UserContent,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        #[serde(skip_serializing_if = "<[Value]>::is_empty")]
        reasoning_details: &'a [Value],
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum UserContent {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    function: Function,
    /// Exactly as the server sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function {
    name: String,
    /// JSON, as text.
    arguments: String,
}

impl<'a> Body<'a> {
    pub fn new(model: &'a Model, request: &Request<'a>) -> Self {
        Self {
            model: &model.name,
            messages: chat_messages(model, request),
            stream: true,
            stream_options: StreamOptions { include_usage: true },
            tools: request.tools.iter().map(|tool| tool.to_json(SchemaFormat::OpenAi)).collect(),
            max_tokens: model.settings.max_tokens,
            reasoning_effort: model.settings.effort(request.thinking),
        }
    }
}

fn chat_messages<'a>(model: &Model, request: &Request<'a>) -> Vec<ChatMessage<'a>> {
    let wants_reasoning = wants_reasoning_content(model, request.messages);
    let mut chat = vec![ChatMessage::System { content: request.system }];
    let mut result_pictures = Vec::new();

    let mut messages = request.messages.iter().peekable();
    while let Some(message) = messages.next() {
        match message {
            Message::User { text } => add_user_text(&mut chat, text),
            Message::Assistant(message) => chat.push(assistant_message(message, model, wants_reasoning)),
            Message::Tool { call_id, text, images, .. } => {
                chat.push(ChatMessage::Tool { tool_call_id: call_id, content: text });
                result_pictures.extend(images.iter().map(picture));
            }
        }

        // A tool's message takes only text, so the pictures follow the last of them.
        let more_results_follow = matches!(messages.peek(), Some(Message::Tool { .. }));
        if !result_pictures.is_empty() && !more_results_follow {
            let mut parts = vec![Part::Text { text: "The pictures in those results:".into() }];
            parts.append(&mut result_pictures);
            chat.push(ChatMessage::User { content: UserContent::Parts(parts) });
        }
    }

    if let Some(image) = request.picture
        && let Some(ChatMessage::User { content }) = chat.last_mut()
        && let UserContent::Text(text) = content
    {
        let text = std::mem::take(text);
        *content = UserContent::Parts(vec![picture(image), Part::Text { text }]);
    }
    chat
}

/// Some chat templates refuse two messages of the user in a row, so those are joined.
fn add_user_text(chat: &mut Vec<ChatMessage>, text: &str) {
    if let Some(ChatMessage::User { content: UserContent::Text(earlier) }) = chat.last_mut() {
        earlier.push_str("\n\n");
        earlier.push_str(text);
    } else {
        chat.push(ChatMessage::User { content: UserContent::Text(text.into()) });
    }
}

/// A server that sends `reasoning_content` may want it on every answer, and one that does not may refuse the field.
fn wants_reasoning_content(model: &Model, messages: &[Message]) -> bool {
    let has_sent_it = messages.iter().any(|message| {
        matches!(message, Message::Assistant(answer) if answer.model == model.name && answer.reasoning.is_string())
    });
    has_sent_it || model.settings.provider == ProviderKind::Deepseek
}

fn assistant_message<'a>(message: &'a AssistantMessage, model: &Model, wants_reasoning: bool) -> ChatMessage<'a> {
    let is_same_model = message.model == model.name;
    let own_reasoning = if is_same_model { message.reasoning.as_str() } else { None };
    ChatMessage::Assistant {
        content: &message.text,
        tool_calls: message.calls.iter().map(|call| past_call(call, is_same_model)).collect(),
        reasoning_content: wants_reasoning.then(|| own_reasoning.unwrap_or_default()),
        reasoning_details: if is_same_model { &message.reasoning_details } else { &[] },
    }
}

fn past_call(call: &ToolCall, is_same_model: bool) -> Call<'_> {
    let function = Function { name: call.name_for_history(), arguments: call.arguments_for_history().to_string() };
    let extra_content = if is_same_model && !call.extra.is_null() { Some(&call.extra) } else { None };
    Call { id: &call.id, kind: "function", function, extra_content }
}

fn picture(image: &Image) -> Part {
    Part::ImageUrl { image_url: ImageUrl { url: data_url(image) } }
}
