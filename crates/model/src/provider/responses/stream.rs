//! Reading a response, streamed or whole.

use serde::Deserialize;
use serde_json::Value;

use super::{ItemFields, ItemKind};
use crate::provider::AnswerReader;
use crate::{Answer, Ending, Listener, Progress, ToolCall, lenient};

/// An event of any kind. It has only some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type", deserialize_with = "lenient::field")]
    kind: String,
    /// `response` if this is the whole response, from a server that does not stream.
    #[serde(deserialize_with = "lenient::field")]
    object: String,
    #[serde(deserialize_with = "lenient::field")]
    delta: String,
    item: Value,
    #[serde(deserialize_with = "lenient::field")]
    response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    #[serde(deserialize_with = "lenient::field")]
    status: String,
    #[serde(deserialize_with = "lenient::field")]
    output: Vec<Value>,
    #[serde(deserialize_with = "lenient::field")]
    incomplete_details: Option<IncompleteDetails>,
    #[serde(deserialize_with = "lenient::field")]
    usage: Usage,
}

#[derive(Deserialize)]
struct IncompleteDetails {
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    #[serde(deserialize_with = "lenient::field")]
    input_tokens: u64,
    #[serde(deserialize_with = "lenient::field")]
    output_tokens: u64,
}

#[derive(Default)]
pub(super) struct Reader {
    /// The items that are done. Only these hold the whole of the encrypted reasoning.
    items: Vec<Value>,
    is_between_items: bool,
    is_finished: bool,
}

impl AnswerReader for Reader {
    fn read(&mut self, json: &Value, answer: &mut Answer, listener: Listener) {
        let event: Event = lenient::from_value(json);
        match event.kind.as_str() {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.add_text(&event.delta, answer, listener);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                listener(Progress::Thinking(&event.delta));
            }
            "response.output_item.done" => {
                self.items.push(event.item);
                self.is_between_items = true;
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.finish(event.response, answer, listener);
            }
            _ if event.object == "response" => self.finish(lenient::from_value(json), answer, listener),
            _ => {}
        }
    }

    fn has_last_event(&self) -> bool {
        self.is_finished
    }
}

impl Reader {
    /// A response may have several messages, such as a remark and then the answer.
    fn add_text(&mut self, text: &str, answer: &mut Answer, listener: Listener) {
        if std::mem::take(&mut self.is_between_items) && !answer.message.text.is_empty() {
            answer.add_text("\n\n", listener);
        }
        answer.add_text(text, listener);
    }

    fn finish(&mut self, response: Response, answer: &mut Answer, listener: Listener) {
        answer.input_tokens = response.usage.input_tokens;
        answer.output_tokens = response.usage.output_tokens;
        answer.ending = ending_of(&response);
        self.is_finished = true;

        let was_streamed = !answer.message.text.is_empty();
        let items = if self.items.len() < response.output.len() { response.output } else { self.items.split_off(0) };
        for item in &items {
            let fields: ItemFields = lenient::from_value(item);
            if fields.kind == ItemKind::FunctionCall {
                let ItemFields { call_id, name, arguments, .. } = fields;
                answer.message.calls.push(ToolCall { id: call_id, name, arguments, extra: Value::Null });
            } else if fields.kind == ItemKind::Message {
                self.is_between_items = true;
                for part in fields.content {
                    if !was_streamed {
                        self.add_text(&format!("{}{}", part.text, part.refusal), answer, listener);
                    }
                    if !part.refusal.is_empty() {
                        answer.ending = Ending::Refused;
                    }
                }
            }
        }
        answer.message.items = items_to_send_back(items);
    }
}

fn ending_of(response: &Response) -> Ending {
    let reason = response.incomplete_details.as_ref().map(|details| details.reason.as_str());
    match (response.status.as_str(), reason) {
        (_, Some("content_filter")) => Ending::Refused,
        (_, Some("max_output_tokens")) => Ending::Truncated,
        ("incomplete" | "failed" | "cancelled", _) => Ending::Aborted,
        _ => Ending::Complete,
    }
}

/// The server has stored nothing, so it takes reasoning back only with its content, and with an item after it.
fn items_to_send_back(items: Vec<Value>) -> Vec<Value> {
    let mut ends_with_reasoning = false;
    for item in &items {
        let fields: ItemFields = lenient::from_value(item);
        ends_with_reasoning = fields.kind == ItemKind::Reasoning;
        if ends_with_reasoning && fields.encrypted_content.is_empty() && fields.content.is_empty() {
            // The other items' ids refer to it, so the answer goes back as plain text and calls.
            return Vec::new();
        }
    }
    if ends_with_reasoning { Vec::new() } else { items }
}
