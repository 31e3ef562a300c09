//! The contents of `bot.json`: what has been received and not yet answered, and how far each service has been read.
//!
//! The keys are a stored format. A field whose name differs from its key has a `rename`.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use toolrack_api::ReplyTarget;
use toolrack_api::util::random_name;
use toolrack_chat_services::{Attachment, Bookmarks, HistoryMark, MessageBody, UpdateOffset};

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct State {
    pub format: u64,
    #[serde(rename = "telegram")]
    pub offset: Option<UpdateOffset>,
    /// The new id of each chat that has moved, by its first id. A Telegram group moves when it becomes a supergroup.
    pub moved: BTreeMap<String, String>,
    /// In seconds since 1970.
    pub last_heartbeat: i64,
    /// By name, such as `telegram:42`.
    pub chats: BTreeMap<String, ChatState>,
}

/// All that is kept of one chat.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct ChatState {
    /// The id of the agent's record of the conversation.
    #[serde(rename = "conversation")]
    pub conversation_record: Option<String>,
    /// The id of its record of the heartbeats.
    #[serde(rename = "heartbeat")]
    pub heartbeat_record: Option<String>,
    /// The first entry is the one that is being worked on.
    pub queue: VecDeque<QueueEntry>,
    pub last_answer: String,
    /// The answers that may not have arrived, until `/again` asks for them.
    #[serde(rename = "in_doubt")]
    pub unconfirmed_answers: Vec<String>,
    /// What the agent said here at its latest heartbeats.
    #[serde(rename = "told")]
    pub reminders: Vec<String>,
    /// How many of the last `reminders` the conversation has yet to learn of.
    #[serde(rename = "untold")]
    pub new_reminders: usize,
    #[serde(flatten)]
    pub history: HistoryMark,
}

/// One thing to do in a chat.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct QueueEntry {
    pub id: String,
    #[serde(rename = "work")]
    pub kind: EntryKind,
    #[serde(rename = "spot")]
    pub target: ReplyTarget,
    /// What the agent is told. For a delivery, its answer.
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// Telegram sends an album as a message for each picture. Those with the same id become one entry.
    pub album: Option<String>,
    /// How often the agent has been started on it.
    pub starts: u32,
    /// The answer's messages that are still to be sent.
    pub parts: VecDeque<MessageBody>,
    /// The first of those has gone out, and the service has not yet responded.
    pub is_in_flight: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryKind {
    /// Run the agent on somebody's message.
    #[default]
    Message,
    /// Run the agent on what is due.
    Heartbeat,
    /// `/new`.
    NewConversation,
    /// `/again`.
    Repeat,
    /// Send the answer. Each other kind turns into this one.
    Delivery,
}

/// A chat's two ids, which are the same unless it has moved.
pub(crate) struct ChatIds {
    pub first: String,
    pub latest: String,
}

impl QueueEntry {
    pub fn new(kind: EntryKind, target: ReplyTarget, text: String) -> Self {
        Self { id: random_name('j'), kind, target, text, ..Self::default() }
    }
}

impl State {
    pub fn chat_mut(&mut self, name: &str) -> &mut ChatState {
        self.chats.entry(name.to_owned()).or_default()
    }

    /// Both ids of the chat that has, or had, this one.
    pub fn ids_of(&self, id: &str) -> ChatIds {
        for (first, latest) in &self.moved {
            if first == id || latest == id {
                return ChatIds { first: first.clone(), latest: latest.clone() };
            }
        }
        ChatIds { first: id.to_owned(), latest: id.to_owned() }
    }
}

impl Bookmarks for State {
    fn set_offset(&mut self, offset: UpdateOffset) {
        self.offset = Some(offset);
    }

    fn set_moved(&mut self, old_id: String, new_id: String) {
        self.moved.insert(old_id, new_id);
    }

    fn chat_names(&self) -> Vec<String> {
        self.chats.keys().cloned().collect()
    }

    fn history_mark(&mut self, chat_name: &str) -> &mut HistoryMark {
        &mut self.chat_mut(chat_name).history
    }
}

/// Adds `item`, and drops the oldest items beyond `max_len`.
pub(crate) fn push_bounded(items: &mut Vec<String>, item: String, max_len: usize) {
    items.push(item);
    let excess = items.len().saturating_sub(max_len);
    items.drain(..excess);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn format_1_is_written_as_it_was_read() {
        let entry = json!({
            "id": "j1", "work": "delivery", "spot": { "chat": "-7", "thread": null, "message": "3" }, "text": "hi",
            "attachments": [{ "name": "a.txt", "source": "f1" }], "album": "g", "starts": 1,
            "parts": [{ "text": "hi", "entities": [] }], "is_in_flight": true,
        });
        let chat = json!({
            "conversation": "t1", "heartbeat": "t2", "queue": [entry], "last_answer": "hi", "in_doubt": ["a"],
            "told": ["b"], "untold": 1, "read_to": "1.5", "seen": ["1.5"], "threads": ["1.2"],
        });
        let stored = json!({
            "format": 1, "telegram": { "bot": 9, "next": 4, "time": 5 }, "moved": { "-7": "-1007" },
            "last_heartbeat": 6, "chats": { "telegram:-7": chat },
        });

        let state = State::deserialize(&stored).unwrap();
        assert_eq!(serde_json::to_string(&state).unwrap(), stored.to_string());
    }
}
