//! Sending an answer. A part goes again only if it is known not to have arrived.

use toolrack_chat_services::{Chat, Failure, FailureKind, MessageBody, Quote, Retry};

use crate::state::{QueueEntry, push_bounded};
use crate::worker::Worker;

const UNCONFIRMED_NOTICE: &str = "The connection broke while I answered. If the answer is missing, /again repeats it.";
const REFUSED_NOTICE: &str =
    "This chat's service refused my answer, or a part of it. Ask me to put it another way, or to send it as a file.";
const MAX_UNCONFIRMED_ANSWERS: usize = 10;

/// What came of one part of an answer.
enum PartOutcome {
    Arrived,
    /// It went out, and may or may not have arrived.
    Unconfirmed,
    Refused,
}

impl Worker {
    /// Sends the entry's parts, and takes it off the queue.
    pub async fn deliver(&self, entry: &QueueEntry) {
        let (mut is_unconfirmed, mut is_refused) = (false, false);
        for (index, part) in entry.parts.iter().enumerate() {
            let is_first = index == 0;
            if is_first && entry.is_in_flight {
                // The bot ended while this part was on its way.
                self.update_entry(finish_part).await;
                is_unconfirmed = true;
                continue;
            }

            let quote = if is_first { self.quote_for(entry) } else { None };
            match self.send_part(part.clone(), quote).await {
                PartOutcome::Arrived => {}
                PartOutcome::Unconfirmed => is_unconfirmed = true,
                PartOutcome::Refused => {
                    self.update_entry(finish_part).await;
                    is_refused = true;
                }
            }
        }

        // A notice that is itself lost gets no further one.
        let is_notice = [UNCONFIRMED_NOTICE, REFUSED_NOTICE].contains(&entry.text.as_str());
        if is_unconfirmed && !is_notice {
            self.replace_with(UNCONFIRMED_NOTICE).await;
        } else if is_refused && !is_notice {
            self.replace_with(REFUSED_NOTICE).await;
        } else {
            self.update_chat(|chat| chat.queue.pop_front()).await;
        }
    }

    /// In a group, an answer shows which message it is for.
    fn quote_for<'a>(&self, entry: &'a QueueEntry) -> Option<Quote<'a>> {
        if !self.active_chat.is_group {
            return None;
        }
        Some(Quote { message_id: entry.target.message.as_deref()?, is_optional: true })
    }

    /// Keeps the answer for `/again`, and turns its entry into the delivery of `notice`.
    async fn replace_with(&self, notice: &str) {
        let notice_parts = self.chat().await.render(notice);
        self.update_chat(|chat| {
            let Some(entry) = chat.queue.front_mut() else {
                return;
            };
            let answer = std::mem::replace(&mut entry.text, notice.to_owned());
            entry.parts = notice_parts.clone().into();
            push_bounded(&mut chat.unconfirmed_answers, answer, MAX_UNCONFIRMED_ANSWERS);
        })
        .await;
    }

    /// Sends the next part, and outlasts outages and rate limits.
    async fn send_part(&self, mut part: MessageBody, quote: Option<Quote<'_>>) -> PartOutcome {
        let mut retry = Retry::new(&self.bot.host);
        loop {
            let chat = self.chat().await;
            let Err(failure) = self.send_part_once(&chat, &part, quote).await else {
                return PartOutcome::Arrived;
            };

            if failure.kind == FailureKind::Refused
                && let Some(plain) = self.service.without_styles(&part)
            {
                part = plain;
                continue;
            }

            match failure.kind {
                FailureKind::Moved(new_id) if new_id.to_string() != chat.id => self.record_move(&chat, new_id).await,
                FailureKind::Down | FailureKind::RateLimited(_) | FailureKind::BadToken => {
                    retry.wait_after(failure).await;
                }
                FailureKind::Unconfirmed => {
                    self.log_lost_answer(&chat, &failure);
                    return PartOutcome::Unconfirmed;
                }
                FailureKind::Refused | FailureKind::Moved(_) => {
                    self.log_lost_answer(&chat, &failure);
                    return PartOutcome::Refused;
                }
            }
        }
    }

    /// Stores that the part is going out, sends it, and stores what came of that.
    async fn send_part_once(&self, chat: &Chat, part: &MessageBody, quote: Option<Quote<'_>>) -> Result<(), Failure> {
        let _delays_a_stop = self.bot.sending.read().await;
        self.update_entry(|entry| entry.is_in_flight = true).await;

        let sent = chat.send_body_once(part, quote).await;
        let may_have_arrived = match &sent {
            Ok(()) => true,
            Err(failure) => failure.kind == FailureKind::Unconfirmed,
        };

        if may_have_arrived {
            self.update_entry(finish_part).await;
        } else {
            self.update_entry(|entry| entry.is_in_flight = false).await;
        }
        sent
    }

    async fn record_move(&self, chat: &Chat, new_id: i64) {
        let stored = self.bot.update(|state| {
            let first_id = state.ids_of(&chat.id).first;
            state.moved.insert(first_id, new_id.to_string());
        });
        stored.await;
    }

    fn log_lost_answer(&self, chat: &Chat, failure: &Failure) {
        self.bot.log(format_args!("the answer to {chat} may be missing: {}", failure.error.message));
    }
}

/// Takes the first part off, so that it is never sent again.
fn finish_part(entry: &mut QueueEntry) {
    entry.parts.pop_front();
    entry.is_in_flight = false;
}
