//! The parts of a server's results that the bridge reads.
//!
//! `rmcp`'s own types refuse a whole result for one odd member. Here a member that is missing, or has another type than
//! the protocol says, counts as absent.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Reads `json` as one of this module's types. Anything but an object has no members.
pub(crate) fn parse<T: DeserializeOwned + Default>(json: Value) -> T {
    if !json.is_object() {
        return T::default();
    }
    serde_json::from_value(json).unwrap_or_default()
}

fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(member: D) -> Result<T, D::Error> {
    let json = Value::deserialize(member)?;
    Ok(serde_json::from_value(json).unwrap_or_default())
}

fn list_of<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(member: D) -> Result<Vec<T>, D::Error> {
    let items: Vec<Value> = or_default(member)?;
    Ok(items.into_iter().map(parse).collect())
}

/// One of the lists that a server gives in pages.
#[derive(Clone, Copy)]
pub(crate) struct ListKind {
    pub method: &'static str,
    /// The member of a page that holds the items.
    pub key: &'static str,
}

pub(crate) const TOOLS: ListKind = ListKind { method: "tools/list", key: "tools" };
pub(crate) const PROMPTS: ListKind = ListKind { method: "prompts/list", key: "prompts" };
pub(crate) const RESOURCES: ListKind = ListKind { method: "resources/list", key: "resources" };
pub(crate) const RESOURCE_TEMPLATES: ListKind =
    ListKind { method: "resources/templates/list", key: "resourceTemplates" };

/// One page of a list.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Page {
    #[serde(deserialize_with = "or_default")]
    pub next_cursor: Option<String>,
    #[serde(flatten)]
    members: serde_json::Map<String, Value>,
}

impl Page {
    pub fn take_items(&mut self, kind: ListKind) -> Vec<Value> {
        match self.members.remove(kind.key) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        }
    }
}

/// An item of [`TOOLS`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ListedTool {
    #[serde(deserialize_with = "or_default")]
    pub name: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub title: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub description: Option<String>,
    pub input_schema: Value,
}

/// An item of [`PROMPTS`], [`RESOURCES`] or [`RESOURCE_TEMPLATES`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ListedItem {
    #[serde(deserialize_with = "or_default")]
    pub name: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub uri: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub uri_template: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    #[serde(deserialize_with = "list_of")]
    pub arguments: Vec<PromptArgument>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PromptArgument {
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub required: bool,
}

/// The result of `tools/call`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CallToolResult {
    #[serde(deserialize_with = "or_default")]
    pub content: Vec<Value>,
    pub structured_content: Option<Value>,
    #[serde(deserialize_with = "or_default")]
    pub is_error: bool,
}

/// The result of `resources/read`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ReadResourceResult {
    #[serde(deserialize_with = "or_default")]
    pub contents: Vec<Value>,
}

/// The result of `prompts/get`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct GetPromptResult {
    #[serde(deserialize_with = "or_default")]
    pub description: Option<String>,
    #[serde(deserialize_with = "list_of")]
    pub messages: Vec<PromptMessage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PromptMessage {
    #[serde(deserialize_with = "or_default")]
    pub role: Option<String>,
    pub content: Value,
}

/// A content block of any type, or the contents of a resource. The results keep these as JSON, so that one of an
/// unknown type can be shown as it came.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContentBlock {
    #[serde(deserialize_with = "or_default")]
    pub text: Option<String>,
    /// A picture or a sound, in base64.
    #[serde(deserialize_with = "or_default")]
    pub data: Option<String>,
    /// A binary resource, in base64.
    #[serde(deserialize_with = "or_default")]
    pub blob: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub mime_type: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub uri: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub name: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub description: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_odd_member_costs_only_itself() {
        let item: ListedItem = parse(json!({ "name": "a", "description": 7, "arguments": [null, { "name": "b" }] }));

        assert_eq!(item.name.as_deref(), Some("a"));
        assert_eq!(item.description, "");
        let names: Vec<&str> = item.arguments.iter().map(|argument| argument.name.as_str()).collect();
        assert_eq!(names, ["", "b"]);
    }
}

/// A result that asks for answers in place of giving one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct InputRequired {
    pub input_requests: std::collections::BTreeMap<String, InputRequest>,
    pub request_state: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct InputRequest {
    pub method: String,
    pub params: Value,
}
