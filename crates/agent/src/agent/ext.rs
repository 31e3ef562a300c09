//! What the bot, the binary and `spawn` can do with an [`Agent`], beyond its supported API.

use std::sync::Arc;

use toolrack_api::{Result, Session};
use toolrack_model::Answer;

use super::{Agent, ask, chosen_model};
use crate::limits::LimitOverrides;
use crate::{Inbox, Prompt, Record, Report};

/// The methods of an [`Agent`] that are no promise to users. The `toolrack` crate does not export this trait.
pub trait AgentExt: Sized {
    /// An agent for the conversation in `record`, of any kind. Fails if no model is named.
    fn from_record(session: Session, record: Record) -> Result<Self>;

    /// Another model of a provider that the settings name, and whether it should think.
    #[must_use]
    fn model(self, name: Option<String>, thinking: Option<bool>) -> Self;

    /// Tools to offer beside the everyday ones, where they can be used.
    #[must_use]
    fn offering(self, tools: &'static [&'static str]) -> Self;

    /// The prompt, once a run has gathered it. It can be handed on to the next agent of the same conversation.
    fn prompt(&mut self) -> &mut Option<Prompt>;

    /// A way to send it messages while it runs.
    fn inbox(&self) -> Inbox;

    /// The conversation so far, and how its task stands.
    fn record(&self) -> &Record;

    /// The first half of [`Agent::run`]: adds the task to the conversation, and stores it as queued.
    fn enqueue(&mut self, task: &str) -> impl Future<Output = Result<()>> + Send;

    /// The second half of [`Agent::run`]: works on the task that is queued.
    fn run_queued(&mut self) -> impl Future<Output = Report> + Send;

    /// Marks as cancelled a task that is queued, or a run whose future was dropped.
    fn interrupt(&mut self) -> impl Future<Output = Report> + Send;
}

impl AgentExt for Agent {
    fn from_record(session: Session, record: Record) -> Result<Self> {
        chosen_model(&session, None)?;
        Ok(Self {
            session,
            record,
            claim: None,
            instructions: Vec::new(),
            extra_tools: &[],
            prompt: None,
            model_name: None,
            thinking: None,
            limits: LimitOverrides::default(),
            listener: Arc::new(|_| {}),
            inbox: Inbox::new(),
            partial_answer: Answer::default(),
            bytes_per_token: f64::from(ask::USUAL_BYTES_PER_TOKEN),
        })
    }

    fn model(mut self, name: Option<String>, thinking: Option<bool>) -> Self {
        self.model_name = name;
        self.thinking = thinking;
        self
    }

    fn offering(mut self, tools: &'static [&'static str]) -> Self {
        self.extra_tools = tools;
        self
    }

    fn prompt(&mut self) -> &mut Option<Prompt> {
        &mut self.prompt
    }

    fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    fn record(&self) -> &Record {
        &self.record
    }

    async fn enqueue(&mut self, task: &str) -> Result<()> {
        self.add_task(task).await
    }

    async fn run_queued(&mut self) -> Report {
        self.work_on_task().await
    }

    async fn interrupt(&mut self) -> Report {
        self.cancel_task().await
    }
}
