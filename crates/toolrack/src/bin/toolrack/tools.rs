//! `toolrack tools`.

use serde_json::{Value, json};
use toolrack::{Effect, Result, SchemaFormat, Session, ToolInfo};

use crate::args::Format;
use crate::{reference, say, say_table};

pub fn effects(effects: &[Effect]) -> String {
    effects.iter().map(|effect| effect.as_str()).collect::<Vec<_>>().join(", ")
}

pub fn show(session: &Session, as_json: bool, format: Option<Format>) -> Result<bool> {
    let export =
        |format| say(format_args!("{:#}", session.tools().iter().map(|tool| tool.to_json(format)).collect::<Value>()));
    match format {
        Some(Format::Mcp) => export(SchemaFormat::Mcp),
        Some(Format::Openai) => export(SchemaFormat::OpenAi),
        Some(Format::OpenaiStrict) => export(SchemaFormat::OpenAiStrict),
        Some(Format::Anthropic) => export(SchemaFormat::Anthropic),
        Some(Format::Gemini) => export(SchemaFormat::Gemini),
        Some(Format::Markdown) => say(reference::markdown(&session.inventory())),
        None if as_json => say(format_args!("{:#}", json!(session.inventory()))),
        None => {
            let heading = ["TOOL", "GROUP", "EFFECT", "TIER", "STATE"].map(String::from);
            say_table(&[heading].into_iter().chain(session.inventory().into_iter().map(row)).collect::<Vec<_>>());
        }
    }
    Ok(true)
}

fn row(tool: ToolInfo) -> [String; 5] {
    let on = if tool.listed { "listed" } else { "on, found by list_tools" };
    let state = tool.reason.map_or(on.into(), |reason| format!("off: {reason}"));
    [tool.name, tool.group, effects(&tool.effects), tool.tier.to_string(), state]
}
