//! Reading a chat completion, streamed or whole.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::provider::{AnswerReader, append};
use crate::{Answer, Ending, Listener, Progress, ToolCall, lenient};

/// One event, or the whole completion.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    #[serde(deserialize_with = "lenient::list")]
    choices: Vec<Choice>,
    #[serde(deserialize_with = "lenient::field")]
    usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    #[serde(deserialize_with = "lenient::field")]
    prompt_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::field")]
    completion_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    #[serde(deserialize_with = "lenient::present")]
    delta: Option<Delta>,
    /// In place of `delta`, from a server that does not stream.
    #[serde(deserialize_with = "lenient::field")]
    message: Delta,
    #[serde(deserialize_with = "lenient::field")]
    finish_reason: String,
}

/// What a chunk adds to the answer.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    #[serde(deserialize_with = "lenient::field")]
    content: Option<Content>,
    #[serde(deserialize_with = "lenient::field")]
    refusal: String,
    /// Reasoning that the server wants back.
    #[serde(deserialize_with = "lenient::field")]
    reasoning_content: String,
    /// Reasoning that is only shown.
    #[serde(deserialize_with = "lenient::field")]
    reasoning: String,
    /// A router's pieces of reasoning, which it wants back.
    #[serde(deserialize_with = "lenient::list")]
    reasoning_details: Vec<Map<String, Value>>,
    #[serde(deserialize_with = "lenient::list")]
    tool_calls: Vec<CallDelta>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(#[serde(deserialize_with = "lenient::list")] Vec<Part>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(deserialize_with = "lenient::field")]
    text: Option<String>,
}

/// A piece of a tool call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CallDelta {
    /// Which call it belongs to. It is only compared, so any type will do.
    index: Value,
    #[serde(deserialize_with = "lenient::field")]
    id: String,
    #[serde(deserialize_with = "lenient::field")]
    function: FunctionDelta,
    /// To be sent back exactly as it is. Null counts as absent, so that it does not erase an earlier piece's.
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionDelta {
    #[serde(deserialize_with = "lenient::field")]
    name: String,
    arguments: Option<Arguments>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Arguments {
    /// The next piece of their JSON text.
    Piece(String),
    /// Some servers send them already parsed.
    Whole(Value),
}

#[derive(Default)]
pub(super) struct Reader {
    /// The server's index of each of the answer's calls.
    call_indexes: Vec<Value>,
    is_refused: bool,
}

impl AnswerReader for Reader {
    fn read(&mut self, event: &Value, answer: &mut Answer, listener: Listener) {
        let chunk: Chunk = lenient::from_value(event);
        if let Some(tokens) = chunk.usage.prompt_tokens {
            answer.input_tokens = tokens;
        }
        if let Some(tokens) = chunk.usage.completion_tokens {
            answer.output_tokens = tokens;
        }

        let Some(choice) = chunk.choices.into_iter().next() else { return };
        let delta = choice.delta.unwrap_or(choice.message);
        add_reasoning(&delta, answer, listener);
        add_text(&delta, answer, listener);
        for piece in delta.reasoning_details {
            add_detail(piece, &mut answer.message.reasoning_details);
        }
        for piece in delta.tool_calls {
            self.add_call_piece(piece, &mut answer.message.calls);
        }

        self.is_refused |= !delta.refusal.is_empty();
        if !choice.finish_reason.is_empty() {
            answer.ending = ending_of(&choice.finish_reason);
            self.is_refused |= answer.ending == Ending::Refused;
        }
        // No later finish reason takes a refusal back.
        if self.is_refused {
            answer.ending = Ending::Refused;
        }
    }

    /// The usage comes after the finish reason, so only `[DONE]` ends the stream.
    fn has_last_event(&self) -> bool {
        false
    }
}

fn ending_of(finish_reason: &str) -> Ending {
    // Gemini adds the cause, as in "content_filter: RECITATION".
    let reason = finish_reason.split(':').next().unwrap_or_default();
    match reason.to_lowercase().as_str() {
        "length" | "model_length" => Ending::Truncated,
        "content_filter" | "refusal" | "safety" | "sensitive" | "prohibited_content" => Ending::Refused,
        "error" | "abort" | "insufficient_system_resource" | "function_call_filter" => Ending::Aborted,
        _ => Ending::Complete,
    }
}

/// Text and summaries come in pieces, with the signature in the last. The router wants each block back whole.
fn add_detail(piece: Map<String, Value>, details: &mut Vec<Value>) {
    let growing_field = match piece.get("type").and_then(Value::as_str) {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => "",
    };
    if !growing_field.is_empty()
        && let Some(Value::Object(last)) = details.last_mut()
        && last.get("type") == piece.get("type")
        && last.get("index") == piece.get("index")
        && last.get("signature").and_then(Value::as_str).is_none_or(str::is_empty)
    {
        for (name, value) in piece {
            if name == growing_field {
                append(last.entry(name).or_insert(Value::Null), value.as_str().unwrap_or_default());
            } else if !value.is_null() {
                last.insert(name, value);
            }
        }
    } else if !piece.is_empty() {
        details.push(Value::Object(piece));
    }
}

fn add_reasoning(delta: &Delta, answer: &mut Answer, listener: Listener) {
    if !delta.reasoning_content.is_empty() {
        listener(Progress::Thinking(&delta.reasoning_content));
        append(&mut answer.message.reasoning, &delta.reasoning_content);
    } else if !delta.reasoning.is_empty() {
        listener(Progress::Thinking(&delta.reasoning));
    }
}

fn add_text(delta: &Delta, answer: &mut Answer, listener: Listener) {
    match &delta.content {
        Some(Content::Text(text)) if !text.is_empty() => {
            answer.add_text(text, listener);
            return;
        }
        Some(Content::Parts(parts)) => {
            for text in parts.iter().filter_map(|part| part.text.as_deref()) {
                answer.add_text(text, listener);
            }
        }
        _ => {}
    }
    if !delta.refusal.is_empty() {
        answer.add_text(&delta.refusal, listener);
    }
}

impl Reader {
    fn add_call_piece(&mut self, piece: CallDelta, calls: &mut Vec<ToolCall>) {
        if let Some(position) = self.call_indexes.iter().rposition(|index| *index == piece.index)
            && let Some(call) = calls.get_mut(position)
            && piece.continues(call)
        {
            piece.add_to(call);
            return;
        }

        self.call_indexes.push(piece.index.clone());
        let mut call = ToolCall::default();
        piece.add_to(&mut call);
        calls.push(call);
    }
}

impl CallDelta {
    /// Whether it belongs to `call`, which has the same index.
    ///
    /// Some servers number no call, or number them all 0. A new id or a second whole call then starts another.
    fn continues(&self, call: &ToolCall) -> bool {
        if !self.id.is_empty() {
            return call.id.is_empty() || call.id == self.id;
        }
        !self.index.is_null() || self.function.name.is_empty() || call.name.is_empty()
    }

    fn add_to(self, call: &mut ToolCall) {
        if call.id.is_empty() {
            call.id = self.id;
        }
        // The name comes in pieces, or whole in every piece.
        if call.name != self.function.name {
            call.name.push_str(&self.function.name);
        }
        match self.function.arguments {
            Some(Arguments::Piece(text)) => call.arguments.push_str(&text),
            Some(Arguments::Whole(arguments)) => call.arguments = arguments.to_string(),
            None => {}
        }
        if let Some(extra) = self.extra_content {
            call.extra = extra;
        }
    }
}
