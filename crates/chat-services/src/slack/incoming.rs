//! Handing Slack's messages and commands to the inbox.

use jiff::Timestamp;
use toolrack_api::{ReplyTarget, Result, clip};

use super::Slack;
use super::history::forget_old_messages;
use super::listener::Listener;
use super::responses::{Message, SlashCommand};
use crate::{Attachment, ChatService, HistoryMark, IncomingMessage, Receipt};

const MAX_REMEMBERED_THREADS: usize = 20;
const MAX_SHARED_BYTES: usize = 2000;

/// The time that a message's id stands for, in seconds since 1970.
pub(super) fn seconds(ts: &str) -> f64 {
    ts.parse().unwrap_or_default()
}

impl Listener {
    /// One message can come several times: as a message, as a mention, sent again, and from the history.
    pub(super) async fn receive_message(&self, channel: &str, message: &Message) -> Result<()> {
        let (Some(user), Some(ts)) = (&message.user, &message.ts) else {
            return Ok(());
        };
        if !message.is_written_by_a_person() || *user == self.bot_user_id {
            return Ok(());
        }

        let chat_name = self.inbox.allowed_chat_name(channel);
        let is_group = Slack.is_group(channel);
        let thread = match &message.thread_ts {
            Some(thread) => Some(thread.clone()),
            // In a channel the answer opens a thread.
            None if is_group => Some(ts.clone()),
            None => None,
        };

        let mention = format!("<@{}>", self.bot_user_id);
        let is_addressed = message.text.contains(&mention) || self.is_in_thread(chat_name.as_ref(), thread.as_ref());
        let joined_thread = if is_addressed || !is_group { thread.clone() } else { None };

        let incoming = IncomingMessage {
            target: ReplyTarget { chat: channel.to_owned(), thread, message: Some(ts.clone()) },
            sender_id: user.clone(),
            sender_name: format!("<@{user}>"),
            text: unescape(&message.text.replace(&mention, "")),
            notes: message.notes(),
            attachments: message.downloadable_files(),
            time: message.time() as i64,
            is_addressed,
            ..IncomingMessage::default()
        };

        let ts = ts.clone();
        let receipt: Receipt = Box::new(move |bookmarks| match chat_name {
            Some(chat_name) => note_message(bookmarks.history_mark(&chat_name), ts, joined_thread),
            None => true,
        });
        self.inbox.receive(incoming, receipt).await
    }

    /// Whether the bot takes part in this thread.
    fn is_in_thread(&self, chat_name: Option<&String>, thread: Option<&String>) -> bool {
        let (Some(chat_name), Some(thread)) = (chat_name, thread) else {
            return false;
        };
        self.inbox.history_mark(chat_name).threads.contains(thread)
    }

    pub(super) async fn receive_command(&self, slash: SlashCommand) -> Result<()> {
        let Some(command) = slash.command else {
            return Ok(());
        };
        let incoming = IncomingMessage {
            target: ReplyTarget { chat: slash.channel_id.to_string(), ..ReplyTarget::default() },
            sender_id: slash.user_id.to_string(),
            sender_name: slash.user_id.to_string(),
            text: format!("{command} {}", slash.text),
            time: Timestamp::now().as_second(),
            is_addressed: true,
            ..IncomingMessage::default()
        };
        // A command has no id, so each counts as new.
        self.inbox.receive(incoming, Box::new(|_| true)).await
    }
}

/// Notes that the message `ts` has come, and gives whether it is new.
fn note_message(mark: &mut HistoryMark, ts: String, joined_thread: Option<String>) -> bool {
    if let Some(thread) = joined_thread {
        mark.threads.retain(|known| *known != thread);
        mark.threads.push(thread);
        let excess = mark.threads.len().saturating_sub(MAX_REMEMBERED_THREADS);
        mark.threads.drain(..excess);
    }
    if mark.read_to.is_none() {
        mark.read_to = Some(ts.clone());
    }
    forget_old_messages(mark, seconds(&ts));
    mark.seen.insert(ts)
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

impl Message {
    /// In seconds since 1970.
    pub(super) fn time(&self) -> f64 {
        seconds(self.ts.as_deref().unwrap_or_default())
    }

    /// False for a bot's message, an edit, a notice that somebody joined, and so on.
    fn is_written_by_a_person(&self) -> bool {
        let is_message = matches!(self.kind.as_str(), "message" | "app_mention");
        let is_ordinary =
            matches!(self.subtype.as_deref(), None | Some("file_share" | "thread_broadcast" | "me_message"));
        is_message && is_ordinary && self.bot_id.is_none()
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for shared in &self.attachments {
            if let Some(text) = &shared.text {
                notes.push(format!("Shared with it: {}", clip(text, MAX_SHARED_BYTES)));
            }
        }
        notes
    }

    fn downloadable_files(&self) -> Vec<Attachment> {
        let mut attachments = Vec::new();
        for file in &self.files {
            if let Some(address) = file.url_private_download.as_ref().or(file.url_private.as_ref()) {
                let name = file.name.as_deref().unwrap_or("file");
                attachments.push(Attachment { name: name.to_owned(), source: address.clone() });
            }
        }
        attachments
    }
}
