//! Keeping a conversation within the model's context. Sizes are estimates, in bytes of text.

use toolrack_api::clip;

use crate::Message;

const TRIMMED: &str = "\n[trimmed to save context; call again if you need it]";
const PICTURE_REFUSED: &str = "\n[the picture was left out, since the model's server refused it]";
/// How much of the start of a trimmed result stays.
const KEPT_BYTES: usize = 200;

/// About what a picture costs, as text.
const IMAGE_BYTES: usize = 6000;
/// About what a message costs beside its content.
const MESSAGE_OVERHEAD_BYTES: usize = 20;
/// About what a call costs beside its arguments.
const CALL_OVERHEAD_BYTES: usize = 40;

fn message_bytes(message: &Message) -> usize {
    let content = match message {
        Message::User { text } => text.len(),
        Message::Assistant(answer) => {
            let calls: usize = answer.calls.iter().map(|call| CALL_OVERHEAD_BYTES + call.arguments.len()).sum();
            answer.text.len() + calls
        }
        Message::Tool { text, images, .. } => text.len() + images.len() * IMAGE_BYTES,
    };
    MESSAGE_OVERHEAD_BYTES + content
}

pub(crate) fn bytes(messages: &[Message]) -> usize {
    messages.iter().map(message_bytes).sum()
}

/// The position of the model's last answer. What comes before it is old.
pub(crate) fn newest_answer(messages: &[Message]) -> usize {
    messages.iter().rposition(|message| matches!(message, Message::Assistant(_))).unwrap_or(0)
}

/// Cuts the conversation down to about `target` bytes, and gives whether anything went.
///
/// What is least missed goes first. The first request and the latest one always stay.
pub(crate) fn shrink(messages: &mut Vec<Message>, target: usize) -> bool {
    let before = bytes(messages);
    let newest_answer = newest_answer(messages);

    let mut trimmer = Trimmer { messages, target, total: before, newest_answer };
    trimmer.shorten_old_results();
    trimmer.shorten_huge_old_requests();
    trimmer.drop_oldest_exchanges();
    trimmer.shorten_newest_results();

    bytes(messages) < before
}

struct Trimmer<'a> {
    messages: &'a mut Vec<Message>,
    target: usize,
    /// The size of `messages` so far.
    total: usize,
    newest_answer: usize,
}

impl Trimmer<'_> {
    fn latest_request(&self) -> Option<usize> {
        self.messages.iter().rposition(|message| matches!(message, Message::User { .. }))
    }

    fn old_bytes(&self) -> usize {
        self.messages.iter().take(self.newest_answer).map(message_bytes).sum()
    }

    fn shorten_old_results(&mut self) {
        for message in self.messages.iter_mut().take(self.newest_answer) {
            if self.total <= self.target {
                return;
            }
            self.total -= shorten_result(message, KEPT_BYTES);
        }
    }

    /// An earlier request that takes over half of the target is cut to a quarter of it.
    fn shorten_huge_old_requests(&mut self) {
        let latest_request = self.latest_request().unwrap_or(0);
        for message in self.messages.iter_mut().take(latest_request) {
            if self.total <= self.target {
                return;
            }
            if let Message::User { text } = message
                && text.len() > self.target / 2 + KEPT_BYTES
            {
                self.total -= text.len();
                *text = clip(text, self.target / 4).into();
                self.total += text.len();
            }
        }
    }

    /// Drops old messages, each with the results that follow it, but leaves them a quarter of the target.
    fn drop_oldest_exchanges(&mut self) {
        while self.total > self.target && self.old_bytes() > self.target / 4 {
            let latest_request = self.latest_request();
            // Position 0 is the first request.
            let Some(start) = (1..self.newest_answer).find(|&position| Some(position) != latest_request) else {
                return;
            };
            let following = self.messages.iter().skip(start + 1);
            let results = following.take_while(|message| matches!(message, Message::Tool { .. })).count();

            for dropped in self.messages.drain(start..=start + results) {
                self.total -= message_bytes(&dropped);
            }
            self.newest_answer -= 1 + results;
        }
    }

    /// The model has yet to read these, so they are cut only if the whole is still half as much again as the target.
    fn shorten_newest_results(&mut self) {
        if self.total <= self.target / 2 * 3 {
            return;
        }
        let room = self.target.saturating_sub(self.old_bytes());
        let new_messages = self.messages.len() - self.newest_answer;
        let bytes_each = (room / new_messages.max(1)).max(KEPT_BYTES);
        for message in self.messages.iter_mut().skip(self.newest_answer) {
            shorten_result(message, bytes_each);
        }
    }
}

/// Cuts a tool's result to its first `kept_bytes`, without pictures, and gives how many bytes that saves.
fn shorten_result(message: &mut Message, kept_bytes: usize) -> usize {
    let before = message_bytes(message);
    let Message::Tool { text, images, .. } = message else { return 0 };

    let is_worth_cutting = text.len() > kept_bytes + 2 * TRIMMED.len() || !images.is_empty();
    if is_worth_cutting {
        *text = format!("{}{TRIMMED}", clip(text, kept_bytes));
        images.clear();
    }
    before.saturating_sub(message_bytes(message))
}

/// For a model that turns out to have no vision. Gives whether there were any.
pub(crate) fn drop_images(messages: &mut [Message]) -> bool {
    let mut had_any = false;
    for message in messages {
        if let Message::Tool { text, images, .. } = message
            && !images.is_empty()
        {
            images.clear();
            text.push_str(PICTURE_REFUSED);
            had_any = true;
        }
    }
    had_any
}

/// For a server that refuses the reasoning which it was sent back. Gives whether there was any.
pub(crate) fn drop_reasoning(messages: &mut [Message]) -> bool {
    let mut had_any = false;
    for message in messages {
        if let Message::Assistant(answer) = message {
            had_any |= answer.drop_reasoning();
        }
    }
    had_any
}
