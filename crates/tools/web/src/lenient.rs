//! Reading JSON so that a member of an unexpected type counts as missing, and does not spoil the rest of the reply.
//!
//! Give the struct `#[serde(default)]`, and each field one of [`value`], [`object`] and [`list`] as its
//! `deserialize_with`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// `None` unless `json` is an object. Serde alone would also fill a struct from an array.
pub(crate) fn from_object<T: DeserializeOwned>(json: Value) -> Option<T> {
    if !json.is_object() {
        return None;
    }
    serde_json::from_value(json).ok()
}

/// `None` unless `json` is an array. An item that is no object becomes the default.
pub(crate) fn from_list<T: DeserializeOwned + Default>(json: Value) -> Option<Vec<T>> {
    let Value::Array(items) = json else {
        return None;
    };
    Some(items.into_iter().map(|item| from_object(item).unwrap_or_default()).collect())
}

/// `None` unless `text` is a JSON object.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    from_object(serde_json::from_str(text).ok()?)
}

/// For a field that is no struct, such as a string. Another type gives the default.
pub(crate) fn value<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let json = Value::deserialize(deserializer)?;
    Ok(serde_json::from_value(json).unwrap_or_default())
}

/// For a field that is a struct. See [`from_object`].
pub(crate) fn object<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    Value::deserialize(deserializer).map(from_object)
}

/// For a field that is a list of structs. See [`from_list`].
pub(crate) fn list<'de, D, T>(deserializer: D) -> Result<Option<Vec<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    Value::deserialize(deserializer).map(from_list)
}
