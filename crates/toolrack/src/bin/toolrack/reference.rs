//! `docs/tools.md`, made from the declarations.

use toolrack::{Definition, ToolInfo, Value};

use crate::tools::effect_names;

const HEADING: &str = "# Tool reference

Made by `toolrack tools --format markdown`; change the declarations, not this page. Lines and columns count from 1, and
ranges include both ends. Each tool's limits are keys of its `[tools.NAME]` table in the [settings](settings.md).";

pub fn markdown(tools: &[ToolInfo]) -> String {
    let mut blocks = vec![HEADING.to_owned()];
    let mut group = None;
    for tool in tools {
        if group != Some(&tool.group) {
            group = Some(&tool.group);
            blocks.push(format!("## {}", tool.group));
        }
        blocks.push(section(tool));
    }
    blocks.join("\n\n")
}

fn section(tool: &ToolInfo) -> String {
    let definition = &tool.definition;
    let mut blocks =
        vec![format!("### {}", tool.name), escaped(&tool.description), facts(tool), argument_table(definition)];

    if let Some(schema) = definition.output_schema()
        && let Some(sentence) = data_sentence(&schema)
    {
        blocks.push(sentence);
    }
    if !definition.limits().is_empty() {
        blocks.push(limit_list(definition));
    }
    blocks.join("\n\n")
}

/// The tool's effects, timeout and other names.
fn facts(tool: &ToolInfo) -> String {
    let definition = &tool.definition;

    let mut facts = format!("Effect: {} {}", effect_names(&tool.effects, ", "), tool.tier);
    if let Some((effects, tier)) = definition.most() {
        facts += &format!("; by its arguments up to {} {tier}", effect_names(effects, ", "));
    }
    facts += &format!(". Timeout: {} s.", definition.timeout().as_secs());

    if !definition.is_everyday() {
        facts += " Not listed by default.";
    }
    if !definition.aliases().is_empty() {
        facts += &format!(" Also called {}.", code_list(definition.aliases()));
    }
    facts
}

fn argument_table(definition: &Definition) -> String {
    let mut rows = vec!["| Argument | Type | Meaning |".to_owned(), "|---|---|---|".to_owned()];
    add_argument_rows(definition, &definition.input_schema(), "", &mut rows);
    rows.join("\n")
}

/// Adds a row for each property of `schema`, and for those nested in it. `prefix` leads to `schema`, as in `edits[].`.
fn add_argument_rows(definition: &Definition, schema: &Value, prefix: &str, rows: &mut Vec<String>) {
    let Some(properties) = schema["properties"].as_object() else {
        return;
    };
    for (name, property) in properties {
        let path = format!("{prefix}{name}");
        let meaning = meaning(definition, schema, name, property);

        if let Some(item) = property.get("items") {
            rows.push(format!("| `{path}` | list of {} | {meaning} |", type_name(item)));
            add_argument_rows(definition, item, &format!("{path}[]."), rows);
        } else {
            rows.push(format!("| `{path}` | {} | {meaning} |", type_name(property)));
            add_argument_rows(definition, property, &format!("{path}."), rows);
        }
    }
}

/// The choices, if there is a fixed set of them, and otherwise the JSON type.
fn type_name(schema: &Value) -> String {
    match schema["enum"].as_array() {
        Some(choices) => {
            let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
            code_list(&choices)
        }
        None => schema["type"].as_str().unwrap_or_default().to_owned(),
    }
}

/// The last cell in the row of `property`, which `parent` has under `name`.
fn meaning(definition: &Definition, parent: &Value, name: &str, property: &Value) -> String {
    let mut sentences = Vec::new();

    let is_required = parent["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
    if is_required {
        sentences.push("Required".to_owned());
    }
    if let Some(description) = property["description"].as_str() {
        sentences.push(escaped(description));
    }

    let mut aliases = Vec::new();
    for &(alias, argument) in definition.argument_aliases() {
        if argument == name {
            aliases.push(alias);
        }
    }
    if !aliases.is_empty() {
        sentences.push(format!("Also {}", code_list(&aliases)));
    }
    sentences.join(". ")
}

/// Names the top-level keys of an output schema, if it has any.
fn data_sentence(schema: &Value) -> Option<String> {
    let mut keys = Vec::new();
    add_keys(schema, &mut keys);

    let (last, others) = keys.split_last()?;
    if others.is_empty() {
        Some(format!("Its data has `{last}`."))
    } else {
        Some(format!("Its data has {} and `{last}`.", code_list(others)))
    }
}

/// Adds the keys of `schema` and of all its variants, each once.
fn add_keys<'a>(schema: &'a Value, keys: &mut Vec<&'a str>) {
    if let Some(properties) = schema["properties"].as_object() {
        for key in properties.keys() {
            if !keys.contains(&key.as_str()) {
                keys.push(key);
            }
        }
    }

    // An untagged enum makes `anyOf`, a tagged one `oneOf`, and several flattened ones `allOf`.
    for keyword in ["anyOf", "oneOf", "allOf"] {
        if let Some(variants) = schema[keyword].as_array() {
            for variant in variants {
                add_keys(variant, keys);
            }
        }
    }
}

fn limit_list(definition: &Definition) -> String {
    let mut lines = Vec::new();
    for limit in definition.limits() {
        lines.push(format!("- `{} = {}`: {}", limit.key, limit.default, limit.meaning));
    }
    lines.join("\n")
}

/// The words in backticks, with commas between.
fn code_list(words: &[&str]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| format!("`{word}`")).collect();
    quoted.join(", ")
}

fn escaped(text: &str) -> String {
    text.replace('*', "\\*").replace('|', "\\|").replace('<', "\\<")
}

#[cfg(test)]
mod tests {
    use toolrack::json;

    use super::*;

    #[test]
    fn the_keys_of_all_variants_are_named_once() {
        let schema = json!({
            "anyOf": [
                { "properties": { "a": {}, "b": { "properties": { "nested": {} } } } },
                { "anyOf": [{ "properties": { "a": {}, "c": {} } }] },
            ],
        });
        assert_eq!(data_sentence(&schema).as_deref(), Some("Its data has `a`, `b` and `c`."));
    }

    #[test]
    fn one_key_stands_alone_and_none_gives_no_sentence() {
        assert_eq!(data_sentence(&json!({ "properties": { "a": {} } })).as_deref(), Some("Its data has `a`."));
        assert_eq!(data_sentence(&json!({ "type": "object" })), None);
    }
}
