//! A task or conversation on disk: `tasks/ID.json` in the state folder.
//!
//! Whoever runs it holds its [`Claim`]. So a record that says `running` and is not claimed was cut off.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::stored;
use toolrack_api::{Error, Result, Session, bail, clip, error};
use toolrack_model::AssistantMessage;

use crate::claim::{is_claimed, off_thread, record_file, records_newest_first};
use crate::prompt::Notes;
use crate::{Claim, Message, Report, Status, call_in_brief};

const FORMAT: u64 = 1;
const MAX_ID_BYTES: usize = 40;
/// How many calls the output of an unfinished task lists.
const MAX_LISTED_CALLS: usize = 10;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) notes: Option<Notes>,
}

/// The records that one session may see: those of its workspace and channel. Reading them blocks.
pub(crate) struct Store {
    folder: PathBuf,
    workspace: String,
    channel: Option<String>,
}

impl Store {
    pub fn of(session: &Session) -> Self {
        session.with_view(|view| Self {
            folder: view.scope().roots().folders.state.join("tasks"),
            workspace: view.scope().roots().base().display().to_string(),
            channel: session.caller().channel().map(Into::into),
        })
    }

    pub fn load(&self, id: &str) -> Result<Record> {
        let unknown = || error!(NotFound, "there is no task {:?} in this workspace", clip(id, MAX_ID_BYTES));
        if id.len() > MAX_ID_BYTES || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(unknown());
        }

        let file = record_file(&self.folder, id);
        // The claim is looked at first, since a task writes its last record before it lets go.
        let was_claimed = is_claimed(&file);
        let bytes = match fs::read(&file) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Err(unknown()),
            Err(cause) => return Err(Error::io(file.display(), &cause)),
        };

        let mut record: Record = stored::parse(&file, &bytes, FORMAT)?;
        if record.workspace != self.workspace || record.channel != self.channel {
            return Err(unknown());
        }
        if !record.report.status.is_final() && !was_claimed && !is_claimed(&file) {
            record.stop_short(Status::Cancelled, "toolrack ended while it ran; it can be resumed".into());
        }
        Ok(record)
    }

    pub fn claim(&self, id: &str) -> Result<Claim> {
        Claim::acquire(&self.folder, id)
    }

    /// The latest task by this kind of agent.
    pub fn latest(&self, agent: &str) -> Result<Record> {
        for file in records_newest_first(&self.folder) {
            let Some(id) = file.file_stem().and_then(|stem| stem.to_str()) else { continue };
            if let Ok(record) = self.load(id)
                && record.report.agent == agent
            {
                return Ok(record);
            }
        }
        bail!(NotFound, "this workspace has no conversation yet")
    }
}

impl Record {
    /// A task of `session` that has not begun.
    pub fn new(session: &Session, agent: &str) -> Self {
        let Store { workspace, channel, .. } = Store::of(session);
        Self {
            format: FORMAT,
            workspace,
            channel,
            report: Report::new(agent),
            options: Value::Null,
            messages: Vec::new(),
            notes: None,
        }
    }

    /// The task with this id, if it is of the session's workspace and channel.
    pub async fn load(session: &Session, id: &str) -> Result<Self> {
        let store = Store::of(session);
        let id = id.to_owned();
        off_thread(move || store.load(&id)).await
    }

    /// Takes the right to run it. Fails if it is being run, by this toolrack or another.
    pub async fn claim(&self, session: &Session) -> Result<Claim> {
        let store = Store::of(session);
        let id = self.report.task_id.clone();
        off_thread(move || store.claim(&id)).await
    }

    /// What the task is for, if whoever started it said so.
    pub(crate) fn description(&self) -> Option<&str> {
        self.options.get("description")?.as_str()
    }

    /// Sets the outcome of a task that no [`Agent`](crate::Agent) runs.
    pub fn finish(&mut self, status: Status, output: Value, error: Option<String>) {
        self.report.finish(status, output, error);
    }

    /// Ends it with what it has said and done since it was last asked for something.
    pub fn stop_short(&mut self, status: Status, reason: String) {
        let output = describe_progress(&self.answers_to_last_request());
        self.report.finish(status, output.into(), Some(reason));
    }

    /// The model's answers since the last message of the user, oldest first.
    fn answers_to_last_request(&self) -> Vec<&AssistantMessage> {
        let mut answers = Vec::new();
        for message in &self.messages {
            match message {
                Message::User { .. } => answers.clear(),
                Message::Assistant(answer) => answers.push(answer),
                Message::Tool { .. } => {}
            }
        }
        answers
    }
}

/// The latest words in `answers`, and a line about their calls.
fn describe_progress(answers: &[&AssistantMessage]) -> String {
    let mut lines = Vec::new();
    if let Some(answer) = answers.iter().rfind(|answer| !answer.text.trim().is_empty()) {
        lines.push(answer.text.trim().to_owned());
    }

    let calls: Vec<_> = answers.iter().flat_map(|answer| &answer.calls).collect();
    if !calls.is_empty() {
        let mut latest = Vec::new();
        for call in calls.iter().skip(calls.len().saturating_sub(MAX_LISTED_CALLS)) {
            let arguments = call.parsed_arguments().unwrap_or_default();
            latest.push(call_in_brief(&call.name, &arguments));
        }
        lines.push(format!("[{} calls so far; the latest: {}]", calls.len(), latest.join("; ")));
    }
    lines.join("\n")
}
