//! Fetching what was written while the bot was away, which Slack sends again for only five minutes.

use serde_json::{Value, json};
use toolrack_api::{Output, Result};
use toolrack_chat::Service;

use super::Listener;
use super::messages::seconds;
use crate::retry::Retry;
use crate::store::State;

const PAGE: usize = 200;
const MAX_PAGES: usize = 100;
/// How long after its time a message may still be sent again.
const LATE_SECS: f64 = 2.0 * 86_400.0;

impl Listener {
    async fn pages(&self, method: &str, mut fields: Value) -> Result<Vec<Value>> {
        let mut messages = Vec::new();
        for _ in 0..MAX_PAGES {
            let mut page = Retry::until_answered(&self.bot, || self.account.exchange(method, &fields, None)).await?;
            messages.extend(page["messages"].as_array_mut().map(std::mem::take).unwrap_or_default());
            match page["response_metadata"]["next_cursor"].as_str() {
                None | Some("") => break,
                Some(cursor) => fields["cursor"] = cursor.into(),
            }
        }
        Ok(messages)
    }

    pub(super) async fn catch_up(&self) -> Result<()> {
        let allowed = self.bot.account_to_hear(Service::Slack)?.settings.allowed();
        let rooms: Vec<_> =
            allowed.iter().filter(|id| !id.starts_with(['U', 'W'])).map(|id| format!("slack:{id}")).collect();
        // What was written before a chat was allowed is not for the bot.
        let begin = |state: &mut State| {
            state.chats.iter_mut().filter(|(name, _)| !rooms.contains(name)).for_each(|(_, room)| room.read_to = None);
            let now = jiff::Timestamp::now();
            let now = format!("{}.{:06}", now.as_second(), now.subsec_microsecond());
            rooms.iter().for_each(|name| _ = state.room(name).read_to.get_or_insert(now.clone()));
        };
        self.bot.store.change(begin)?;
        for name in &rooms {
            self.catch_up_on(name, name.trim_start_matches("slack:")).await?;
        }
        Ok(())
    }

    async fn catch_up_on(&self, name: &str, channel: &str) -> Result<()> {
        let room = self.bot.store.room(name);
        let oldest = room.read_to.unwrap_or_default();
        let time = |message: &Value| seconds(&message["ts"].text());
        let fields = json!({ "channel": channel, "oldest": oldest, "limit": PAGE });
        let mut messages = match self.pages("conversations.history", fields.clone()).await {
            Ok(messages) => messages,
            Err(error) => {
                self.bot.log_once(format!("cannot look for missed messages in {name}: {}", error.message));
                return Ok(());
            }
        };
        let latest = messages.iter().max_by(|a, b| time(a).total_cmp(&time(b))).map(|message| message["ts"].text());
        let with_replies = messages.iter().filter(|message| message["reply_count"].as_u64() > Some(0));
        let mut threads: Vec<_> = with_replies.map(|message| message["ts"].text()).chain(room.threads).collect();
        threads.sort_unstable();
        threads.dedup();
        for thread in threads {
            let mut fields = fields.clone();
            fields["ts"] = thread.into();
            // A thread may have been deleted.
            messages.extend(self.pages("conversations.replies", fields).await.unwrap_or_default());
        }
        messages.retain(|message| time(message) > seconds(&oldest));
        messages.sort_by(|a, b| time(a).total_cmp(&time(b)));
        messages.iter().try_for_each(|message| self.hear(channel, message))?;
        self.bot.store.change(|state| {
            let room = state.room(name);
            let read_to = seconds(room.read_to.insert(latest.unwrap_or(oldest)));
            room.seen.retain(|ts| seconds(ts) > read_to - LATE_SECS);
        })
    }
}
