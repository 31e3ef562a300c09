//! A successful result, and the JSON envelope of any result.

use serde_json::{Value, json};

use crate::{Image, Output, Result, error};

/// The most text that a result has.
pub const TEXT_BYTES: usize = 30_000;
/// How much text a tool that pages should fill, leaving room for its last line and the gate's notes.
pub const PAGE_BYTES: usize = 28_000;

/// The result of a successful call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// For programs: a JSON object of at most 1 MiB. A tool's result of another type is its `value`.
    pub data: Value,
    /// For models: at most 30,000 bytes.
    pub text: String,
    /// For models with vision.
    pub images: Vec<Image>,
}

impl Reply {
    /// The reply that a tool with this output gives.
    pub fn of(output: &impl Output) -> Result<Self> {
        let data = serde_json::to_value(output).map_err(|error| error!(Failed, "the result is not JSON: {error}"))?;
        Ok(Self {
            data: if data.is_object() { data } else { json!({ "value": data }) },
            text: output.text(),
            images: output.images(),
        })
    }
}

/// A result as `{ok, data, text}` or `{ok, error: {code, message}, text}`. Any pictures are in `images`.
pub fn envelope(result: &Result<Reply>) -> Value {
    match result {
        Ok(Reply { data, text, images }) if images.is_empty() => json!({ "ok": true, "data": data, "text": text }),
        Ok(Reply { data, text, images }) => json!({ "ok": true, "data": data, "text": text, "images": images }),
        Err(error) => json!({ "ok": false, "error": error, "text": error.to_string() }),
    }
}
