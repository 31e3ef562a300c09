//! What a listener hands to the bot, and how it remembers where it was.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use toolrack_api::{ReplyTarget, Result};

use crate::{Account, BoxFuture};

/// A message that somebody wrote, on any service.
#[derive(Default)]
pub struct IncomingMessage {
    /// Its chat, its thread and its own id.
    pub target: ReplyTarget,
    /// The service's id for the sender.
    pub sender_id: String,
    /// How the model should know the sender.
    pub sender_name: String,
    /// What the sender typed, less the bot's name.
    pub text: String,
    /// What else the message holds or points to, in words.
    pub notes: Vec<String>,
    /// Its files.
    pub attachments: Vec<Attachment>,
    /// The id that it shares with the other messages of an album.
    pub album: Option<String>,
    /// When it was written, in seconds since 1970.
    pub time: i64,
    /// It names the bot, or answers it.
    pub is_addressed: bool,
    /// Its words are somebody else's, so they are never taken as a command.
    pub is_forwarded: bool,
}

/// A file of an incoming message, which has not been fetched yet.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Attachment {
    /// The sender's name for it.
    pub name: String,
    /// What the service finds it by: Telegram's file id, or Slack's address.
    pub source: String,
}

/// Where a listener puts what it receives. The bot has one for each service.
///
/// A listener confirms a message to its service only after `receive` has stored it, so a kill loses none.
pub trait Inbox: Send + Sync {
    /// The account under the settings as they are now.
    ///
    /// It fails while they lack the service, as they may during an edit, so that messages are left with the service.
    fn account(&self) -> Result<Account>;

    /// The name that a chat is stored under, if the settings allow the chat.
    fn allowed_chat_name(&self, chat_id: &str) -> Option<String>;

    /// Stores a message together with its receipt, and acts on it.
    fn receive(&self, message: IncomingMessage, receipt: Receipt) -> BoxFuture<'_, Result<()>>;

    /// Acts on a [`Button`](crate::Button) that a user pressed. Fails with what to tell that user.
    fn press_button(&self, user_id: &str, value: &str) -> Result<(), String>;

    /// Says that all that was written while the bot was away has been received.
    fn caught_up(&self);

    /// The stored offset.
    fn offset(&self) -> Option<UpdateOffset>;

    /// The stored mark of the chat with this name.
    fn history_mark(&self, chat_name: &str) -> HistoryMark;

    /// Changes the stored bookmarks.
    fn change_bookmarks(&self, change: BookmarkChange) -> BoxFuture<'_, Result<()>>;

    /// Writes a line to the log, unless it is there already.
    fn log_once(&self, message: String);
}

/// Notes that a message has come, and gives whether it is new. It is stored in the same step as the message.
pub type Receipt = Box<dyn FnOnce(&mut dyn Bookmarks) -> bool + Send>;

/// A change that is stored in one step.
pub type BookmarkChange = Box<dyn FnOnce(&mut dyn Bookmarks) + Send>;

/// What listeners keep across restarts.
pub trait Bookmarks {
    /// Sets where the next poll starts.
    fn set_offset(&mut self, offset: UpdateOffset);

    /// Notes that a chat has a new id.
    fn set_moved(&mut self, old_id: String, new_id: String);

    /// The names of all the chats that anything is stored about.
    fn chat_names(&self) -> Vec<String>;

    /// The mark of the chat with this name.
    fn history_mark(&mut self, chat_name: &str) -> &mut HistoryMark;
}

/// How far Telegram's numbered updates have been read.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub struct UpdateOffset {
    /// The bot's user id, since each bot's updates are numbered apart.
    pub(crate) bot: i64,
    /// The first update that has not been stored.
    pub(crate) next: i64,
    /// When this was set, in seconds since 1970.
    pub(crate) time: i64,
}

/// How far one chat has been read, on a service whose history is fetched, such as Slack.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct HistoryMark {
    /// The history has been read up to this message.
    pub(crate) read_to: Option<String>,
    /// The messages that were received lately, which may come again.
    pub(crate) seen: BTreeSet<String>,
    /// The threads that the bot is in, the latest last.
    pub(crate) threads: Vec<String>,
}
