//! `toolrack log`.

use serde_json::Value;
use toolrack::{Result, Toolrack};
use toolrack_api::{clip, error};
use toolrack_engine::audit;

use crate::{say, say_table};

pub fn show(rack: &Toolrack, count: usize, tool: Option<&str>, only_denied: bool, as_json: bool) -> Result<bool> {
    let engine = crate::engine_of(rack)?;
    let tool = tool.map(|name| engine.tool_name(name).unwrap_or(name.into()));
    let tool = tool.as_deref();
    let wanted =
        |entry: &Value| tool.is_none_or(|tool| entry["tool"] == tool) && (!only_denied || entry["error"] == "denied");
    let entries = audit::latest(engine.folders(), count, wanted)
        .map_err(|cause| error!(Failed, "cannot read the audit log: {cause}"))?;
    if as_json {
        entries.iter().for_each(say);
    } else {
        say_table(&entries.iter().map(row).collect::<Vec<_>>());
    }
    Ok(true)
}

fn row(entry: &Value) -> [String; 5] {
    let text = |key: &str, otherwise: &str| entry[key].as_str().unwrap_or(otherwise).to_owned();
    let subjects = ["commands", "hosts", "paths"]
        .iter()
        .filter_map(|key| entry[key].as_array())
        .flatten()
        .filter_map(Value::as_str);
    let subjects = clip(&subjects.collect::<Vec<_>>().join("  |  "), 200).into_owned();
    let outcome = entry["change_id"].as_str().map_or_else(|| text("error", "ok"), |id| format!("ok {id}"));
    let detail = if entry["error"] == "denied" {
        let approval = entry["approval"].as_str().map(|answer| format!("approval: {answer}; ")).unwrap_or_default();
        format!("{subjects} ({approval}{})", text("reason", "refused while running"))
    } else {
        subjects
    };
    [text("time", ""), text("tool", ""), text("verdict", "-"), outcome, detail.trim().into()]
}
