//! Reading a message, streamed or whole.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{BlockFields, BlockKind};
use crate::provider::{AnswerReader, append};
use crate::{Answer, Ending, Listener, Progress, ToolCall, lenient};

/// An event of any kind. It has only some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type", deserialize_with = "lenient::field")]
    kind: EventKind,
    /// Which block it is about. It is only compared, so any type will do.
    index: Value,
    content_block: Value,
    #[serde(deserialize_with = "lenient::field")]
    delta: Delta,
    #[serde(deserialize_with = "lenient::present")]
    usage: Option<Usage>,
    #[serde(deserialize_with = "lenient::field")]
    message: MessageStart,
    /// The blocks of a whole message.
    #[serde(deserialize_with = "lenient::field")]
    content: Vec<Value>,
    /// Why a whole message ended.
    #[serde(deserialize_with = "lenient::field")]
    stop_reason: Option<StopReason>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventKind {
    ContentBlockStart,
    ContentBlockDelta,
    MessageStop,
    /// The whole message, from a server that does not stream.
    Message,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageStart {
    #[serde(deserialize_with = "lenient::field")]
    usage: Usage,
}

/// What an event adds to a block or to the message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    #[serde(deserialize_with = "lenient::field")]
    text: Option<String>,
    #[serde(deserialize_with = "lenient::field")]
    thinking: Option<String>,
    #[serde(deserialize_with = "lenient::field")]
    signature: Option<String>,
    #[serde(deserialize_with = "lenient::field")]
    partial_json: String,
    #[serde(deserialize_with = "lenient::field")]
    stop_reason: Option<StopReason>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StopReason {
    MaxTokens,
    ModelContextWindowExceeded,
    Refusal,
    SchemaEnforcementFailed,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    /// Only those that the cache had no part in.
    #[serde(deserialize_with = "lenient::field")]
    input_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::field")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::field")]
    cache_read_input_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::field")]
    output_tokens: Option<u64>,
}

impl Usage {
    /// A count that an event leaves out stays as it was.
    fn update(&mut self, newer: &Self) {
        self.input_tokens = newer.input_tokens.or(self.input_tokens);
        self.cache_creation_input_tokens = newer.cache_creation_input_tokens.or(self.cache_creation_input_tokens);
        self.cache_read_input_tokens = newer.cache_read_input_tokens.or(self.cache_read_input_tokens);
        self.output_tokens = newer.output_tokens.or(self.output_tokens);
    }

    fn all_input_tokens(&self) -> u64 {
        let uncached = self.input_tokens.unwrap_or(0);
        let written_to_cache = self.cache_creation_input_tokens.unwrap_or(0);
        let read_from_cache = self.cache_read_input_tokens.unwrap_or(0);
        uncached.saturating_add(written_to_cache).saturating_add(read_from_cache)
    }
}

/// A block that is still arriving.
struct OpenBlock {
    index: Value,
    /// As the server began it, with its deltas added.
    json: Map<String, Value>,
    /// For a call, the text of its arguments so far.
    arguments: String,
}

impl OpenBlock {
    fn append(&mut self, field: &str, more: Option<&str>) {
        if let Some(more) = more {
            append(self.json.entry(field).or_insert(Value::Null), more);
        }
    }
}

/// A block as it is stored in a message's `reasoning`.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum StoredBlock {
    Text {
        text: String,
    },
    /// The placeholder of a call.
    ToolUse,
    /// Exactly as it came, redacted or not.
    #[serde(untagged)]
    Thinking(Value),
}

#[derive(Default)]
pub(super) struct Reader {
    blocks: Vec<OpenBlock>,
    usage: Usage,
    stop_reason: Option<StopReason>,
    is_finished: bool,
}

impl AnswerReader for Reader {
    fn read(&mut self, event: &Value, answer: &mut Answer, listener: Listener) {
        let event: Event = lenient::from_value(event);

        self.usage.update(event.usage.as_ref().unwrap_or(&event.message.usage));
        answer.input_tokens = self.usage.all_input_tokens();
        answer.output_tokens = self.usage.output_tokens.unwrap_or(0);
        if let Some(reason) = event.delta.stop_reason.or(event.stop_reason) {
            self.stop_reason = Some(reason);
        }

        match event.kind {
            EventKind::ContentBlockStart => self.start_block(event.index, event.content_block, answer, listener),
            EventKind::ContentBlockDelta => self.add_to_block(&event.index, &event.delta, answer, listener),
            EventKind::MessageStop => self.finish(answer),
            EventKind::Message => {
                for block in event.content {
                    self.start_block(Value::Null, block, answer, listener);
                }
                self.finish(answer);
            }
            EventKind::Other => {}
        }
    }

    fn has_last_event(&self) -> bool {
        self.is_finished
    }
}

impl Reader {
    fn start_block(&mut self, index: Value, block: Value, answer: &mut Answer, listener: Listener) {
        let fields: BlockFields = lenient::from_value(&block);
        let Value::Object(json) = block else { return };
        show(fields.thinking.as_deref(), fields.text.as_deref(), answer, listener);
        self.blocks.push(OpenBlock { index, json, arguments: String::new() });
    }

    fn add_to_block(&mut self, index: &Value, delta: &Delta, answer: &mut Answer, listener: Listener) {
        let Some(block) = self.blocks.iter_mut().rfind(|block| block.index == *index) else { return };
        show(delta.thinking.as_deref(), delta.text.as_deref(), answer, listener);

        block.arguments.push_str(&delta.partial_json);
        block.append("text", delta.text.as_deref());
        block.append("thinking", delta.thinking.as_deref());
        block.append("signature", delta.signature.as_deref());
    }

    /// Turns the blocks into the answer's calls and reasoning. Its text is there already.
    fn finish(&mut self, answer: &mut Answer) {
        let mut stored = Vec::new();
        for OpenBlock { json, mut arguments, .. } in std::mem::take(&mut self.blocks) {
            let block = Value::Object(json);
            let fields: BlockFields = lenient::from_value(&block);
            match fields.kind {
                BlockKind::ToolUse => {
                    if arguments.is_empty() {
                        arguments = fields.input.to_string();
                    }
                    let call = ToolCall { id: fields.id, name: fields.name, arguments, extra: Value::Null };
                    answer.message.calls.push(call);
                    stored.push(StoredBlock::ToolUse);
                }
                BlockKind::Text => stored.push(StoredBlock::Text { text: fields.text.unwrap_or_default() }),
                // The server takes thinking back only with its signature.
                BlockKind::Thinking if fields.signature.is_empty() => {}
                BlockKind::Thinking | BlockKind::RedactedThinking => stored.push(StoredBlock::Thinking(block)),
                BlockKind::Other => {}
            }
        }
        if stored.iter().any(|block| matches!(block, StoredBlock::Thinking(_))) {
            answer.message.reasoning = serde_json::to_value(stored).unwrap_or_default();
        }

        answer.ending = match self.stop_reason {
            Some(StopReason::MaxTokens | StopReason::ModelContextWindowExceeded) => Ending::Truncated,
            Some(StopReason::Refusal) => Ending::Refused,
            Some(StopReason::SchemaEnforcementFailed) => Ending::Aborted,
            Some(StopReason::Other) | None => Ending::Complete,
        };
        self.is_finished = true;
    }
}

/// Passes the next pieces of a block on to the listener, and adds the text to the answer.
fn show(thinking: Option<&str>, text: Option<&str>, answer: &mut Answer, listener: Listener) {
    if let Some(thinking) = thinking
        && !thinking.is_empty()
    {
        listener(Progress::Thinking(thinking));
    }
    if let Some(text) = text
        && !text.is_empty()
    {
        answer.add_text(text, listener);
    }
}
