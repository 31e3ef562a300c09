//! What an agent tells whoever watches it.

use std::sync::Arc;

use serde_json::Value;
use toolrack_api::{Reply, Result, clip, subject_of};
use toolrack_model::Progress;

const MAX_TOOL_NAME_BYTES: usize = 64;

/// Something that happens during a run.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The next piece of the model's answer.
    Text(&'a str),
    /// The next piece of its reasoning.
    Thinking(&'a str),
    /// A tool is about to be called, with these arguments.
    Call(&'a str, &'a Value),
    /// What a running tool reports.
    Progress(&'a str),
    /// A tool has answered.
    Result(&'a str, &'a Result<Reply>),
    /// The loop has done something by itself, such as waiting to retry.
    Notice(&'a str),
}

impl<'a> Event<'a> {
    pub(crate) fn of_model(progress: Progress<'a>) -> Self {
        match progress {
            Progress::Text(text) => Self::Text(text),
            Progress::Thinking(text) => Self::Thinking(text),
            Progress::Retrying(notice) => Self::Notice(notice),
        }
    }
}

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// A call on one line: the tool, and the argument that says the most.
pub fn call_in_brief(tool: &str, arguments: &Value) -> String {
    let line = format!("{} {}", clip(tool, MAX_TOOL_NAME_BYTES), subject_of(arguments));
    line.trim_end().into()
}
