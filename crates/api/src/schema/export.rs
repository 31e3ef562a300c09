//! Tool definitions as each provider wants them.

use serde_json::{Map, Value, json};

use super::shape::{Field, Form, Shape, shown_names};
use crate::{Definition, Effect, Tier};

const MAX_VARIANTS_BYTES: usize = 2000;

/// A provider's way of defining a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaFormat {
    /// An entry of MCP's `tools/list`.
    Mcp,
    /// An entry of `tools` in OpenAI's Chat Completions API.
    OpenAi,
    /// The same for strict mode: every property is required, and optional ones are nullable.
    OpenAiStrict,
    /// An entry of `tools` in Anthropic's Messages API.
    Anthropic,
    /// An entry of Gemini's `functionDeclarations`.
    Gemini,
}

impl Shape {
    /// The schema, using only `type`, `properties`, `required`, `items`, `enum` and `description`.
    pub(crate) fn schema(&self, format: SchemaFormat) -> Value {
        Value::Object(self.write(format, true))
    }

    fn write(&self, format: SchemaFormat, is_root: bool) -> Map<String, Value> {
        // These two refuse an object without named properties. Coercion reads it back from the string.
        let refuses_maps = matches!(format, SchemaFormat::OpenAiStrict | SchemaFormat::Gemini);
        let kind = match self.form {
            Form::Any => return self.write_as_json_text(),
            Form::Either(ref variants) => return self.write_variants(variants),
            Form::Map(_) if refuses_maps && !is_root => return self.write_as_json_text(),
            Form::Text(_) => "string",
            Form::Integer { .. } => "integer",
            Form::Number => "number",
            Form::Boolean => "boolean",
            Form::List(_) => "array",
            Form::Record(_) | Form::Map(_) => "object",
        };
        let mut schema = Map::new();
        schema.insert("type".into(), kind.into());
        if let Some(description) = &self.description {
            schema.insert("description".into(), description.as_str().into());
        }
        match &self.form {
            Form::Text(choices) if !choices.is_empty() => {
                schema.insert("enum".into(), json!(choices));
            }
            Form::List(item) => {
                schema.insert("items".into(), item.write(format, false).into());
            }
            Form::Record(fields) => write_fields(fields, format, &mut schema),
            Form::Map(_) => write_fields(&[], format, &mut schema),
            _ => {}
        }
        schema
    }

    /// No provider takes a union, so its variants are told in words.
    fn write_variants(&self, variants: &[Form]) -> Map<String, Value> {
        let schema_of =
            |form: &Form| Value::Object(Shape::plain(form.clone()).write(SchemaFormat::Mcp, false)).to_string();
        let schemas: Vec<String> = variants.iter().map(schema_of).collect();
        let words = self.description.as_deref().unwrap_or_default();
        let schemas = schemas.join(" or ");
        let description = format!(
            "{words} (plain text, or any other type as JSON text; it is {})",
            crate::clip(&schemas, MAX_VARIANTS_BYTES)
        );
        Map::from_iter([("type".into(), "string".into()), ("description".into(), description.trim().into())])
    }

    fn write_as_json_text(&self) -> Map<String, Value> {
        let description = match &self.description {
            Some(text) => format!("{text} (as JSON text)"),
            None => "JSON text".into(),
        };
        Map::from_iter([("type".into(), "string".into()), ("description".into(), description.into())])
    }
}

fn write_fields(fields: &[Field], format: SchemaFormat, schema: &mut Map<String, Value>) {
    let is_strict = format == SchemaFormat::OpenAiStrict;
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (field, name) in fields.iter().zip(shown_names(fields)) {
        if !field.is_listed {
            continue;
        }
        let mut property = field.shape.write(format, false);
        if is_strict && !field.required {
            make_nullable(&mut property);
        }
        if is_strict || field.required {
            required.push(name.clone());
        }
        properties.insert(name, property.into());
    }
    schema.insert("properties".into(), properties.into());
    if is_strict || !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    if is_strict {
        schema.insert("additionalProperties".into(), false.into());
    }
}

fn make_nullable(schema: &mut Map<String, Value>) {
    if let Some(kind) = schema.get_mut("type") {
        *kind = json!([kind.take(), "null"]);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.push(Value::Null);
    }
}

impl Definition {
    /// The arguments' JSON Schema, in the subset that every provider accepts.
    pub fn input_schema(&self) -> Value {
        self.entry.shape().schema(SchemaFormat::Mcp)
    }

    /// The definition as the provider wants it.
    pub fn to_json(&self, format: SchemaFormat) -> Value {
        let schema = self.entry.shape().schema(format);
        let named = |key: &str| json!({ "name": self.name(), "description": self.description(), key: schema });
        match format {
            SchemaFormat::Mcp => {
                let mut tool = named("inputSchema");
                tool["annotations"] = self.annotations();
                tool
            }
            SchemaFormat::OpenAi => json!({ "type": "function", "function": named("parameters") }),
            SchemaFormat::OpenAiStrict => {
                let mut function = named("parameters");
                function["strict"] = true.into();
                json!({ "type": "function", "function": function })
            }
            SchemaFormat::Anthropic => named("input_schema"),
            SchemaFormat::Gemini => named("parameters"),
        }
    }

    fn annotations(&self) -> Value {
        let (effects, tier) = self.entry.declared.most_or_least();
        let open_world =
            effects.iter().any(|effect| !matches!(effect, Effect::Read | Effect::Internal | Effect::Write));
        let changes = tier > Tier::T0 || effects.iter().any(|effect| matches!(effect, Effect::Write | Effect::Process));
        if changes {
            json!({ "readOnlyHint": false, "destructiveHint": tier >= Tier::T2, "openWorldHint": open_world })
        } else {
            json!({ "readOnlyHint": true, "openWorldHint": open_world })
        }
    }
}
