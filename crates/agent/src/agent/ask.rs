//! Getting the model's next answer, with a conversation that fits its context.

use toolrack_api::util::random_name;
use toolrack_api::{Definition, ErrorCode, Result};
use toolrack_model::{Answer, Progress, ToolCall};

use super::{Agent, chosen_model};
use crate::{Event, Message, Model, Request, summary, trim};

/// The estimate until a server has counted, and the most that is believed afterwards.
pub(super) const USUAL_BYTES_PER_TOKEN: u32 = 4;
const MIN_BYTES_PER_TOKEN: f64 = 1.0;

/// The conversation is trimmed when it fills this many tenths of its room.
const TRIM_ABOVE_TENTHS: usize = 9;
/// Well below the limit, so that it is long before the next trim spoils the provider's cache again.
const TRIM_TO_TENTHS: usize = 5;
const MAX_SUMMARY_BYTES: usize = 16_000;

impl Agent {
    /// Adds the model's next answer to the conversation, which is first trimmed if it would not fit.
    pub(super) async fn ask_model(&mut self) -> Result<Answer> {
        let model = chosen_model(&self.session, self.model_name.as_deref())?;
        let tools = match &self.prompt {
            Some(prompt) => prompt.tools(&self.session, self.extra_tools),
            None => Vec::new(),
        };
        let system_bytes = self.prompt.as_ref().map_or(0, |prompt| prompt.system.len());
        let prompt_bytes = system_bytes + tools.iter().map(definition_bytes).sum::<usize>();

        // A copy is trimmed. It replaces the conversation only once the model has taken it.
        let mut messages = self.record.messages.clone();
        let context_bytes = (f64::from(model.input_tokens()) * self.bytes_per_token) as usize;
        let tenth = context_bytes.saturating_sub(prompt_bytes) / 10;
        if trim::bytes(&messages) > tenth * TRIM_ABOVE_TENTHS {
            self.make_room(&model, &mut messages, tenth * TRIM_TO_TENTHS).await;
        }

        let mut answer = self.send(&model, &tools, &mut messages).await?;
        let sent_bytes = prompt_bytes + trim::bytes(&messages);
        self.add_tokens(&answer, sent_bytes);
        self.learn_bytes_per_token(&answer, sent_bytes);
        make_ids_unique(&mut answer.message.calls, &messages);

        if !answer.message.text.trim().is_empty() || !answer.message.calls.is_empty() {
            messages.push(Message::Assistant(answer.message.clone()));
        }
        self.record.messages = messages;
        Ok(answer)
    }

    /// Cuts `messages` down to about `target` bytes, with a summary of what goes. Gives whether they became smaller.
    async fn make_room(&mut self, model: &Model, messages: &mut Vec<Message>, target: usize) -> bool {
        let bytes_before = trim::bytes(messages);
        let mut text = summary::take(messages);
        let old = messages[..trim::newest_answer(messages)].to_vec();
        trim::shrink(messages, target);

        // A summary of little more than itself would make no room.
        let freed_bytes = bytes_before - trim::bytes(messages);
        let max_bytes = (target / 3).min(freed_bytes / 2).max(text.len()).min(MAX_SUMMARY_BYTES);
        if !messages.starts_with(&old) {
            let room_bytes = (f64::from(model.input_tokens()) * self.bytes_per_token) as usize;
            let room_bytes = room_bytes.saturating_sub(text.len()) / 10 * TRIM_ABOVE_TENTHS;
            let source = summary::Source { earlier_summary: &text, messages: &old, room_bytes };
            match summary::write(model, &self.session, source, max_bytes).await {
                Ok(answer) => {
                    self.add_tokens(&answer, trim::bytes(&old));
                    text = answer.message.text;
                    self.notify("summarised the earlier work to make room");
                }
                Err(error) => self.notify(&format!("trimmed the earlier work, with no new summary: {}", error.message)),
            }
        }
        summary::insert(messages, &text);
        trim::bytes(messages) < bytes_before
    }

    /// Sends `messages`, and sends less for as long as the server finds them too long or refuses a part of them.
    async fn send(&mut self, model: &Model, tools: &[Definition], messages: &mut Vec<Message>) -> Result<Answer> {
        let listener = self.listener.clone();
        let pass_on = |progress: Progress| listener(Event::of_model(progress));
        loop {
            let system = self.prompt.as_ref().map_or("", |prompt| &prompt.system);
            let request = Request { system, messages, tools, thinking: self.thinking, picture: None };
            let Err(error) = model.stream(&self.session, &request, &pass_on, &mut self.partial_answer).await else {
                return Ok(std::mem::take(&mut self.partial_answer));
            };

            let half = trim::bytes(messages) / 2;
            if error.code == ErrorCode::TooLarge && self.make_room(model, messages, half).await {
                self.notify("trimmed the conversation, which was too long for the model");
            } else if error.code == ErrorCode::Unsupported && trim::drop_images(messages) {
                self.notify("left the pictures out, since the model's server refused them");
            } else if error.code == ErrorCode::Conflict && trim::drop_reasoning(messages) {
                self.notify("left the earlier reasoning out, since the model's server refused it");
            } else {
                return Err(error);
            }
        }
    }

    /// Adds an answer's tokens to the report.
    fn add_tokens(&mut self, answer: &Answer, sent_bytes: usize) {
        let mut tokens = answer.input_tokens.saturating_add(answer.output_tokens);
        // Some servers count nothing.
        if tokens == 0 {
            tokens = (sent_bytes + answer.message.text.len()) as u64 / u64::from(USUAL_BYTES_PER_TOKEN);
        }
        self.record.report.tokens = self.record.report.tokens.saturating_add(tokens);
    }

    fn learn_bytes_per_token(&mut self, answer: &Answer, sent_bytes: usize) {
        let measured = sent_bytes as f64 / answer.input_tokens.max(1) as f64;
        self.bytes_per_token = measured.clamp(MIN_BYTES_PER_TOKEN, f64::from(USUAL_BYTES_PER_TOKEN));
    }
}

fn definition_bytes(tool: &Definition) -> usize {
    tool.description().len() + tool.input_schema().to_string().len()
}

/// Some servers give calls no id, or the same one each time.
fn make_ids_unique(calls: &mut [ToolCall], earlier: &[Message]) {
    let mut ids_in_answer: Vec<&str> = Vec::new();
    for call in calls {
        let is_taken =
            ids_in_answer.contains(&call.id.as_str()) || earlier.iter().any(|message| message.is_result_of(&call.id));
        if call.id.is_empty() || is_taken {
            call.id = random_name('c');
        }
        ids_in_answer.push(&call.id);
    }
}
