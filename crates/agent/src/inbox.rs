//! Messages for an agent that is at work.

use std::sync::{Arc, Mutex};

use toolrack_api::util::lock;

use crate::Message;

/// Messages for an agent that is at work. It reads them between turns.
#[derive(Clone)]
pub struct Inbox {
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    waiting: Vec<Message>,
    is_closed: bool,
}

impl Inbox {
    /// An open, empty inbox.
    pub(crate) fn new() -> Self {
        Self { state: Arc::default() }
    }

    /// False if the agent has ended, and so would never read it.
    pub fn send(&self, text: &str) -> bool {
        let mut state = lock(&self.state);
        if state.is_closed {
            return false;
        }
        state.waiting.push(Message::User { text: text.into() });
        true
    }

    pub(crate) fn reopen(&self) {
        lock(&self.state).is_closed = false;
    }

    /// Moves what waits to the end of `messages`.
    pub(crate) fn deliver(&self, messages: &mut Vec<Message>) {
        messages.append(&mut lock(&self.state).waiting);
    }

    /// Closes it unless a message waits, and gives whether it did. That is one step, so no message is lost in between.
    pub(crate) fn close_if_empty(&self) -> bool {
        let mut state = lock(&self.state);
        if !state.waiting.is_empty() {
            return false;
        }
        state.is_closed = true;
        true
    }

    /// Closes it, and moves what waits to the end of `messages`.
    pub(crate) fn close(&self, messages: &mut Vec<Message>) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        messages.append(&mut state.waiting);
    }
}
