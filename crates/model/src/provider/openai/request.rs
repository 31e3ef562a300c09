//! The body of a request for a chat completion.

use std::num::NonZeroU32;

use serde::Serialize;
use serde_json::Value;
use toolrack_api::net::Url;
use toolrack_api::{Image, SchemaFormat};

use crate::{AssistantMessage, Message, Model, Request, ToolCall};

const DEFAULT_REASONING_EFFORT: &str = "medium";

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
    max_completion_tokens: Option<NonZeroU32>,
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
    pub fn new(model: &'a Model, request: &Request<'a>, url: &Url) -> Self {
        let settings = &model.settings;
        let mut body = Self {
            model: &model.name,
            messages: chat_messages(model, request),
            stream: true,
            stream_options: StreamOptions { include_usage: true },
            tools: request.tools.iter().map(|tool| tool.to_json(SchemaFormat::OpenAi)).collect(),
            max_tokens: None,
            max_completion_tokens: None,
            reasoning_effort: None,
        };

        // OpenAI has renamed it, and most others have not.
        if url.host_str() == Some("api.openai.com") {
            body.max_completion_tokens = settings.max_tokens;
        } else {
            body.max_tokens = settings.max_tokens;
        }

        let thinks_by_default = settings.thinking || settings.reasoning_effort.is_some();
        if request.thinking.unwrap_or(thinks_by_default) {
            body.reasoning_effort = Some(settings.reasoning_effort.as_deref().unwrap_or(DEFAULT_REASONING_EFFORT));
        }
        body
    }
}

fn chat_messages<'a>(model: &Model, request: &Request<'a>) -> Vec<ChatMessage<'a>> {
    let mut chat = vec![ChatMessage::System { content: request.system }];
    let mut result_pictures = Vec::new();

    let mut messages = request.messages.iter().peekable();
    while let Some(message) = messages.next() {
        match message {
            Message::User { text } => add_user_text(&mut chat, text),
            Message::Assistant(message) => chat.push(assistant_message(message, model)),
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

fn assistant_message<'a>(message: &'a AssistantMessage, model: &Model) -> ChatMessage<'a> {
    let is_same_model = message.model == model.name;
    let tool_calls: Vec<Call> = message.calls.iter().map(|call| past_call(call, is_same_model)).collect();
    let reasoning_content = if is_same_model && !tool_calls.is_empty() { message.reasoning.as_str() } else { None };
    ChatMessage::Assistant { content: &message.text, tool_calls, reasoning_content }
}

fn past_call(call: &ToolCall, is_same_model: bool) -> Call<'_> {
    let function = Function { name: call.name_for_history(), arguments: call.arguments_for_history().to_string() };
    let extra_content = if is_same_model && !call.extra.is_null() { Some(&call.extra) } else { None };
    Call { id: &call.id, kind: "function", function, extra_content }
}

fn picture(image: &Image) -> Part {
    let url = format!("data:{};base64,{}", image.mime_type, image.data);
    Part::ImageUrl { image_url: ImageUrl { url } }
}
