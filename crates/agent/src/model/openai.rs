//! OpenAI's Chat Completions API, which many other servers speak too.

use serde_json::{Value, json};
use toolrack_api::{Result, SchemaFormat, net};

use super::{Answer, Ending, Model, Reader, Request, Watcher};
use crate::conversation::{Said, ToolCall};
use crate::{Event, Message};

fn assistant(said: &Said, model: &Model) -> Value {
    let call = |call: &ToolCall| {
        let (name, arguments) = call.for_history();
        let mut sent = json!({ "id": call.id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
        if !call.extra.is_null() && said.model == model.name {
            sent["extra_content"] = call.extra.clone();
        }
        sent
    };
    let mut message = json!({ "role": "assistant", "content": said.text });
    if !said.calls.is_empty() {
        message["tool_calls"] = said.calls.iter().map(call).collect();
        if said.reasoning.is_string() && said.model == model.name {
            message["reasoning_content"] = said.reasoning.clone();
        }
    }
    message
}

fn picture(image: &toolrack_api::Image) -> Value {
    json!({ "type": "image_url", "image_url": { "url": format!("data:{};base64,{}", image.mime_type, image.data) } })
}

pub(super) fn request(model: &Model, request: &Request) -> Result<net::Request> {
    let (mut messages, mut pictures) = (vec![json!({ "role": "system", "content": request.system })], Vec::new());
    for (at, message) in request.messages.iter().enumerate() {
        match (message, messages.last_mut()) {
            // Some chat templates refuse two messages of the user in a row.
            (Message::User { text }, Some(last)) if last["role"] == "user" && last["content"].is_string() => {
                last["content"] = format!("{}\n\n{text}", last["content"].as_str().unwrap_or_default()).into();
            }
            (Message::User { text }, _) => messages.push(json!({ "role": "user", "content": text })),
            (Message::Assistant(said), _) => messages.push(assistant(said, model)),
            (Message::Tool { call_id, text, images, .. }, _) => {
                messages.push(json!({ "role": "tool", "tool_call_id": call_id, "content": text }));
                pictures.extend(images.iter().map(picture));
            }
        }
        // A tool's message takes only text, so its pictures follow the last of them.
        if !pictures.is_empty() && !matches!(request.messages.get(at + 1), Some(Message::Tool { .. })) {
            pictures.insert(0, json!({ "type": "text", "text": "The pictures in those results:" }));
            messages.push(json!({ "role": "user", "content": std::mem::take(&mut pictures) }));
        }
    }
    if let Some((image, last)) = request.picture.zip(messages.last_mut()) {
        last["content"] = json!([picture(image), { "type": "text", "text": last["content"] }]);
    }
    let settings = &model.settings;
    let mut body = json!({ "model": model.name, "messages": messages, "stream": true, "stream_options": { "include_usage": true } });
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|tool| tool.to_json(SchemaFormat::OpenAi)).collect();
    }
    let url = model.address()?;
    if let Some(tokens) = settings.max_tokens {
        // OpenAI has renamed it, and most others have not.
        body[if url.host_str() == Some("api.openai.com") { "max_completion_tokens" } else { "max_tokens" }] =
            tokens.get().into();
    }
    if request.thinking.unwrap_or(settings.thinking || settings.reasoning_effort.is_some()) {
        body["reasoning_effort"] = settings.reasoning_effort.as_deref().unwrap_or("medium").into();
    }
    net::Request::new(url).body("application/json", body.to_string()).bearer(settings.key_variable())
}

#[derive(Default)]
pub(super) struct Stream {
    /// The server's index of each call.
    indexes: Vec<Value>,
}

impl Stream {
    fn add_to_call(&mut self, piece: &Value, calls: &mut Vec<ToolCall>) {
        let (id, function) = (piece["id"].as_str().unwrap_or_default(), &piece["function"]);
        let name = function["name"].as_str().unwrap_or_default();
        // Some servers number no call, or number them all 0; a new id or a second whole call then starts one.
        let is_same = |call: &ToolCall| match id {
            "" => name.is_empty() || call.name.is_empty() || !piece["index"].is_null(),
            id => call.id.is_empty() || call.id == id,
        };
        let at = self
            .indexes
            .iter()
            .rposition(|index| *index == piece["index"])
            .filter(|&at| is_same(&calls[at]))
            .unwrap_or_else(|| {
                self.indexes.push(piece["index"].clone());
                calls.push(ToolCall::default());
                calls.len() - 1
            });
        let call = &mut calls[at];
        if call.id.is_empty() {
            call.id = id.into();
        }
        if call.name != name {
            call.name.push_str(name);
        }
        match &function["arguments"] {
            Value::String(text) => call.arguments.push_str(text),
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
        if let Some(extra) = piece.get("extra_content") {
            call.extra = extra.clone();
        }
    }
}

impl Reader for Stream {
    fn take(&mut self, event: &Value, answer: &mut Answer, watcher: Watcher) {
        answer.input_tokens = event["usage"]["prompt_tokens"].as_u64().unwrap_or(answer.input_tokens);
        answer.output_tokens = event["usage"]["completion_tokens"].as_u64().unwrap_or(answer.output_tokens);
        let choice = &event["choices"][0];
        let change = choice.get("delta").unwrap_or(&choice["message"]);
        let text = |key: &str| change[key].as_str().filter(|text| !text.is_empty());
        text("reasoning_content")
            .or(text("reasoning"))
            .into_iter()
            .for_each(|thought| watcher(Event::Thinking(thought)));
        if let Some(thought) = text("reasoning_content") {
            super::append(&mut answer.said.reasoning, thought);
        }
        let parts = change["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
        for said in parts.chain(text("content").or(text("refusal"))) {
            answer.said.text.push_str(said);
            watcher(Event::Text(said));
        }
        for piece in change["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(piece, &mut answer.said.calls);
        }
        answer.ending = match choice["finish_reason"].as_str() {
            None | Some("") => answer.ending,
            Some("length") => Ending::Cut,
            Some("content_filter") => Ending::Refused,
            Some("error" | "abort" | "insufficient_system_resource") => Ending::Aborted,
            Some(_) => Ending::Whole,
        };
    }
}
