//! Turning the services' JSON into structs and back.

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

/// An id as the service gave it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Id {
    /// A number, as on Telegram.
    Number(i64),
    /// A string, as on Slack and LINE.
    Text(String),
    /// The service gave none.
    #[default]
    Missing,
}

impl Id {
    /// A number if `text` is one, and otherwise the text.
    pub(crate) fn number_or_text(text: &str) -> Self {
        match text.parse() {
            Ok(number) => Self::Number(number),
            Err(_) => Self::Text(text.to_owned()),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(text),
            Self::Missing => f.write_str("null"),
        }
    }
}

/// Reads a struct that has `#[serde(default)]`. A field that is null or of an unexpected type counts as missing.
///
/// It cannot fail, since one odd field must not lose a message, or hold up all those behind it.
pub(crate) fn decode<T: DeserializeOwned + Default>(mut json: Value) -> T {
    loop {
        let error = match serde_path_to_error::deserialize(&json) {
            Ok(decoded) => return decoded,
            Err(error) => error,
        };
        if remove(&mut json, error.path()).is_none() {
            return T::default();
        }
    }
}

/// Takes the field or item at `path` out of `json`.
fn remove(json: &mut Value, path: &Path) -> Option<Value> {
    let mut segments = path.iter();
    let last = segments.next_back()?;

    let mut parent = json;
    for segment in segments {
        parent = match segment {
            Segment::Map { key } => parent.get_mut(key)?,
            Segment::Seq { index } => parent.get_mut(index)?,
            _ => return None,
        };
    }

    match (parent, last) {
        (Value::Object(fields), Segment::Map { key }) => fields.remove(key),
        (Value::Array(items), Segment::Seq { index }) if *index < items.len() => Some(items.remove(*index)),
        _ => None,
    }
}

/// A request's struct as JSON. That fails only for a map whose keys are not strings, and no request has one.
pub(crate) fn encode(fields: &impl Serialize) -> Value {
    serde_json::to_value(fields).unwrap_or_default()
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The fields of a method that takes none.
#[derive(Serialize)]
pub(crate) struct NoFields {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct Sample {
        id: Id,
        text: String,
        replies: Vec<Sample>,
    }

    #[test]
    fn an_odd_field_counts_as_missing_and_the_rest_is_kept() {
        let json = json!({ "id": {}, "text": "a", "unknown": 1, "replies": [7, { "id": 2, "text": null }] });
        let reply = Sample { id: Id::Number(2), ..Sample::default() };
        assert_eq!(decode::<Sample>(json), Sample { id: Id::Missing, text: "a".into(), replies: vec![reply] });
        assert_eq!(decode::<Sample>(Value::Null), Sample::default());
    }
}
