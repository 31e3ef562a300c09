//! `docs/tools.md`, made from the declarations.

use serde_json::Value;
use toolrack::{Definition, ToolInfo};

use crate::tools::effects;

const HEADING: &str = "# Tool reference

Made by `toolrack tools --format markdown`; change the declarations, not this page. Lines and columns count from 1, and
ranges include both ends. Each tool's limits are keys of its `[tools.NAME]` table in the [settings](settings.md).";

fn code<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

pub fn markdown(tools: &[ToolInfo]) -> String {
    let mut parts = vec![HEADING.to_owned()];
    for group in tools.chunk_by(|a, b| a.group == b.group) {
        parts.push(format!("## {}", group[0].group));
        parts.extend(group.iter().flat_map(section));
    }
    parts.join("\n\n")
}

fn section(tool: &ToolInfo) -> Vec<String> {
    let ToolInfo { name, definition, .. } = tool;
    let most = definition.most().map(|(most, tier)| format!("; by its arguments up to {} {tier}", effects(most)));
    let mut facts = vec![format!("Effect: {} {}{}.", effects(&tool.effects), tool.tier, most.unwrap_or_default())];
    facts.push(format!("Timeout: {} s.", definition.timeout().as_secs()));
    facts.extend((!definition.is_everyday()).then(|| "Not listed by default.".into()));
    facts.extend(
        (!definition.aliases().is_empty())
            .then(|| format!("Also called {}.", code(definition.aliases().iter().copied()))),
    );

    let mut rows = vec!["| Argument | Type | Meaning |".to_owned(), "|---|---|---|".into()];
    argument_rows(definition, &definition.input_schema(), "", &mut rows);
    let mut parts = vec![format!("### {name}"), escaped(&tool.description), facts.join(" "), rows.join("\n")];
    let limits =
        definition.limits().iter().map(|limit| format!("- `{} = {}`: {}", limit.key, limit.default, limit.meaning));
    parts.extend(Some(limits.collect::<Vec<_>>().join("\n")).filter(|limits| !limits.is_empty()));
    parts
}

fn escaped(text: &str) -> String {
    text.replace('*', "\\*").replace('|', "\\|").replace('<', "\\<")
}

fn argument_rows(tool: &Definition, schema: &Value, prefix: &str, rows: &mut Vec<String>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let (item, list) = property.get("items").map_or((property, ""), |item| (item, "list of "));
        let choices = item["enum"].as_array().map(|choices| code(choices.iter().filter_map(Value::as_str)));
        let kind = choices.unwrap_or_else(|| item["type"].as_str().unwrap_or_default().into());
        let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name));
        let aliases = code(tool.argument_aliases().iter().filter(|(_, own)| own == name).map(|(alias, _)| *alias));
        let meaning = [
            required.then(|| "Required".into()),
            property["description"].as_str().map(escaped),
            (!aliases.is_empty()).then(|| format!("Also {aliases}")),
        ];
        rows.push(format!(
            "| `{prefix}{name}` | {list}{kind} | {} |",
            meaning.into_iter().flatten().collect::<Vec<_>>().join(". ")
        ));
        argument_rows(tool, item, &format!("{prefix}{name}{}.", if list.is_empty() { "" } else { "[]" }), rows);
    }
}
