//! Listening to Telegram, by long polling.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use toolrack_api::Result;

use super::requests::{AnswerCallbackQuery, GetUpdates};
use super::responses::{BotUser, CallbackQuery, Message, Response, Update};
use crate::failure::Refusal;
use crate::wire::{NoFields, decode};
use crate::{Account, ApiCall, Failure, Id, Inbox, Receipt, Retry, UpdateOffset};

const LONG_POLL_SECS: u32 = 30;
/// Telegram keeps an update for a day. After a quiet week it numbers them anew, and an old offset would skip those.
const MAX_OFFSET_AGE_SECS: i64 = 3 * 24 * 60 * 60;
/// Keeps the loop from spinning behind a proxy that answers a long poll at once.
const SHORTEST_POLL: Duration = Duration::from_millis(100);
/// How Telegram refuses a poll while somebody else takes this bot's updates.
const CONFLICT: Refusal = Refusal { http_status: 409 };

pub(super) async fn listen(account: Account, inbox: Box<dyn Inbox>) -> Result<()> {
    let me: Response<BotUser> = account.query(|| ApiCall::json("getMe", &NoFields {})).await?;
    account.host.log(format_args!("listening to Telegram as @{}", me.result.username));

    let mut retry = Retry::new(&account.host);
    let listener = Listener { account, inbox, me: me.result };
    // No poll waits until the backlog has been read.
    let mut wait_secs = 0;
    loop {
        let started = Instant::now();
        let new_updates = match listener.poll(wait_secs).await {
            Ok(count) => count,
            Err(failure) => {
                retry.wait_after(failure).await;
                continue;
            }
        };

        retry.reset();
        if new_updates == 0 {
            wait_secs = LONG_POLL_SECS;
            listener.inbox.caught_up();
            tokio::time::sleep(SHORTEST_POLL.saturating_sub(started.elapsed())).await;
        }
    }
}

struct Listener {
    account: Account,
    inbox: Box<dyn Inbox>,
    me: BotUser,
}

impl Listener {
    /// Handles one batch of updates, and gives how many were new.
    async fn poll(&self, wait_secs: u32) -> Result<usize, Failure> {
        let mut new_updates = 0;
        for update in self.get_updates(wait_secs).await? {
            let Some(update_id) = update.update_id else {
                continue;
            };
            if self.next_update_id().is_some_and(|next| update_id < next) {
                continue;
            }
            self.handle(update, self.offset_after(update_id)).await.map_err(Failure::temporary)?;
            new_updates += 1;
        }
        Ok(new_updates)
    }

    async fn get_updates(&self, wait_secs: u32) -> Result<Vec<Update>, Failure> {
        let request = GetUpdates {
            timeout: wait_secs,
            allowed_updates: &["message", "callback_query"],
            offset: self.next_update_id(),
        };
        match self.account.send(ApiCall::json("getUpdates", &request)).await {
            Ok(response) => Ok(decode::<Response<Vec<Update>>>(response).result),
            Err(mut failure) => {
                if failure.error.detail::<Refusal>() == Some(&CONFLICT) {
                    failure.error.message.push_str("; stop the other bot, or delete its webhook");
                }
                Err(failure)
            }
        }
    }

    /// The first update that has not been stored, unless the stored offset is another bot's or too old.
    fn next_update_id(&self) -> Option<i64> {
        let offset = self.inbox.offset()?;
        let age_secs = Timestamp::now().as_second().saturating_sub(offset.time);
        let is_valid = self.me.id == Id::Number(offset.bot) && age_secs < MAX_OFFSET_AGE_SECS;
        is_valid.then_some(offset.next)
    }

    fn offset_after(&self, update_id: i64) -> UpdateOffset {
        let bot = match self.me.id {
            Id::Number(id) => id,
            Id::Text(_) | Id::Missing => 0,
        };
        UpdateOffset { bot, next: update_id.saturating_add(1), time: Timestamp::now().as_second() }
    }

    /// Stores what the update says, in the same step as `offset`.
    async fn handle(&self, update: Update, offset: UpdateOffset) -> Result<()> {
        if let Some(message) = &update.message {
            if let Some(migration) = Migration::announced_by(message)
                && self.inbox.allowed_chat_name(&migration.old_id).is_some()
            {
                return self.follow_migration(migration, offset).await;
            }

            let incoming = message.to_incoming(&self.me);
            if !is_command_for_another_bot(&incoming.text) {
                let receipt: Receipt = Box::new(move |bookmarks| {
                    bookmarks.set_offset(offset);
                    true
                });
                return self.inbox.receive(incoming, receipt).await;
            }
        }

        self.inbox.change_bookmarks(Box::new(move |bookmarks| bookmarks.set_offset(offset))).await?;
        if let Some(press) = update.callback_query {
            self.handle_button(press);
        }
        Ok(())
    }

    async fn follow_migration(&self, migration: Migration, offset: UpdateOffset) -> Result<()> {
        let Migration { old_id, new_id } = migration;
        self.inbox.log_once(format!("the Telegram group {old_id} is now {new_id}, and is heard as before"));
        let stored = self.inbox.change_bookmarks(Box::new(move |bookmarks| {
            bookmarks.set_moved(old_id, new_id);
            bookmarks.set_offset(offset);
        }));
        stored.await
    }

    fn handle_button(&self, press: CallbackQuery) {
        let refusal = self.inbox.press_button(&press.from.id.to_string(), &press.data).err();
        let answer = AnswerCallbackQuery { callback_query_id: press.id, text: refusal.unwrap_or_default() };
        self.account.send_in_background(ApiCall::json("answerCallbackQuery", &answer));
    }
}

/// A group has become a supergroup, which has another id.
struct Migration {
    old_id: String,
    new_id: String,
}

impl Migration {
    /// Telegram announces it in both the old chat and the new one.
    fn announced_by(message: &Message) -> Option<Self> {
        let this_chat = message.chat.id.to_string();
        if let Some(new_id) = message.migrate_to_chat_id {
            return Some(Self { old_id: this_chat, new_id: new_id.to_string() });
        }
        let old_id = message.migrate_from_chat_id?;
        Some(Self { old_id: old_id.to_string(), new_id: this_chat })
    }
}

/// Such as `/stop@other_bot`. This bot's own name has been taken out of `text` already.
fn is_command_for_another_bot(text: &str) -> bool {
    if !text.starts_with('/') {
        return false;
    }
    let command = text.split_whitespace().next().unwrap_or_default();
    command.contains('@') && command.to_lowercase().ends_with("bot")
}
