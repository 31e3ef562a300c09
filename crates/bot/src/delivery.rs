//! Sending an answer. A part goes again only if it is known not to have arrived.

use serde_json::{Value, json};
use toolrack_chat::{Cause, Fault, Service};

use crate::retry::Retry;
use crate::store::Job;
use crate::worker::Worker;

const IN_DOUBT: &str = "The connection broke while I answered. If the answer is missing, /again repeats it.";
const KEPT_IN_DOUBT: usize = 10;

impl Worker {
    /// Sends the job's parts, and takes it off the queue.
    pub async fn deliver(&self, job: &Job) {
        let (mut is_in_doubt, mut is_first) = (false, true);
        for part in &job.parts {
            let was_cut_off = is_first && job.is_in_flight;
            let mut part = part.clone();
            if let Some(id) = job.spot.message.as_ref().and_then(|id| id.parse::<i64>().ok())
                && is_first
                && self.service == Service::Telegram
                && self.venue.is_group
            {
                part["reply_parameters"] = json!({ "message_id": id, "allow_sending_without_reply": true });
            }
            match if was_cut_off { Some(Cause::Unknown) } else { self.send(part).await } {
                Some(Cause::Unknown) => is_in_doubt = true,
                Some(_) => break,
                None => {}
            }
            if was_cut_off {
                self.keep_job(strike_off).await;
            }
            is_first = false;
        }
        if is_in_doubt && job.text != IN_DOUBT {
            let parts = self.chat().await.render(IN_DOUBT);
            self.keep(|room| {
                if let Some(job) = room.queue.front_mut() {
                    job.parts = parts.clone().into();
                    room.in_doubt.push(std::mem::replace(&mut job.text, IN_DOUBT.into()));
                    room.in_doubt.drain(..room.in_doubt.len().saturating_sub(KEPT_IN_DOUBT));
                }
            })
            .await;
        } else {
            self.keep(|room| room.queue.pop_front()).await;
        }
    }

    /// Sends the next part and strikes it off. Gives why it may not have arrived.
    async fn send(&self, mut part: Value) -> Option<Cause> {
        let mut retry = Retry::default();
        loop {
            let chat = self.chat().await;
            let fault = {
                let _on_its_way = self.bot.sending.read().await;
                self.keep_job(|job| job.is_in_flight = true).await;
                let fault = chat.exchange(chat.sending().0, part.clone(), None).await.err();
                match fault {
                    None | Some(Fault(Cause::Unknown, _)) => self.keep_job(strike_off).await,
                    Some(_) => self.keep_job(|job| job.is_in_flight = false).await,
                }
                fault?
            };
            match fault.0 {
                Cause::Moved(id) if id.to_string() != chat.id => {
                    self.bot.keep(|state| state.moved.insert(state.ids_of(&chat.id).0, id.to_string())).await;
                }
                // Telegram refuses a whole message for one link that it does not like.
                Cause::Refused if part["entities"].as_array().is_some_and(|styles| !styles.is_empty()) => {
                    part["entities"] = json!([]);
                }
                Cause::Down | Cause::Limited(_) | Cause::Token => retry.after(fault, &self.bot).await,
                cause => {
                    self.bot.log(format_args!("the answer to {chat} may be missing: {}", fault.1.message));
                    return Some(cause);
                }
            }
        }
    }
}

fn strike_off(job: &mut Job) {
    job.parts.pop_front();
    job.is_in_flight = false;
}
