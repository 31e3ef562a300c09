//! JSON that a model wrote as text.

use serde_json::Value;
use toolrack_api::{Result, error};

/// How many opening brackets are tried as the start of JSON.
const MAX_STARTS: usize = 50;
/// How many of an answer's faults the model is told.
const MAX_FAULTS: usize = 5;

/// The JSON that `text` is, or else the longest object or array in it, fenced or not.
pub fn json_in(text: &str) -> Option<Value> {
    if let Ok(value) = serde_json::from_str(text) {
        return Some(value);
    }
    fenced_json(text).or_else(|| longest_json(text))
}

/// The JSON in the first code fence.
fn fenced_json(text: &str) -> Option<Value> {
    let fenced = text.split("```").nth(1)?;
    serde_json::from_str(fenced.trim_start_matches("json")).ok()
}

/// Of two that are equally long, it gives the later.
fn longest_json(text: &str) -> Option<Value> {
    let mut longest = None;
    let mut longest_bytes = 0;
    for (start, _) in text.match_indices(['{', '[']).take(MAX_STARTS) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        if let Some(Ok(value)) = values.next()
            && values.byte_offset() >= longest_bytes
        {
            longest = Some(value);
            longest_bytes = values.byte_offset();
        }
    }
    longest
}

/// The form that a final answer must have: a task's `output_schema`.
pub struct OutputSchema {
    schema: Value,
    /// None for a schema that is only a name, which asks for any JSON.
    validator: Option<jsonschema::Validator>,
}

impl OutputSchema {
    /// Fails if `schema` is a faulty JSON Schema.
    pub fn new(schema: &Value) -> Result<Self> {
        if schema.is_string() {
            return Ok(Self { schema: schema.clone(), validator: None });
        }
        match jsonschema::validator_for(schema) {
            Ok(validator) => Ok(Self { schema: schema.clone(), validator: Some(validator) }),
            Err(cause) => {
                let fault = cause.to_string();
                Err(error!(InvalidArguments, "output_schema is no JSON Schema: {fault:.300}").with_source(cause))
            }
        }
    }

    pub(crate) fn instruction(&self) -> String {
        format!("Your final message must be only JSON that fits this schema: {}", self.schema)
    }

    /// The answer's JSON, or what is wrong with it.
    pub(crate) fn read(&self, answer: &str) -> Result<Value, String> {
        let value = json_in(answer).ok_or("it is not JSON")?;
        let Some(validator) = &self.validator else { return Ok(value) };

        let mut faults = Vec::new();
        for fault in validator.iter_errors(&value).take(MAX_FAULTS) {
            let line = format!("{} {}", fault.instance_path(), fault.masked());
            faults.push(line.trim().to_owned());
        }
        if faults.is_empty() { Ok(value) } else { Err(faults.join("; ")) }
    }
}
