//! JSON that a model wrote as text.

use serde_json::Value;
use toolrack_api::{Result, error};

/// The JSON that `text` is, or else the longest object or array in it, fenced or not.
pub fn json_in(text: &str) -> Option<Value> {
    let fenced = || serde_json::from_str(text.split("```").nth(1)?.trim_start_matches("json")).ok();
    if let Some(whole) = serde_json::from_str(text).ok().or_else(fenced) {
        return Some(whole);
    }
    let value_at = |(at, _): (usize, &str)| {
        let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>();
        values.next()?.ok().map(|value| (values.byte_offset(), value))
    };
    text.match_indices(['{', '['])
        .take(50)
        .filter_map(value_at)
        .max_by_key(|(length, _)| *length)
        .map(|(_, value)| value)
}

/// The form that a final answer must have.
pub struct Wanted {
    schema: Value,
    /// None for a schema that is only a name, which asks for any JSON.
    validator: Option<jsonschema::Validator>,
}

impl Wanted {
    /// Fails if `schema` is a faulty JSON Schema.
    pub fn new(schema: &Value) -> Result<Self> {
        let validator = (!schema.is_string()).then(|| jsonschema::validator_for(schema)).transpose();
        let validator = validator
            .map_err(|fault| error!(InvalidArguments, "output_schema is no JSON Schema: {:.300}", fault.to_string()))?;
        Ok(Self { schema: schema.clone(), validator })
    }

    pub(crate) fn instruction(&self) -> String {
        format!("Your final message must be only JSON that fits this schema: {}", self.schema)
    }

    /// The answer's JSON, or what is wrong with it.
    pub(crate) fn read(&self, answer: &str) -> Result<Value, String> {
        let value = json_in(answer).ok_or("it is not JSON")?;
        let faults = self.validator.iter().flat_map(|validator| validator.iter_errors(&value)).take(5);
        let faults: Vec<_> =
            faults.map(|fault| format!("{} {}", fault.instance_path(), fault.masked()).trim().to_owned()).collect();
        if faults.is_empty() { Ok(value) } else { Err(faults.join("; ")) }
    }
}
