//! A task or conversation as it is stored.
//!
//! Whoever runs it holds its [`Claim`]. So a record that says `running` and is not claimed was cut off.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::stored;
use toolrack_api::util::sha256;
use toolrack_api::{ErrorCode, Result, Session, bail, clip, error};
use toolrack_model::AssistantMessage;
use toolrack_store::Database;

use crate::claim::off_thread;
use crate::prompt::Notes;
use crate::records::{RecordFiles, RecordTable, Records};
use crate::{Claim, Message, Report, Status, call_in_brief};

const FORMAT: u64 = 1;
const MAX_ID_BYTES: usize = 40;
/// How many calls the output of an unfinished task lists.
const MAX_LISTED_CALLS: usize = 10;

/// All that is kept of a task.
#[derive(Debug, Clone, Deserialize, Serialize)]
pub struct Record {
    format: u64,
    #[serde(flatten)]
    owner: Owner,
    /// How it stands.
    pub report: Report,
    /// What it was started with, which binds it again when it is resumed.
    pub options: Value,
    /// The conversation.
    pub messages: Vec<Message>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) notes: Option<Notes>,
}

/// Who may see a record.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
struct Owner {
    workspace: String,
    channel: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    caller: Option<String>,
}

impl Owner {
    fn of(session: &Session) -> Self {
        session.with_view(|view| Self {
            workspace: view.scope().roots().base().display().to_string(),
            channel: session.caller().channel().map(Into::into),
            caller: view.scope().roots().folders.caller.clone(),
        })
    }

    /// The database holds these, so their form must not change.
    fn key(&self) -> String {
        sha256(serde_json::json!([self.workspace, self.channel, self.caller]).to_string().as_bytes())
    }
}

fn state_folder(session: &Session) -> PathBuf {
    session.with_view(|view| view.scope().roots().folders.state.clone())
}

fn local_records(session: &Session) -> RecordFiles {
    RecordFiles { folder: state_folder(session).join("tasks") }
}

/// Adds the local records to `database`, unless it has them. Gives their number, and their folder. This blocks.
pub fn copy_tasks_to(database: &Database, session: &Session) -> Result<(usize, PathBuf)> {
    let (files, table) = (local_records(session), RecordTable::new(database.clone(), &state_folder(session)));
    let ids = files.newest_first("")?;
    for id in ids.iter().rev() {
        let Some(found) = files.read(id)? else { continue };
        if found.is_claimed {
            bail!(Conflict, "task {id} is open in a toolrack; stop that first");
        }
        let record: Record = stored::parse(&found.place, &found.bytes, FORMAT)?;
        table.adopt(id, &record.owner.key(), &String::from_utf8_lossy(&found.bytes))?;
    }
    Ok((ids.len(), files.folder))
}

/// The records that one session may see: those of its workspace, channel and caller. Reading them blocks.
pub(crate) struct Store {
    records: Box<dyn Records>,
    owner: Owner,
}

impl Store {
    pub fn of(session: &Session) -> Result<Self> {
        let records: Box<dyn Records> = match session.with_view(Database::of)? {
            Some(database) => Box::new(RecordTable::new(database, &state_folder(session))),
            None => Box::new(local_records(session)),
        };
        Ok(Self { records, owner: Owner::of(session) })
    }

    pub fn load(&self, id: &str) -> Result<Record> {
        let unknown = || error!(NotFound, "there is no task {:?} in this workspace", clip(id, MAX_ID_BYTES));
        if id.len() > MAX_ID_BYTES || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(unknown());
        }

        let found = self.records.read(id)?.ok_or_else(unknown)?;
        let mut record: Record = stored::parse(&found.place, &found.bytes, FORMAT)?;
        if record.owner != self.owner {
            return Err(unknown());
        }
        if !record.report.status.is_final() && !found.is_claimed {
            record.stop_short(Status::Cancelled, "toolrack ended while it ran; it can be resumed".into());
        }
        Ok(record)
    }

    pub fn claim(&self, id: &str) -> Result<Claim> {
        match self.records.claim(id, &self.owner.key())? {
            Some(held) => Ok(Claim::new(held)),
            None => bail!(Conflict, "task {id} is open in another toolrack; wait for that to end"),
        }
    }

    /// The latest task by this kind of agent.
    pub fn latest(&self, agent: &str) -> Result<Record> {
        for id in self.records.newest_first(&self.owner.key())? {
            match self.load(&id) {
                Ok(record) if record.report.agent == agent => return Ok(record),
                // An older one must not be taken for the latest.
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                _ => {}
            }
        }
        bail!(NotFound, "this workspace has no conversation yet")
    }
}

impl Record {
    /// A task of `session` that has not begun.
    pub fn new(session: &Session, agent: &str) -> Self {
        Self {
            format: FORMAT,
            owner: Owner::of(session),
            report: Report::new(agent),
            options: Value::Null,
            messages: Vec::new(),
            notes: None,
        }
    }

    /// The task with this id, if it is of the session's workspace and channel.
    pub async fn load(session: &Session, id: &str) -> Result<Self> {
        let store = Store::of(session)?;
        let id = id.to_owned();
        off_thread(move || store.load(&id)).await
    }

    /// Takes the right to run it. Fails if it is being run, by this toolrack or another.
    pub async fn claim(&self, session: &Session) -> Result<Claim> {
        let store = Store::of(session)?;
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
