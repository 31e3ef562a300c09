//! Tool definitions as each provider wants them.

use serde_json::{Map, Value, json};

use super::shape::{Form, Shape, shown_names};
use crate::Definition;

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
        let strict = format == SchemaFormat::OpenAiStrict;
        // These two refuse an object without named properties. Coercion reads it back from the string.
        let as_json_text = match &self.form {
            Form::Map(_) => !is_root && (strict || format == SchemaFormat::Gemini),
            form => *form == Form::Any,
        };
        let mut schema = Map::new();
        let mut set = |key: &str, value: Value| schema.insert(key.into(), value);
        let kind = match self.form {
            _ if as_json_text => "string",
            Form::Text(_) | Form::Any => "string",
            Form::Integer { .. } => "integer",
            Form::Number => "number",
            Form::Boolean => "boolean",
            Form::List(_) => "array",
            Form::Record(_) | Form::Map(_) => "object",
        };
        set("type", kind.into());
        match (&self.description, as_json_text) {
            (Some(text), true) => set("description", format!("{text} (as JSON text)").into()),
            (None, true) => set("description", "JSON text".into()),
            (Some(text), false) => set("description", text.as_str().into()),
            (None, false) => None,
        };
        match &self.form {
            Form::Text(choices) if !choices.is_empty() => drop(set("enum", json!(choices))),
            Form::List(item) => drop(set("items", item.write(format, false).into())),
            form if kind == "object" => {
                let fields = if let Form::Record(fields) = form { &fields[..] } else { &[] };
                let mut properties = Map::new();
                let named = || fields.iter().zip(shown_names(fields));
                for (field, name) in named() {
                    let property = field.shape.write(format, false);
                    let property = if strict && !field.required { nullable(property) } else { property };
                    properties.insert(name, property.into());
                }
                set("properties", properties.into());
                let required: Vec<_> =
                    named().filter(|(field, _)| strict || field.required).map(|(_, name)| name).collect();
                if strict || !required.is_empty() {
                    set("required", json!(required));
                }
                if strict {
                    set("additionalProperties", false.into());
                }
            }
            _ => {}
        }
        schema
    }
}

fn nullable(mut schema: Map<String, Value>) -> Map<String, Value> {
    if let Some(kind) = schema.get_mut("type") {
        *kind = json!([kind.take(), "null"]);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.push(Value::Null);
    }
    schema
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
        use crate::{Effect, Tier};
        let declared = &self.entry.declaration;
        let (effects, tier) =
            declared.most.as_ref().map_or((&declared.effects, declared.tier), |(effects, tier)| (effects, *tier));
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
