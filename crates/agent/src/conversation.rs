//! The messages of a conversation, in a form that fits every provider. Records store them, so the form only grows.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::Image;

/// A model's request to call a tool.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    /// What the provider wants back with the call, such as Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub extra: Value,
}

impl ToolCall {
    pub(crate) fn parsed(&self) -> serde_json::Result<Value> {
        serde_json::from_str(Some(self.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}"))
    }

    /// Servers refuse a history that repeats a model's own malformed call, so that is sent back mended.
    pub(crate) fn for_history(&self) -> (String, Value) {
        let name = Some(toolrack_api::portable(&self.name)).filter(|name| !name.is_empty()).unwrap_or("unnamed".into());
        (name, self.parsed().ok().filter(Value::is_object).unwrap_or(serde_json::json!({})))
    }
}

/// One answer of a model.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Said {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Its reasoning as the provider wants it back, which only the same `model` can take.
    pub reasoning: Value,
    pub model: String,
}

/// One step of a conversation.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Message {
    User {
        text: String,
    },
    Assistant(Said),
    Tool {
        call_id: String,
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        is_error: bool,
    },
}

/// Every provider wants a result for each call, also for one that was cut off.
pub(crate) fn answer_open_calls(messages: &mut Vec<Message>) {
    let Some(last) = messages.iter().rposition(|message| !matches!(message, Message::Tool { .. })) else { return };
    let Message::Assistant(said) = messages[last].clone() else { return };
    for call in said.calls {
        if !messages[last..]
            .iter()
            .any(|message| matches!(message, Message::Tool { call_id, .. } if *call_id == call.id))
        {
            let text = "cancelled: the run was stopped, and this call may or may not have had its effect".into();
            messages.push(Message::Tool { call_id: call.id, text, images: Vec::new(), is_error: true });
        }
    }
}
