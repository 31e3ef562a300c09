//! How a run begins and ends, and what is saved of it.

use serde_json::{Value, json};
use toolrack_api::{Call, Result, bail, clip};
use toolrack_model::AssistantMessage;

use super::Agent;
use crate::limits::Limits;
use crate::{Message, Report, Status, calls};

/// How much of a task is its summary until it ends.
const MAX_TASK_SUMMARY_BYTES: usize = 80;
const MAX_TRANSCRIPT_BYTES: usize = 20_000;

impl Agent {
    /// Works until the model has its answer, a limit is met, or its server fails. The conversation is kept either way,
    /// also if the future is dropped, and the next run goes on from it.
    pub async fn run(&mut self, task: &str) -> Report {
        if let Err(error) = self.add_task(task).await {
            self.record.report.finish(Status::Failed, "".into(), Some(error.message));
            return self.record.report.clone();
        }
        self.work_on_task().await
    }

    /// Adds the task to the conversation, and stores it as queued.
    pub(super) async fn add_task(&mut self, task: &str) -> Result<()> {
        if task.trim().is_empty() {
            bail!(InvalidArguments, "the task is empty");
        }
        if self.claim.is_none() {
            self.claim = Some(self.record.claim(&self.session).await?);
        }

        self.repair_conversation();
        self.record.messages.push(Message::User { text: self.redacted(task) });
        self.inbox.reopen();

        self.record.report.finish(Status::Queued, Value::Null, None);
        let description = self.record.description().unwrap_or(task);
        self.record.report.summary = clip(description.trim(), MAX_TASK_SUMMARY_BYTES).replace('\n', " ");
        self.try_save().await
    }

    /// Takes turns until the queued task ends, and stores how it did.
    pub(super) async fn work_on_task(&mut self) -> Report {
        self.record.report.status = Status::Running;
        let settings = *self.session.with_view(|view| view.section::<Limits>());
        let limits = settings.with_overrides(&self.limits);

        let session_ended = self.session.ended();
        let work = tokio::time::timeout(limits.timeout, self.take_turns(limits));
        let Some(outcome) = session_ended.run_until_cancelled(work).await else {
            return self.cancel_task().await;
        };
        match outcome {
            Ok(Ok(output)) => self.record.report.finish(Status::Done, output, None),
            Ok(Err(error)) => self.stop_short(Status::Failed, &error.message),
            Err(_) => self.stop_short(Status::Failed, &format!("it reached its time limit of {:?}", limits.timeout)),
        }

        self.save().await;
        self.add_to_transcript("Assistant", &self.record.report.output_text()).await;
        self.record.report.clone()
    }

    pub(super) async fn cancel_task(&mut self) -> Report {
        self.stop_short(Status::Cancelled, "it was cancelled");
        self.save().await;
        self.record.report.clone()
    }

    fn stop_short(&mut self, status: Status, reason: &str) {
        self.repair_conversation();
        self.record.stop_short(status, self.redacted(reason));
        // What was sent to it meanwhile is read when it is resumed.
        self.inbox.close(&mut self.record.messages);
    }

    /// Closes what a run that was cut off left open. Words that were shown stay in the conversation.
    fn repair_conversation(&mut self) {
        calls::answer_open_calls(&mut self.record.messages);

        let text = std::mem::take(&mut self.partial_answer).message.text;
        if !text.trim().is_empty() {
            let message = AssistantMessage { text, ..AssistantMessage::default() };
            self.record.messages.push(Message::Assistant(message));
        }
    }

    fn redacted(&self, text: &str) -> String {
        self.session.redacted(text)
    }

    pub(super) async fn try_save(&self) -> Result<()> {
        match &self.claim {
            Some(claim) => claim.save(&self.record).await,
            None => Ok(()),
        }
    }

    /// A failure is only a notice, since the run can go on without its record.
    pub(super) async fn save(&self) {
        if let Err(error) = self.try_save().await {
            self.notify(&format!("the conversation could not be saved: {}", error.message));
        }
    }

    /// Saves a message to memory. A sub-agent's messages are left out, since they would only crowd it.
    pub(super) async fn add_to_transcript(&self, speaker: &str, text: &str) {
        if !self.is_main() || text.trim().is_empty() {
            return;
        }
        let content = format!("{speaker}: {}", clip(text, MAX_TRANSCRIPT_BYTES));
        let arguments = json!({ "content": content, "kind": "transcript", "thread": self.record.report.task_id });
        calls::run_optional(&self.session, Call::new("memory_save", arguments)).await;
    }
}
