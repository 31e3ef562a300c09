//! The `Accessibility` domain.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::Output;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetFullAxTree<'a> {
    /// By default, the session's own frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_id: Option<&'a str>,
}
command!(GetFullAxTree<'_>, "Accessibility.getFullAXTree", AxTree);

#[derive(Deserialize)]
pub(crate) struct AxTree {
    /// The root comes first.
    pub nodes: Vec<AxNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AxNode {
    pub node_id: String,
    pub ignored: bool,
    pub child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    pub backend_node_id: i64,
    role: AxValue,
    name: AxValue,
    value: AxValue,
    properties: Vec<AxProperty>,
}

#[derive(Deserialize)]
struct AxProperty {
    name: String,
    value: AxValue,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AxValue {
    /// A string, a number or a boolean, depending on what it is the value of.
    value: Value,
}

impl AxNode {
    pub fn role(&self) -> &str {
        if self.ignored {
            return "none";
        }
        self.role.value.as_str().unwrap_or("none")
    }

    pub fn name(&self) -> &str {
        self.name.value.as_str().unwrap_or_default()
    }

    /// What a field holds, or where a slider stands. Empty if it has no value.
    pub fn value(&self) -> String {
        match &self.value.value {
            Value::Null => String::new(),
            value => value.text(),
        }
    }

    /// How far a bar is filled, such as `70 of 100`.
    pub fn progress(&self) -> String {
        match self.property("valuemax") {
            Some(most) if !self.value().is_empty() => format!("{} of {}", self.value(), most.text()),
            _ => self.value(),
        }
    }

    /// The word for a state such as `checked`, if it is on. If it is on in part, that is `mixed`.
    pub fn state(&self, name: &'static str) -> Option<&'static str> {
        match self.property(name)? {
            Value::Bool(true) => Some(name),
            Value::String(word) if word == "true" => Some(name),
            Value::String(word) if word == "mixed" => Some("mixed"),
            _ => None,
        }
    }

    /// Whether it can be focused and typed into, whatever its role.
    pub fn is_editor(&self) -> bool {
        let is_editable = matches!(self.property("editable"), Some(Value::String(_)));
        let is_focusable = matches!(self.property("focusable"), Some(Value::Bool(true)));
        !self.ignored && is_editable && is_focusable
    }

    fn property(&self, name: &str) -> Option<&Value> {
        let property = self.properties.iter().find(|property| property.name == name)?;
        Some(&property.value.value)
    }
}
