//! Anthropic's Messages API.

use serde_json::{Value, json};
use toolrack_api::{Result, SchemaFormat, net, portable};

use super::{Answer, Ending, Model, Reader, Request, Watcher, append};
use crate::conversation::{Said, ToolCall};
use crate::{Event, Message};

const VERSION: &str = "2023-06-01";
const DEFAULT_MAX_TOKENS: u32 = 16_384;

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// `reasoning` is the answer's blocks in their order, which must be kept if it has thought; a call is only a mark there.
fn assistant(said: &Said, model: &Model) -> Vec<Value> {
    let mut calls = said.calls.iter().map(|call| {
        let (name, input) = call.for_history();
        json!({ "type": "tool_use", "id": portable(&call.id), "name": name, "input": input })
    });
    let blocks: Vec<Value> = match said.reasoning.as_array().filter(|_| said.model == model.name) {
        Some(blocks) => blocks
            .iter()
            .filter_map(|block| if block["type"] == "tool_use" { calls.next() } else { Some(block.clone()) })
            .collect(),
        None => [text_block(&said.text)].into_iter().chain(calls).collect(),
    };
    blocks.into_iter().filter(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty())).collect()
}

fn picture(image: &toolrack_api::Image) -> Value {
    json!({ "type": "image", "source": { "type": "base64", "media_type": image.mime_type, "data": image.data } })
}

pub(super) fn request(model: &Model, request: &Request) -> Result<net::Request> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in request.messages {
        let (role, blocks) = match message {
            Message::User { text } => ("user", vec![text_block(text)]),
            Message::Assistant(said) => ("assistant", assistant(said, model)),
            Message::Tool { call_id, text, images, is_error } => {
                let content: Vec<Value> = [text_block(text)].into_iter().chain(images.iter().map(picture)).collect();
                (
                    "user",
                    vec![
                        json!({ "type": "tool_result", "tool_use_id": portable(call_id), "content": content, "is_error": is_error }),
                    ],
                )
            }
        };
        match turns.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    if let Some((image, (_, content))) = request.picture.zip(turns.last_mut()) {
        content.insert(0, picture(image));
    }
    // One mark caches the tools and the system prompt. Those on the last two turns of the user cache the conversation,
    // however many blocks lie between them.
    let mut system = text_block(request.system);
    let ends = turns
        .iter_mut()
        .rev()
        .filter(|(role, _)| *role == "user")
        .take(2)
        .filter_map(|(_, content)| content.last_mut());
    ends.chain([&mut system]).for_each(|block| block["cache_control"] = json!({ "type": "ephemeral" }));

    let (settings, messages) =
        (&model.settings, turns.iter().map(|(role, content)| json!({ "role": role, "content": content })));
    let budget = settings.thinking_budget.map(|tokens| tokens.get());
    let max_tokens =
        settings.max_tokens.map_or(DEFAULT_MAX_TOKENS.saturating_add(budget.unwrap_or(0)), |tokens| tokens.get());
    let mut body = json!({ "model": model.name, "max_tokens": max_tokens, "system": [system], "messages": messages.collect::<Value>(), "stream": true });
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|tool| tool.to_json(SchemaFormat::Anthropic)).collect();
    }
    if request.thinking.unwrap_or(settings.thinking || budget.is_some()) {
        body["thinking"] = budget
            .map_or(json!({ "type": "adaptive" }), |tokens| json!({ "type": "enabled", "budget_tokens": tokens }));
    }
    let url = model.address()?;
    let request =
        net::Request::new(url).body("application/json", body.to_string()).header("anthropic-version", VERSION)?;
    match settings.key_variable() {
        Some(variable) => request.secret("x-api-key", &toolrack_api::util::variables::secret(variable)?),
        None => Ok(request),
    }
}

#[derive(Default)]
pub(super) struct Stream {
    /// Each with its index, and for a call the JSON so far.
    blocks: Vec<(Value, Value, String)>,
    /// Uncached, written to the cache, and read from it.
    input_tokens: [u64; 3],
    stop_reason: String,
}

impl Stream {
    fn count(&mut self, usage: &Value, answer: &mut Answer) {
        for (count, key) in
            self.input_tokens.iter_mut().zip(["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"])
        {
            *count = usage[key].as_u64().unwrap_or(*count);
        }
        answer.input_tokens = self.input_tokens.into_iter().fold(0, u64::saturating_add);
        answer.output_tokens = usage["output_tokens"].as_u64().unwrap_or(answer.output_tokens);
    }

    fn show(part: &Value, answer: &mut Answer, watcher: Watcher) {
        part["thinking"]
            .as_str()
            .filter(|text| !text.is_empty())
            .into_iter()
            .for_each(|thought| watcher(Event::Thinking(thought)));
        if let Some(text) = part["text"].as_str().filter(|text| !text.is_empty()) {
            answer.said.text.push_str(text);
            watcher(Event::Text(text));
        }
    }

    fn start(&mut self, index: Value, block: &Value, answer: &mut Answer, watcher: Watcher) {
        Self::show(block, answer, watcher);
        self.blocks.extend(block.is_object().then(|| (index, block.clone(), String::new())));
    }

    fn finish(&mut self, answer: &mut Answer) {
        let mut kept = Vec::new();
        for (_, block, json) in std::mem::take(&mut self.blocks) {
            let field = |key: &str| block[key].as_str().unwrap_or_default().to_owned();
            match &*field("type") {
                "tool_use" => {
                    let arguments = if json.is_empty() { block["input"].to_string() } else { json };
                    answer.said.calls.push(ToolCall {
                        id: field("id"),
                        name: field("name"),
                        arguments,
                        extra: Value::Null,
                    });
                    kept.push(json!({ "type": "tool_use" }));
                }
                "text" => kept.push(text_block(&field("text"))),
                "thinking" if field("signature").is_empty() => {}
                "thinking" | "redacted_thinking" => kept.push(block),
                _ => {}
            }
        }
        if kept.iter().any(|block| block["type"] == "thinking" || block["type"] == "redacted_thinking") {
            answer.said.reasoning = kept.into();
        }
        answer.ending = match &*self.stop_reason {
            "max_tokens" | "model_context_window_exceeded" => Ending::Cut,
            "refusal" => Ending::Refused,
            _ => Ending::Whole,
        };
    }
}

impl Reader for Stream {
    fn take(&mut self, event: &Value, answer: &mut Answer, watcher: Watcher) {
        let delta = &event["delta"];
        self.count(event.get("usage").unwrap_or(&event["message"]["usage"]), answer);
        if let Some(reason) = delta["stop_reason"].as_str().or(event["stop_reason"].as_str()) {
            self.stop_reason = reason.into();
        }
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => self.start(event["index"].clone(), &event["content_block"], answer, watcher),
            "content_block_delta" => {
                let Some((_, block, json)) = self.blocks.iter_mut().rfind(|(index, ..)| *index == event["index"])
                else {
                    return;
                };
                Self::show(delta, answer, watcher);
                json.push_str(delta["partial_json"].as_str().unwrap_or_default());
                for key in ["text", "thinking", "signature"] {
                    delta[key].as_str().into_iter().for_each(|more| append(&mut block[key], more));
                }
            }
            "message_stop" => self.finish(answer),
            // From a server that does not stream.
            "message" => {
                event["content"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .for_each(|block| self.start(Value::Null, block, answer, watcher));
                self.finish(answer);
            }
            _ => {}
        }
    }
}
