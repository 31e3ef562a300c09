//! How a task stands, and what came of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::util::random_name;
use toolrack_api::{Output, clip};

const MAX_SUMMARY_BYTES: usize = 160;

/// How far a task has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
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

    /// As it is stored.
    fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

/// The outcome of a run: the task envelope.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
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
    /// The report of a new task, for this kind of agent.
    pub(crate) fn new(agent: &str) -> Self {
        Self {
            task_id: random_name('t'),
            status: Status::Queued,
            agent: agent.into(),
            summary: String::new(),
            output_kind: "text".into(),
            output_schema: Value::Null,
            output: Value::Null,
            error: None,
            tokens: 0,
        }
    }

    /// The output as text.
    pub fn output_text(&self) -> String {
        if self.output.is_null() { String::new() } else { self.output.text() }
    }

    /// Sets the outcome. The summary becomes the first line of the error, or else of the output.
    pub(crate) fn finish(&mut self, status: Status, output: Value, error: Option<String>) {
        self.status = status;
        self.output = output;
        self.error = error;

        let is_json = status == Status::Done && !self.output_schema.is_null();
        self.output_kind = if is_json { "json".into() } else { "text".into() };

        let outcome = match &self.error {
            Some(error) => error.clone(),
            None => self.output_text(),
        };
        let first_line = outcome.trim().lines().next().unwrap_or_default();
        self.summary = clip(first_line, MAX_SUMMARY_BYTES).into();
    }
}

impl Output for Report {
    fn text(&self) -> String {
        let id = &self.task_id;
        let status = self.status.as_str();
        if !self.status.is_final() {
            return format!("Task {id} is {status}: {}. task_wait gives its result.", self.summary);
        }

        let output = self.output_text();
        match &self.error {
            Some(error) => format!("Task {id} {status}: {error}\n{output}").trim_end().into(),
            None => format!("Task {id} {status}.\n{output}"),
        }
    }
}
