//! The body of a request for a response.

use std::num::NonZeroU32;

use serde::Serialize;
use serde_json::Value;
use toolrack_api::{Definition, Image, portable};

use super::{ItemFields, ItemKind};
use crate::provider::data_url;
use crate::{AssistantMessage, Message, Model, Request, ToolCall, lenient};

/// The names of the models that do not reason start like this. They refuse to be asked for their reasoning.
const PLAIN_MODELS: [&str; 2] = ["gpt-3", "gpt-4"];

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    instructions: &'a str,
    input: Vec<Item<'a>>,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    include: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning<'a>>,
}

#[derive(Serialize)]
struct Reasoning<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Value,
    /// This API is strict unless it is told otherwise, and then the model must fill in every optional argument.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        call_id: String,
        name: String,
        /// JSON, as text.
        arguments: String,
    },
    FunctionCallOutput {
        call_id: String,
        output: Content<'a>,
    },
    /// An item of an earlier answer, exactly as it was stored.
    #[serde(untagged)]
    Verbatim(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String, detail: &'static str },
}

impl<'a> Body<'a> {
    pub fn new(model: &'a Model, request: &Request<'a>) -> Self {
        let is_plain = PLAIN_MODELS.iter().any(|start| model.name.starts_with(start));
        Self {
            model: &model.name,
            instructions: request.system,
            input: input(model, request),
            stream: true,
            store: false,
            include: if is_plain { Vec::new() } else { vec!["reasoning.encrypted_content"] },
            tools: request.tools.iter().map(function).collect(),
            max_output_tokens: model.settings.max_tokens,
            reasoning: model.settings.effort(request.thinking).map(|effort| Reasoning { effort }),
        }
    }
}

fn function(tool: &Definition) -> Function<'_> {
    Function { name: tool.name(), description: tool.description(), parameters: tool.input_schema(), strict: false }
}

fn input<'a>(model: &Model, request: &Request<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User { text } => {
                let is_last = position + 1 == request.messages.len();
                let picture = request.picture.filter(|_| is_last);
                items.push(Item::Message { role: "user", content: content(text, picture) });
            }
            Message::Assistant(answer) => items.extend(answer_items(answer, model)),
            Message::Tool { call_id, text, images, .. } => {
                items.push(Item::FunctionCallOutput { call_id: portable(call_id), output: content(text, images) });
            }
        }
    }
    items
}

fn content<'a>(text: &'a str, pictures: impl IntoIterator<Item = &'a Image>) -> Content<'a> {
    let mut parts = vec![Part::InputText { text }];
    for picture in pictures {
        parts.push(Part::InputImage { image_url: data_url(picture), detail: "auto" });
    }
    if parts.len() == 1 { Content::Text(text) } else { Content::Parts(parts) }
}

fn answer_items<'a>(answer: &'a AssistantMessage, model: &Model) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    if answer.items.is_empty() || answer.model != model.name {
        if !answer.text.is_empty() {
            items.push(Item::Message { role: "assistant", content: Content::Text(&answer.text) });
        }
        items.extend(answer.calls.iter().map(|call| past_call(call, None)));
        return items;
    }

    let mut calls = answer.calls.iter();
    for item in &answer.items {
        let fields: ItemFields = lenient::from_value(item);
        if fields.kind != ItemKind::FunctionCall {
            items.push(Item::Verbatim(item));
        } else if let Some(call) = calls.next() {
            items.push(past_call(call, fields.id));
        }
    }
    items
}

fn past_call<'a>(call: &ToolCall, id: Option<String>) -> Item<'a> {
    let arguments = call.arguments_for_history().to_string();
    Item::FunctionCall { id, call_id: portable(&call.id), name: call.name_for_history(), arguments }
}
