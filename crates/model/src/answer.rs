//! A model's answer, while it arrives and once it is complete.

use crate::AssistantMessage;

/// What has arrived of an answer.
#[derive(Debug, Default)]
pub struct Answer {
    /// The text, the calls and the reasoning.
    pub message: AssistantMessage,
    /// How much the model read, or 0 if the server does not count.
    pub input_tokens: u64,
    /// How much the model wrote, or 0 if the server does not count.
    pub output_tokens: u64,
    /// How it ended.
    pub ending: Ending,
}

/// How an answer ended.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Ending {
    /// The server has not said that the answer is over.
    #[default]
    Open,
    /// The model has finished.
    Complete,
    /// It reached the limit on its length.
    Truncated,
    /// The model or a filter refused to go on.
    Refused,
    /// The server gave it up, by a fault of its own.
    Aborted,
}

/// Something that happens while a model answers.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// The next piece of the answer.
    Text(&'a str),
    /// The next piece of the model's reasoning.
    Thinking(&'a str),
    /// The request failed and will be sent again. The text says why and when.
    Retrying(&'a str),
}

/// Receives the [`Progress`] of an answer.
pub type Listener<'a> = &'a (dyn Fn(Progress) + Send + Sync);

impl Answer {
    /// An answer of this model, of which nothing has arrived.
    pub(crate) fn empty(model: &str) -> Self {
        let message = AssistantMessage { model: model.into(), ..AssistantMessage::default() };
        Self { message, ..Self::default() }
    }

    /// Adds the next piece of text, and shows it.
    pub(crate) fn add_text(&mut self, text: &str, listener: Listener) {
        self.message.text.push_str(text);
        listener(Progress::Text(text));
    }
}
