//! The audit log: one JSON line a call, in `audit.jsonl` and its rotated predecessors.

mod scrub;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};
use toolrack_fs::{Folders, create_private_dir};
use toolrack_net::Destination;
use toolrack_policy::{Decision, Intent};
use toolrack_types::Secrets;

use toolrack_api::{Effect, ErrorCode, Tier, Verdict, clip};

const FORMAT: u32 = 1;
const FILE_BYTES: u64 = 8 << 20;
/// The current file and those before it.
const FILES: usize = 5;
const MAX_LISTED: usize = 50;
const MAX_COMMAND_BYTES: usize = 4000;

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
    pub fn append(&self, folders: &Folders, secrets: &Secrets) -> io::Result<()> {
        let mut line = serde_json::to_value(self)?;
        secrets.json(&mut line);
        append(folders, &line)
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

fn file(folders: &Folders, age: usize) -> PathBuf {
    folders.state.join(if age == 0 { "audit.jsonl".into() } else { format!("audit.{age}.jsonl") })
}

fn append(folders: &Folders, entry: &Value) -> io::Result<()> {
    let open = || toolrack_fs::private_options().read(true).append(true).create(true).open(file(folders, 0));
    let mut log = match open() {
        Ok(log) => log,
        Err(_) => {
            create_private_dir(&folders.state)?;
            open()?
        }
    };
    let size = log.metadata()?.len();
    let mut last_byte = *b"\n";
    if size > 0 {
        toolrack_fs::read_at(&log, &mut last_byte, size - 1)?;
    }
    // A full disk or a power cut can leave a line without its end.
    let line = if last_byte == *b"\n" { format!("{entry}\n") } else { format!("\n{entry}\n") };
    // One write in append mode, so that lines from several processes never mix.
    log.write_all(line.as_bytes())?;
    // Whoever holds the lock rotates; the size is read again by name in case another has just done so.
    if size + line.len() as u64 > FILE_BYTES
        && log.try_lock().is_ok()
        && fs::metadata(file(folders, 0))?.len() > FILE_BYTES
    {
        rotate(folders)?;
    }
    Ok(())
}

/// Makes each file one older, and so drops the oldest.
fn rotate(folders: &Folders) -> io::Result<()> {
    for age in (0..FILES - 1).rev() {
        if file(folders, age).exists() {
            fs::rename(file(folders, age), file(folders, age + 1))?;
        }
    }
    Ok(())
}

/// The entry that ends `line`. Two processes that write at the moment when the disk fills can leave a torn one before it.
fn entry_in(line: &[u8]) -> Option<Value> {
    const START: &[u8] = br#"{"format":"#;
    if let Ok(entry @ Value::Object(_)) = serde_json::from_slice(line) {
        return Some(entry);
    }
    let mut starts = (1..line.len()).filter(|&at| line[at..].starts_with(START));
    starts.find_map(|at| serde_json::from_slice(&line[at..]).ok())
}

/// The last `count` entries that `wanted` accepts, oldest first. A line that a crash tore is passed over.
pub fn latest(folders: &Folders, count: usize, wanted: impl Fn(&Value) -> bool) -> io::Result<Vec<Value>> {
    let mut entries = Vec::new();
    for age in 0..FILES {
        if entries.len() >= count {
            break;
        }
        let log = match File::open(file(folders, age)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            log => log?,
        };
        let lines = BufReader::new(log).split(b'\n').collect::<io::Result<Vec<_>>>()?;
        let parsed = lines.iter().rev().filter_map(|line| entry_in(line));
        entries.extend(parsed.filter(&wanted).take(count - entries.len()));
    }
    entries.reverse();
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rotation_keeps_the_newest_entries_in_order() {
        let home = tempfile::tempdir().unwrap();
        let folders = Folders::locate(Some(home.path())).unwrap();
        let padding = "x".repeat(3 << 20);
        for number in 0..20 {
            append(&folders, &json!({ "number": number, "padding": padding })).unwrap();
        }
        assert_eq!(folders.state.read_dir().unwrap().count(), FILES);
        let numbers: Vec<_> =
            latest(&folders, 4, |_| true).unwrap().iter().map(|entry| entry["number"].clone()).collect();
        assert_eq!(numbers, [16, 17, 18, 19]);
    }
}
