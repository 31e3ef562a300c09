//! The messages of a conversation, in a form that fits every provider.
//!
//! Task records store them, so a field may be added but never renamed or removed.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolrack_api::{Image, portable};

/// One step of a conversation.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    /// What the model is asked or told.
    User {
        /// The words.
        text: String,
    },
    /// What the model answered.
    Assistant(AssistantMessage),
    /// The result of one of the model's calls.
    Tool {
        /// The [`ToolCall::id`] that it answers.
        call_id: String,
        /// The result, or the error.
        text: String,
        /// The pictures in the result.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        /// Whether the call failed.
        is_error: bool,
    },
}

impl Message {
    /// Whether it is the result of the call with this id.
    pub fn is_result_of(&self, id: &str) -> bool {
        matches!(self, Self::Tool { call_id, .. } if call_id == id)
    }
}

/// One answer of a model.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct AssistantMessage {
    /// The words.
    pub text: String,
    /// The tools that it wants called.
    pub calls: Vec<ToolCall>,
    /// Its reasoning as the provider wants it back, which only the same `model` can take.
    pub reasoning: Value,
    /// The name of the model that wrote it.
    pub model: String,
    /// Its reasoning as a router wants it back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Value>,
    /// The whole answer as the Responses API wants it back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Value>,
    /// For reasoning that is bound to what came before it, a hash of that.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub came_after: String,
}

impl AssistantMessage {
    /// Leaves only its words and calls. Gives whether there was more.
    pub fn drop_reasoning(&mut self) -> bool {
        let had_any = !self.reasoning.is_null() || !self.reasoning_details.is_empty() || !self.items.is_empty();
        self.reasoning = Value::Null;
        self.reasoning_details.clear();
        self.items.clear();
        had_any
    }
}

/// A model's request to call a tool.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct ToolCall {
    /// What its result refers to.
    pub id: String,
    /// The tool.
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    /// What the provider wants back with the call, such as Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub extra: Value,
}

impl ToolCall {
    /// The arguments as JSON. Blank ones are an empty object.
    pub fn parsed_arguments(&self) -> serde_json::Result<Value> {
        match self.arguments.trim() {
            "" => Ok(Value::Object(Map::new())),
            text => serde_json::from_str(text),
        }
    }

    /// Servers refuse a history that repeats a model's own malformed call, so the name is sent back in a valid form.
    pub(crate) fn name_for_history(&self) -> String {
        let name = portable(&self.name);
        if name.is_empty() { "unnamed".into() } else { name }
    }

    /// Always an object, for the same reason.
    pub(crate) fn arguments_for_history(&self) -> Value {
        match self.parsed_arguments() {
            Ok(arguments) if arguments.is_object() => arguments,
            _ => Value::Object(Map::new()),
        }
    }
}
