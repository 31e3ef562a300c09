//! The chat that a session answers.

use std::sync::Mutex;

use toolrack_types::lock;

/// A chat, as the session that answers it and that session's children see it.
#[derive(Debug)]
pub struct ActiveChat {
    /// Such as `telegram:42`. It keys the chat's memory, so it stays when the chat's id changes.
    pub name: String,
    /// More than one person reads it.
    pub is_group: bool,
    target: Mutex<ReplyTarget>,
}

/// What is being answered.
#[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct ReplyTarget {
    /// The chat's id today.
    pub chat: String,
    /// The thread or topic.
    pub thread: Option<String>,
    /// The message.
    pub message: Option<String>,
}

impl ActiveChat {
    /// A chat in which nothing is being answered yet.
    pub fn new(name: String, is_group: bool) -> Self {
        Self { name, is_group, target: Mutex::default() }
    }

    /// What is being answered.
    pub fn reply_target(&self) -> ReplyTarget {
        lock(&self.target).clone()
    }
}

/// Says what is being answered. Only a front end may, since sending there needs no approval.
pub fn set_reply_target(chat: &ActiveChat, target: ReplyTarget) {
    *lock(&chat.target) = target;
}
