//! Reading JSON from a server that may leave a field out, make it null, or give it another type.
//!
//! Such a field takes its default, and the rest of the message is still read.
//!
//! ```
//! use toolrack_model::lenient;
//!
//! #[derive(Default, serde::Deserialize)]
//! #[serde(default)]
//! struct Usage {
//!     #[serde(deserialize_with = "lenient::field")]
//!     input: Option<u64>,
//!     #[serde(deserialize_with = "lenient::field")]
//!     output: Option<u64>,
//! }
//!
//! let usage: Usage = lenient::from_slice(br#"{"input": "many", "output": 7}"#);
//! assert_eq!((usage.input, usage.output), (None, Some(7)));
//! ```

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// `value` as a `T`, or the default if it is none.
pub fn from_value<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

/// Like [`from_value`], for bytes that need not be JSON at all.
pub fn from_slice<T: DeserializeOwned + Default>(bytes: &[u8]) -> T {
    let value: Value = serde_json::from_slice(bytes).unwrap_or_default();
    from_value(&value)
}

/// For `deserialize_with`: a field that takes its default if it has another type.
pub fn field<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(T::deserialize(value).unwrap_or_default())
}

/// Like [`field`], for a list. An item of another type takes its default, and does not spoil the others.
pub fn list<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items: Vec<Value> = field(deserializer)?;
    Ok(items.into_iter().map(|item| T::deserialize(item).unwrap_or_default()).collect())
}

/// Like [`field`], for one whose presence matters: it is `Some` even if it is null.
pub(crate) fn present<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    field(deserializer).map(Some)
}
