//! Fetching what was written while the bot was away, which Slack sends again for only five minutes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use toolrack_api::Result;

use super::incoming::seconds;
use super::is_user_id;
use super::listener::Listener;
use super::requests::HistoryQuery;
use super::responses::{HistoryPage, Message};
use crate::{ApiCall, Bookmarks, HistoryMark};

const MESSAGES_PER_PAGE: usize = 200;
const MAX_PAGES: usize = 100;
/// How long after its time a message may still be sent again.
const MAX_REDELIVERY_SECS: f64 = 2.0 * 24.0 * 60.0 * 60.0;

impl Listener {
    /// Receives the missed messages of every allowed chat.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let mut channels = self.inbox.account()?.settings.allowed_chats();
        channels.retain(|id| !is_user_id(id));

        let chat_names: Vec<_> = channels.iter().map(|id| self.account.service.chat_name(id)).collect();
        self.inbox.change_bookmarks(Box::new(move |bookmarks| start_marks(bookmarks, &chat_names))).await?;

        for channel in &channels {
            self.catch_up_on(channel).await?;
        }
        Ok(())
    }

    async fn catch_up_on(&self, channel: &str) -> Result<()> {
        let chat_name = self.account.service.chat_name(channel);
        let mark = self.inbox.history_mark(&chat_name);
        let oldest = mark.read_to.unwrap_or_default();

        let mut messages = match self.messages_since(channel, None, &oldest).await {
            Ok(messages) => messages,
            Err(error) => {
                self.inbox.log_once(format!("cannot look for missed messages in {chat_name}: {}", error.message));
                return Ok(());
            }
        };
        let newest = messages.iter().max_by(|a, b| a.time().total_cmp(&b.time()));
        let read_to = newest.and_then(|message| message.ts.clone()).unwrap_or_else(|| oldest.clone());

        for thread in threads_to_read(&messages, mark.threads) {
            // A thread may have been deleted.
            if let Ok(replies) = self.messages_since(channel, Some(&thread), &oldest).await {
                messages.extend(replies);
            }
        }

        messages.retain(|message| message.time() > seconds(&oldest));
        messages.sort_by(|a, b| a.time().total_cmp(&b.time()));
        for message in &messages {
            self.receive_message(channel, message).await?;
        }

        let stored = self.inbox.change_bookmarks(Box::new(move |bookmarks| {
            advance_mark(bookmarks.history_mark(&chat_name), read_to);
        }));
        stored.await
    }

    /// All the pages of a chat's history, or of one of its threads.
    async fn messages_since(&self, channel: &str, thread: Option<&str>, oldest: &str) -> Result<Vec<Message>> {
        let method = if thread.is_some() { "conversations.replies" } else { "conversations.history" };
        let mut query = HistoryQuery { channel, oldest, limit: MESSAGES_PER_PAGE, ts: thread, cursor: None };

        let mut messages = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: HistoryPage = self.account.query(|| ApiCall::form(method, &query)).await?;
            messages.extend(page.messages);

            let next_cursor = page.response_metadata.next_cursor;
            if next_cursor.is_empty() {
                break;
            }
            query.cursor = Some(next_cursor);
        }
        Ok(messages)
    }
}

/// A chat that is newly allowed is read from now on, since what was written before is not for the bot.
fn start_marks(bookmarks: &mut dyn Bookmarks, allowed_chat_names: &[String]) {
    for name in bookmarks.chat_names() {
        if !allowed_chat_names.contains(&name) {
            bookmarks.history_mark(&name).read_to = None;
        }
    }

    let now = Timestamp::now();
    for name in allowed_chat_names {
        let mark = bookmarks.history_mark(name);
        if mark.read_to.is_none() {
            mark.read_to = Some(format!("{}.{:06}", now.as_second(), now.subsec_microsecond()));
        }
    }
}

/// Moves the mark on, and forgets the messages that are too old to come again.
fn advance_mark(mark: &mut HistoryMark, read_to: String) {
    forget_old_messages(mark, seconds(&read_to));
    move_forward(mark, read_to);
}

/// Forgets the messages that are too old to be sent again at the time `now`.
pub(super) fn forget_old_messages(mark: &mut HistoryMark, now: f64) {
    let cutoff = now - MAX_REDELIVERY_SECS;
    let old: Vec<String> = mark.seen.extract_if(.., |ts| seconds(ts) <= cutoff).collect();
    for ts in old {
        // If the history gave it again, it would count as new.
        move_forward(mark, ts);
    }
}

fn move_forward(mark: &mut HistoryMark, read_to: String) {
    if mark.read_to.as_deref().is_none_or(|current| seconds(current) < seconds(&read_to)) {
        mark.read_to = Some(read_to);
    }
}

/// The threads that the bot is in, and those below the missed messages.
fn threads_to_read(missed: &[Message], joined_threads: Vec<String>) -> BTreeSet<String> {
    let mut threads = BTreeSet::from_iter(joined_threads);
    for message in missed {
        if message.reply_count > 0
            && let Some(ts) = &message.ts
        {
            threads.insert(ts.clone());
        }
    }
    threads
}
