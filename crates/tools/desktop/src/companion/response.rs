//! What the companion app answers.
//!
//! Its results are passed on whole, so these structs only pick out the fields that toolrack acts on. A field that is
//! missing, or of another type, takes its default.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toolrack_api::Output;

use crate::geometry::Region;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Response {
    pub result: Value,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorFields {
    #[serde(deserialize_with = "some_even_if_null")]
    message: Option<Value>,
}

impl Response {
    /// `None` if the request succeeded.
    pub fn error_message(&self) -> Option<String> {
        let error = self.error.as_ref()?;
        match fields_of::<ErrorFields>(error).message {
            Some(message) => Some(message.text()),
            None => Some(error.text()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ResultFields {
    #[serde(deserialize_with = "default_if_invalid")]
    pub image_base64: Option<String>,
    #[serde(deserialize_with = "some_even_if_null")]
    pub text: Option<Value>,
    /// The controls, as text or as JSON.
    #[serde(deserialize_with = "some_even_if_null")]
    pub tree: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WindowList {
    windows: Vec<Value>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Window {
    #[serde(default, deserialize_with = "default_if_invalid")]
    pub focused: bool,
    #[serde(flatten)]
    pub area: Option<Region>,
}

/// The windows in the result of `window_list`.
pub(crate) fn windows_in(result: &Map<String, Value>) -> Vec<Window> {
    let list = WindowList::deserialize(result).unwrap_or_default();
    list.windows.iter().map(fields_of).collect()
}

/// Reads `T` from an object. Any other value has no fields.
pub(super) fn fields_of<T: DeserializeOwned + Default>(value: &Value) -> T {
    if value.is_object() { T::deserialize(value).unwrap_or_default() } else { T::default() }
}

fn default_if_invalid<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let value = Value::deserialize(deserializer)?;
    Ok(T::deserialize(value).unwrap_or_default())
}

fn some_even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
