//! A task or conversation on disk: `tasks/ID.json` in the state folder.
//!
//! Whoever runs it holds a lock on `ID.lock`. So a record that says `running` with no such lock was cut off.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::{create_private_dir, stored};
use toolrack_api::util::random_name;
use toolrack_api::{Error, Output, Result, Session, bail, clip, error};

use crate::Message;

const FORMAT: u64 = 1;
/// Beyond these, the oldest go.
const MAX_RECORDS: usize = 1000;

/// How far a task has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It waits for others to end.
    Queued,
    /// It is at work.
    Running,
    /// It has given its answer.
    Done,
    /// It met an error or a limit. Its output says how far it came.
    Failed,
    /// It was stopped, or toolrack was.
    Cancelled,
}

impl Status {
    /// Whether it has ended.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// The outcome of a run: the task envelope.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The id by which the conversation can be resumed.
    pub task_id: String,
    /// How far it has got.
    pub status: Status,
    /// The kind of agent.
    pub agent: String,
    /// One line on the outcome.
    pub summary: String,
    /// `text` or `json`.
    pub output_kind: String,
    /// The schema that was asked for, or null.
    pub output_schema: Value,
    /// The answer; or, if it did not finish, what it had said and done.
    pub output: Value,
    /// Why it did not finish.
    pub error: Option<String>,
    /// All that the model has read and written in this conversation.
    pub tokens: u64,
}

impl Report {
    /// The output as text.
    pub fn output_text(&self) -> String {
        if self.output.is_null() { String::new() } else { self.output.text() }
    }

    #[doc(hidden)]
    pub fn finish(&mut self, status: Status, output: Value, error: Option<String>) {
        (self.status, self.output, self.error) = (status, output, error);
        self.output_kind = if status == Status::Done && !self.output_schema.is_null() { "json" } else { "text" }.into();
        let said = self.error.clone().unwrap_or_else(|| self.output_text());
        self.summary = clip(said.trim().lines().next().unwrap_or_default(), 160).into();
    }
}

impl Output for Report {
    fn text(&self) -> String {
        let (id, status) = (&self.task_id, serde_json::json!(self.status).text());
        match &self.error {
            _ if !self.status.is_final() => {
                format!("Task {id} is {status}: {}. task_wait gives its result.", self.summary)
            }
            Some(error) => format!("Task {id} {status}: {error}\n{}", self.output_text()).trim_end().into(),
            None => format!("Task {id} {status}.\n{}", self.output_text()),
        }
    }
}

/// All that is kept of a task.
#[derive(Debug, Clone, Deserialize, Serialize)]
pub struct Record {
    format: u64,
    workspace: String,
    channel: Option<String>,
    /// How it stands.
    pub report: Report,
    /// What it was started with, which binds it again when it is resumed.
    pub options: Value,
    /// The conversation.
    pub messages: Vec<Message>,
}

/// The sole right to run a task and to write its record.
pub struct Claim {
    file: PathBuf,
    _lock: File,
}

fn folder(session: &Session) -> PathBuf {
    session.rack().folders().state.join("tasks")
}

fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let entries = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "json"));
    let mut files: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    files.sort_unstable_by(|a, b| b.cmp(a));
    files.into_iter().map(|(_, path)| path).collect()
}

fn is_claimed(file: &Path) -> bool {
    File::open(file.with_extension("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

impl Record {
    /// A task of `session` that has not begun.
    pub fn new(session: &Session, agent: &str) -> Self {
        let report = Report {
            task_id: random_name('t'),
            status: Status::Queued,
            agent: agent.into(),
            summary: String::new(),
            output_kind: "text".into(),
            output_schema: Value::Null,
            output: Value::Null,
            error: None,
            tokens: 0,
        };
        let (workspace, channel) =
            (session.rack().roots().base().display().to_string(), session.channel().map(Into::into));
        Self { format: FORMAT, workspace, channel, report, options: Value::Null, messages: Vec::new() }
    }

    /// The task with this id, if it is of the session's workspace and channel.
    pub fn load(session: &Session, id: &str) -> Result<Self> {
        let unknown = || error!(NotFound, "there is no task {:?} in this workspace", clip(id, 40));
        if id.len() > 40 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(unknown());
        }
        // The lock is looked at first, since a task writes its last record before it lets go.
        let file = folder(session).join(format!("{id}.json"));
        let was_claimed = is_claimed(&file);
        let bytes = fs::read(&file).map_err(|cause| {
            if cause.kind() == ErrorKind::NotFound { unknown() } else { Error::io(file.display(), &cause) }
        })?;
        let (mut record, here) = (stored::parse::<Self>(&file, &bytes, FORMAT)?, Self::new(session, ""));
        if (&record.workspace, &record.channel) != (&here.workspace, &here.channel) {
            return Err(unknown());
        }
        if !record.report.status.is_final() && !was_claimed && !is_claimed(&file) {
            record.stop_short(Status::Cancelled, "toolrack ended while it ran; it can be resumed".into());
        }
        Ok(record)
    }

    /// The session's latest task by this kind of agent.
    pub fn latest(session: &Session, agent: &str) -> Option<Self> {
        let load = |file: &PathBuf| Self::load(session, file.file_stem()?.to_str()?).ok();
        newest_first(&folder(session)).iter().filter_map(load).find(|record| record.report.agent == agent)
    }

    /// Ends it with what it has said and done since it was last asked for something.
    pub fn stop_short(&mut self, status: Status, reason: String) {
        let since = self.messages.iter().rev().take_while(|message| !matches!(message, Message::User { .. }));
        let said: Vec<_> = since
            .filter_map(|message| if let Message::Assistant(said) = message { Some(said) } else { None })
            .collect();
        let calls = said.iter().rev().flat_map(|said| &said.calls);
        let calls: Vec<_> =
            calls.map(|call| crate::call_in_brief(&call.name, &call.parsed().unwrap_or_default())).collect();
        let mut parts: Vec<String> = said
            .iter()
            .map(|said| said.text.trim().into())
            .find(|text: &String| !text.is_empty())
            .into_iter()
            .collect();
        let latest = &calls[calls.len().saturating_sub(10)..];
        parts.extend(
            (!calls.is_empty()).then(|| format!("[{} calls so far; the latest: {}]", calls.len(), latest.join("; "))),
        );
        self.report.finish(status, parts.join("\n").into(), Some(reason));
    }

    /// Fails if it is being run, by this toolrack or another.
    pub fn claim(&self, session: &Session) -> Result<Claim> {
        let (folder, id) = (folder(session), &self.report.task_id);
        let file = folder.join(format!("{id}.json"));
        let lock = create_private_dir(&folder).and_then(|()| File::create(file.with_extension("lock")));
        let lock = lock.map_err(|cause| Error::io(folder.display(), &cause))?;
        // One who only looks holds the lock for an instant.
        let is_free = |attempt| {
            std::thread::sleep(std::time::Duration::from_millis(attempt));
            !matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock))
        };
        if !(0..8).any(is_free) {
            bail!(Conflict, "task {id} is open in another toolrack; wait for that to end");
        }
        for old in newest_first(&folder).into_iter().skip(MAX_RECORDS).filter(|old| *old != file && !is_claimed(old)) {
            let _ = fs::remove_file(old.with_extension("lock")).and(fs::remove_file(old));
        }
        Ok(Claim { file, _lock: lock })
    }
}

impl Claim {
    /// Replaces the stored record in one step.
    pub fn save(&self, record: &Record) -> Result<()> {
        stored::save(&self.file, record)
    }
}
