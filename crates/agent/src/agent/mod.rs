//! The [`Agent`], and how one is set up.

mod ask;
mod ext;
mod run;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use toolrack_api::{Result, Session, bail};
use toolrack_model::Answer;

pub use self::ext::AgentExt;
use crate::event::Listener;
use crate::limits::LimitOverrides;
use crate::record::Store;
use crate::{Claim, Event, Inbox, Model, Prompt, Record};

/// The kind of an agent that a person talks to.
pub const MAIN: &str = "main";

/// A model with a session's tools, and one conversation. It uses the model that the settings or the builder name.
pub struct Agent {
    session: Session,
    record: Record,
    /// Taken when the first run begins, and held from then on.
    claim: Option<Claim>,
    instructions: Vec<String>,
    extra_tools: &'static [&'static str],
    /// Gathered once, since a provider's cache holds only while the start of the conversation stays the same.
    prompt: Option<Prompt>,
    model_name: Option<String>,
    thinking: Option<bool>,
    limits: LimitOverrides,
    listener: Listener,
    inbox: Inbox,
    /// What has arrived of the answer that the model is writing. It is kept here to outlive a run that is dropped.
    partial_answer: Answer,
    /// As the model's server last counted.
    bytes_per_token: f64,
}

impl Agent {
    /// A new conversation. Fails if no model is named.
    pub fn new(session: Session) -> Result<Self> {
        let record = Record::new(&session, MAIN);
        Self::from_record(session, record)
    }

    /// Goes on with the conversation that has this `task_id`, or else with the workspace's latest.
    ///
    /// It reads the conversation's file, and so blocks for a moment.
    pub fn resume(session: Session, task_id: Option<&str>) -> Result<Self> {
        let store = Store::of(&session)?;
        let record = match task_id {
            Some(id) => store.load(id)?,
            None => store.latest(MAIN)?,
        };
        if record.report.agent != MAIN {
            bail!(InvalidArguments, "that is a sub-agent's task, which send_message resumes");
        }

        let mut agent = Self::from_record(session, record)?;
        agent.claim = Some(store.claim(&agent.record.report.task_id)?);
        Ok(agent)
    }

    /// Adds to what the model is told before the conversation.
    #[must_use]
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.instructions.push(text.into());
        self
    }

    /// The most answers of the model in one run. By default 50.
    #[must_use]
    pub fn max_turns(mut self, turns: u32) -> Self {
        self.limits.max_turns = Some(turns.max(1));
        self
    }

    /// A run ends once the model has read and written this many tokens.
    #[must_use]
    pub fn max_tokens(mut self, tokens: u64) -> Self {
        self.limits.max_tokens = Some(tokens.max(1));
        self
    }

    /// The longest that one run may take.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// Receives the answer as it is written, and each call.
    #[must_use]
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.listener = Arc::new(listener);
        self
    }

    fn is_main(&self) -> bool {
        self.record.report.agent == MAIN
    }

    fn notify(&self, notice: &str) {
        (self.listener)(Event::Notice(notice));
    }
}

/// The model as the settings stand now.
fn chosen_model(session: &Session, name: Option<&str>) -> Result<Model> {
    session.with_view(|view| Model::chosen(view, name))
}
