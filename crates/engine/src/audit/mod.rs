//! The audit log: one JSON line a call, in local `files` or in the `database`.

#[cfg(feature = "store")]
mod database;
mod files;
mod scrub;

use std::io;

use serde::Serialize;
use serde_json::{Map, Value};
use toolrack_net::Destination;
use toolrack_policy::{Decision, Intent};
use toolrack_types::{Error, Result, Secrets};

use toolrack_api::{Effect, ErrorCode, Tier, Verdict, clip};

use crate::Engine;
use crate::settings::Settings;

const FORMAT: u32 = 1;
const MAX_LISTED: usize = 50;
const MAX_COMMAND_BYTES: usize = 4000;

/// Completes once other servers can see the line. It is safe before that.
pub(crate) type Delivery = toolrack_api::backend::Boxed<'static, ()>;

/// One line of the log. Of the arguments it holds only sizes, since they may be file contents or memories.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Entry {
    format: u32,
    pub time: String,
    pub workspace: String,
    pub caller: String,
    /// A person made the call, by a button or by a command of toolrack's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_person: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    pub tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called_as: Option<String>,
    /// Absent if the call was refused for its name or arguments before it could be judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tier: Option<Tier>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    effects: Vec<Effect>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<String>,
    /// Those that its programs tried, and that the guard did not let through.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refused_hosts: Vec<String>,
    /// The person's answer, if one was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    argument_bytes: Map<String, Value>,
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorCode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    /// That of its command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    pub duration_ms: f64,
}

pub(crate) fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

impl Entry {
    /// The little that is known when the call starts.
    pub fn heading(&self) -> Self {
        let Self { time, caller, channel, tool, .. } = self;
        Self {
            time: time.clone(),
            caller: caller.clone(),
            channel: channel.clone(),
            tool: tool.clone(),
            ..Self::default()
        }
    }

    /// A command that fails is a result like any other to the model, but not to a person.
    pub fn has_failed(&self) -> bool {
        !self.ok || self.timed_out || self.exit_code.is_some_and(|code| code != 0)
    }

    /// A copy with no secret in it.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let mut copy = self.clone();
        copy.argument_bytes.clear();
        let lists = [&mut copy.paths, &mut copy.commands, &mut copy.hosts, &mut copy.refused_hosts];
        for text in lists.into_iter().flatten().chain(&mut copy.reason).chain(&mut copy.called_as) {
            secrets.text(text);
        }
        secrets.text(&mut copy.tool);
        copy
    }

    pub fn new(tool: &str, args: &Value) -> Self {
        let mut argument_bytes = Map::new();
        for (key, value) in args.as_object().into_iter().flatten().take(MAX_LISTED) {
            let size = match value {
                Value::String(text) => text.len(),
                other => other.to_string().len(),
            };
            argument_bytes.insert(clip(key, 40).into(), size.into());
        }
        Self { format: FORMAT, time: now(), tool: clip(tool, 80).into(), argument_bytes, ..Self::default() }
    }

    /// What the refusal said may quote the arguments, which the log must not hold.
    pub fn refused_by(&mut self, who: &str) {
        self.verdict = Some(Verdict::Deny);
        self.reason = Some(format!("{who} did not pass it"));
    }

    pub fn add_host(&mut self, to: &Destination, is_allowed: bool) {
        let list = if is_allowed { &mut self.hosts } else { &mut self.refused_hosts };
        let host = to.to_string();
        if !list.contains(&host) {
            list.push(host);
        }
    }

    /// Writes it to the log, with no secret in it.
    pub fn append(&self, engine: &Engine, settings: &Settings) -> io::Result<Option<Delivery>> {
        let mut line = serde_json::to_value(self)?;
        settings.snapshot.secrets.json(&mut line);
        #[cfg(feature = "store")]
        if let Some(store) = database::named_in(engine, settings) {
            return database::append(store, engine.folders(), &line).map(Some);
        }
        files::append(engine.folders(), &line).map(|()| None)
    }

    pub fn decided(&mut self, decision: &Decision) {
        self.verdict = Some(decision.verdict);
        self.reason = Some(decision.reason.clone());
    }

    pub fn judged(&mut self, intent: &Intent, decision: &Decision) {
        self.decided(decision);
        self.tier = Some(intent.tier);
        self.effects = intent.effects.clone();
        self.paths = intent.paths.iter().take(MAX_LISTED).map(|path| path.shown.clone()).collect();
        self.hosts = intent.hosts.iter().map(ToString::to_string).collect();
        self.commands = intent.script.iter().map(|script| scrub::scrubbed(&script.text, MAX_COMMAND_BYTES)).collect();
        if intent.paths.len() > MAX_LISTED {
            self.paths.push(format!("and {} more", intent.paths.len() - MAX_LISTED));
        }
    }
}

impl Engine {
    /// The audit log's last `count` entries that `wanted` accepts, oldest first. This blocks.
    pub fn audit_log(&self, count: usize, wanted: impl Fn(&Value) -> bool) -> Result<Vec<Value>> {
        #[cfg(feature = "store")]
        if let Some(store) = self.with_view(toolrack_store::Database::of)? {
            return database::latest(&store, self.folders(), count, wanted);
        }
        files::latest(self.folders(), count, wanted).map_err(|cause| Error::io("the audit log", &cause))
    }
}
