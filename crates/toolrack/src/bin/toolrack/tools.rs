//! `toolrack tools`.

use std::process::ExitCode;

use toolrack::util::warn;
use toolrack::{Effect, Result, SchemaFormat, Session, ToolInfo, Value, json};
use toolrack_engine::SessionState;

use crate::app::App;
use crate::args::Format;
use crate::output::{say, say_pretty, say_table};
use crate::reference;

pub async fn run(app: &App, session: &Session, as_json: bool, format: Option<Format>) -> Result<ExitCode> {
    // It shows the tools as `toolrack serve` would offer them.
    SessionState::of(session)?.serve(app.flags.ask);
    if format.is_none() || session.is_selective() {
        for problem in session.discover().await {
            warn(problem);
        }
    }

    match format {
        Some(Format::Mcp) => print_definitions(session, SchemaFormat::Mcp),
        Some(Format::Openai) => print_definitions(session, SchemaFormat::OpenAi),
        Some(Format::OpenaiStrict) => print_definitions(session, SchemaFormat::OpenAiStrict),
        Some(Format::Anthropic) => print_definitions(session, SchemaFormat::Anthropic),
        Some(Format::Gemini) => print_definitions(session, SchemaFormat::Gemini),
        Some(Format::Markdown) => say(reference::markdown(&session.inventory())),
        None if as_json => say_pretty(&json!(session.inventory())),
        None => print_table(session.inventory()),
    }
    Ok(ExitCode::SUCCESS)
}

fn print_definitions(session: &Session, format: SchemaFormat) {
    let definitions: Value = session.tools().iter().map(|tool| tool.to_json(format)).collect();
    say_pretty(&definitions);
}

fn print_table(tools: Vec<ToolInfo>) {
    let mut table = vec![["TOOL", "GROUP", "EFFECT", "TIER", "STATE"].map(String::from)];
    table.extend(tools.into_iter().map(row));
    say_table(&table);
}

fn row(tool: ToolInfo) -> [String; 5] {
    let state = match &tool.reason {
        Some(reason) => format!("off: {reason}"),
        None if tool.listed => "listed".to_owned(),
        None => "on, found by list_tools".to_owned(),
    };
    let tiers =
        if tool.max_tier > tool.tier { format!("{}-{}", tool.tier, tool.max_tier) } else { tool.tier.to_string() };
    let mut effects = tool.effects;
    for effect in tool.max_effects {
        if !effects.contains(&effect) {
            effects.push(effect);
        }
    }
    [tool.name, tool.group, effect_names(&effects, ", "), tiers, state]
}

pub fn effect_names(effects: &[Effect], separator: &str) -> String {
    let names: Vec<_> = effects.iter().map(|effect| effect.as_str()).collect();
    names.join(separator)
}
