//! `toolrack log`: the latest entries of the audit log.

use std::process::ExitCode;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use toolrack::{Caller, Result, Value, clip};

use crate::app::App;
use crate::output::{say, say_table};

const DENIED: &str = "denied";
const SHOWN_SUBJECT_BYTES: usize = 200;

/// Which entries to show.
pub struct Filter {
    pub count: usize,
    pub tool: Option<String>,
    pub only_denied: bool,
}

impl Filter {
    /// This may see every line of the log, so it looks at the JSON in place.
    fn accepts(&self, entry: &Value) -> bool {
        if let Some(tool) = &self.tool
            && entry["tool"] != *tool
        {
            return false;
        }
        !self.only_denied || entry["error"] == DENIED
    }
}

pub fn run(app: &App, mut filter: Filter, as_json: bool) -> Result<ExitCode> {
    // An alias stands for its tool. An unknown name stays, since the log may be older than the settings.
    if let Some(name) = &filter.tool
        && let Ok(own_name) = app.engine.tool_name(name)
    {
        filter.tool = Some(own_name);
    }
    let entries = app.engine.audit_log(filter.count, |entry| filter.accepts(entry))?;

    if as_json {
        for entry in &entries {
            say(entry);
        }
    } else {
        let mut table = Vec::new();
        for entry in &entries {
            let row = Row::deserialize(entry).unwrap_or_default();
            table.push(row.into_cells());
        }
        say_table(&table);
    }
    Ok(ExitCode::SUCCESS)
}

/// What the table shows of an entry.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    #[serde(deserialize_with = "or_default")]
    time: String,
    #[serde(deserialize_with = "or_default")]
    caller: String,
    #[serde(deserialize_with = "or_default")]
    tool: String,
    #[serde(deserialize_with = "or_default")]
    verdict: Option<String>,
    #[serde(deserialize_with = "or_default")]
    reason: Option<String>,
    #[serde(deserialize_with = "or_default")]
    approval: Option<String>,
    #[serde(deserialize_with = "or_default")]
    error: Option<String>,
    #[serde(deserialize_with = "or_default")]
    change_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
    commands: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    hosts: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    paths: Vec<String>,
}

/// Another version of toolrack may have written the entry. A field of an unknown shape must not hide the others.
fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(field: D) -> Result<T, D::Error> {
    let value = Value::deserialize(field)?;
    Ok(T::deserialize(value).unwrap_or_default())
}

impl Row {
    fn into_cells(self) -> [String; 5] {
        let outcome = self.outcome();
        let detail = self.detail();
        let verdict = self.verdict.unwrap_or_else(|| "-".to_owned());
        [self.time, self.tool, verdict, outcome, detail]
    }

    /// `ok`, with the id that `toolrack undo` takes if there is one, or the error's code.
    fn outcome(&self) -> String {
        match &self.change_id {
            Some(id) => format!("ok {id}"),
            None => self.error.as_deref().unwrap_or("ok").to_owned(),
        }
    }

    /// What the call was about, and why it was denied if it was.
    fn detail(&self) -> String {
        let subjects = [self.commands.as_slice(), &self.hosts, &self.paths].concat().join("  |  ");
        let mut detail = clip(&subjects, SHOWN_SUBJECT_BYTES).into_owned();
        if !self.caller.is_empty() && self.caller != Caller::local().name() {
            detail = format!("[{}] {detail}", self.caller);
        }

        if self.error.as_deref() == Some(DENIED) {
            let reason = self.reason.as_deref().unwrap_or("refused while running");
            match &self.approval {
                Some(answer) => detail += &format!(" (approval: {answer}; {reason})"),
                None => detail += &format!(" ({reason})"),
            }
        }
        detail.trim().to_owned()
    }
}
