//! The loop: ask the model, run its calls, and ask again until it answers without one.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use toolrack_api::{Result, bail};
use toolrack_model::{Answer, Ending, ToolCall};

use super::Agent;
use crate::limits::RunLimits;
use crate::prompt::Notes;
use crate::repeats::Repeats;
use crate::{Message, OutputSchema, Prompt, calls};

/// How often an answer that is empty or of the wrong form is sent back.
const MAX_CORRECTIONS: usize = 2;

impl Agent {
    /// Gives the run's output.
    pub(super) async fn take_turns(&mut self, limits: RunLimits) -> Result<Value> {
        let RunLimits { max_turns, max_tokens, .. } = limits;
        let output_schema = match &self.record.report.output_schema {
            Value::Null => None,
            schema => Some(OutputSchema::new(schema)?),
        };
        self.prepare(output_schema.as_ref()).await;

        let tokens_before = self.record.report.tokens;
        let mut repeats = Repeats::default();
        let mut corrections = 0;
        for _ in 0..max_turns {
            if self.record.report.tokens - tokens_before >= max_tokens {
                bail!(TooLarge, "it reached its limit of {max_tokens} tokens");
            }
            self.inbox.deliver(&mut self.record.messages);
            self.save().await;

            let Answer { message, ending, .. } = self.ask_model().await?;
            if !message.calls.is_empty() {
                self.save().await;
                let results = self.run_calls(&message.calls, ending).await;
                if repeats.is_stuck(&message.calls, results) {
                    bail!(Failed, "it was stopped for making the same call again and again");
                }
                continue;
            }

            check_ending(ending)?;
            match read_output(&message.text, output_schema.as_ref()) {
                Ok(output) => {
                    if self.inbox.close_if_empty() {
                        return Ok(output);
                    }
                    // A message came meanwhile, which the model has yet to answer.
                    self.inbox.deliver(&mut self.record.messages);
                }
                Err(fault) => {
                    if corrections == MAX_CORRECTIONS {
                        bail!(Failed, "the model's answer cannot be used: {fault}");
                    }
                    corrections += 1;
                    let text = format!("That answer cannot be used: {fault}. Give it again.");
                    self.record.messages.push(Message::User { text });
                }
            }
        }
        bail!(TooLarge, "it reached its limit of {max_turns} turns")
    }

    /// What comes before the first turn.
    async fn prepare(&mut self, output_schema: Option<&OutputSchema>) {
        if self.prompt.is_none() {
            let mut instructions = self.instructions.clone();
            if let Some(output_schema) = output_schema {
                instructions.push(output_schema.instruction());
            }
            if self.is_main() {
                // A conversation that starts afresh has no cache to keep.
                let earlier = self.record.notes.take().filter(|_| self.record.messages.len() > 1);
                self.record.notes = Some(Notes::current(&self.session, earlier).await);
            }
            self.prompt = Some(Prompt::gather(&self.session, instructions, self.record.notes.as_ref()).await);
        }
        if self.session.is_selective() {
            self.session.discover().await;
        }
        if let Some(Message::User { text }) = self.record.messages.last() {
            self.add_to_transcript("User", text).await;
        }
    }

    /// Runs the calls of one answer, and gives their results, which now end the conversation.
    ///
    /// Each result is saved as soon as it comes, but they stand in the order of the calls.
    async fn run_calls(&mut self, calls: &[ToolCall], ending: Ending) -> &mut [Message] {
        let first_result = self.record.messages.len();
        // The positions in `calls` of those that have their result, in order.
        let mut finished: Vec<usize> = Vec::new();

        for batch in calls::batches(&self.session, calls) {
            let mut running = FuturesUnordered::new();
            for (position, call) in batch {
                let result = calls::run(&self.session, call, &self.listener, ending);
                running.push(async move { (position, result.await) });
            }

            while let Some((position, result)) = running.next().await {
                let results_before = finished.partition_point(|&other| other < position);
                finished.insert(results_before, position);
                self.record.messages.insert(first_result + results_before, result);

                // The last result is saved with the next turn, which also reports a failure to save.
                if finished.len() < calls.len() {
                    let _ = self.try_save().await;
                }
            }
        }
        &mut self.record.messages[first_result..]
    }
}

/// Fails if a final answer ended in a way that asking again would not mend.
fn check_ending(ending: Ending) -> Result<()> {
    match ending {
        Ending::Truncated => bail!(TooLarge, "the answer was cut off at the model's limit; raise model.max_tokens"),
        Ending::Refused => bail!(Denied, "the model refused to answer"),
        _ => Ok(()),
    }
}

/// The output that a final answer holds, or what is wrong with it.
fn read_output(answer: &str, output_schema: Option<&OutputSchema>) -> Result<Value, String> {
    if answer.trim().is_empty() {
        return Err("it is empty".into());
    }
    match output_schema {
        Some(output_schema) => output_schema.read(answer),
        None => Ok(answer.trim().into()),
    }
}
