//! What can be done in a chat, as each service's requests.

mod exchange;

use std::time::Duration;

use serde_json::{Value, json};
use toolrack_api::{Output, Rendered, Result, bail, error};

pub use exchange::{Account, Cause, Fault, Upload};

use crate::render::{Styled, for_slack};
use crate::{Chat, Service};

const TRIES: usize = 5;
const MAX_PAUSE_SECS: u64 = 30;
const MAX_PARTS: usize = 20;
const MAX_TEXT_BYTES: usize = 1 << 20;
/// Telegram's reactions are spelt without it.
const EMOJI_SELECTOR: char = '\u{fe0f}';

fn telegram_id(id: &str) -> Result<i64> {
    id.trim().parse().map_err(|_| error!(InvalidArguments, "a Telegram message_id is a number"))
}

impl Chat {
    /// One request about this chat, sent once.
    pub async fn exchange(&self, method: &str, mut fields: Value, upload: Option<&Upload>) -> Result<Value, Fault> {
        let number = |id: &str| id.parse::<i64>().map_or(id.into(), Value::from);
        match self.service() {
            Service::Telegram => fields["chat_id"] = number(&self.id),
            Service::Slack => fields["channel"] = self.id.clone().into(),
            Service::Line => fields["to"] = self.id.clone().into(),
        }
        match &self.thread {
            Some(thread) if method.starts_with("send") => fields["message_thread_id"] = number(thread),
            Some(thread) if method == "chat.postMessage" => fields["thread_ts"] = thread.clone().into(),
            _ => {}
        }
        // For a preview the service fetches a link, by which a model with no right to the network could reach it.
        match method {
            _ if !self.is_answered => {}
            "sendMessage" | "editMessageText" => fields["link_preview_options"] = json!({ "is_disabled": true }),
            "chat.postMessage" => (fields["unfurl_links"], fields["unfurl_media"]) = (false.into(), false.into()),
            _ => {}
        }
        self.account.exchange(method, &fields, upload).await
    }

    /// Like `exchange`, but it waits out a short rate limit and follows a group that has moved.
    pub async fn call(&mut self, method: &str, fields: Value, upload: Option<&Upload>) -> Result<Value> {
        for _ in 0..TRIES {
            match self.exchange(method, fields.clone(), upload).await {
                Err(Fault(Cause::Moved(id), _)) => self.id = id.to_string(),
                Err(Fault(Cause::Limited(seconds @ ..=MAX_PAUSE_SECS), _)) => {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                outcome => return Ok(outcome?),
            }
        }
        bail!(Unavailable, "{} still takes no messages after {TRIES} tries", self.service().name())
    }

    /// The method that sends a message, and where its answer has the message's id.
    pub fn sending(&self) -> (&'static str, &'static str) {
        match self.service() {
            Service::Telegram => ("sendMessage", "/result/message_id"),
            Service::Slack => ("chat.postMessage", "/ts"),
            Service::Line => ("v2/bot/message/push", "/sentMessages/0/id"),
        }
    }

    /// The fields that hold the Markdown `content`, for each message.
    pub fn render(&self, content: &str) -> Vec<Value> {
        let content = self.account.rack.redacted(content);
        let styled = || Styled::of(&content, self.service() == Service::Line);
        match self.service() {
            Service::Telegram => {
                styled().parts(4096).iter().map(|(text, styles)| json!({ "text": text, "entities": styles })).collect()
            }
            Service::Slack => for_slack(&content, 12_000).iter().map(|text| json!({ "markdown_text": text })).collect(),
            Service::Line => {
                let message = |text: &str| json!({ "messages": [{ "type": "text", "text": text }] });
                styled().parts(5000).iter().map(|(text, _)| message(text)).collect()
            }
        }
    }

    fn parts(&self, content: &str) -> Result<Vec<Value>> {
        if content.len() > MAX_TEXT_BYTES {
            bail!(TooLarge, "the text is over 1 MiB; send a file instead");
        }
        let parts = self.render(content);
        match parts.len() {
            0 => bail!(InvalidArguments, "there is no text to send"),
            1..=MAX_PARTS => Ok(parts),
            count => {
                bail!(TooLarge, "that would be {count} messages, and {MAX_PARTS} is the most; send a file instead")
            }
        }
    }

    pub(crate) fn outcome(&self, what: &str, ids: &[Value]) -> Rendered {
        let listed = ids.iter().map(Value::text).collect::<Vec<_>>().join(", ");
        let data = json!({ "channel": self.to_string(), "message_id": ids.first(), "message_ids": ids });
        Rendered { data, text: format!("{what} {listed} in {self}.") }
    }

    /// Sends Markdown, in as many messages as it takes.
    pub async fn send(&mut self, content: &str, reply_to: Option<&str>) -> Result<Rendered> {
        let (parts, mut ids) = (self.parts(content)?, Vec::new());
        let (method, id) = self.sending();
        for mut part in parts.clone() {
            match (self.service(), reply_to) {
                (Service::Telegram, Some(id)) if ids.is_empty() => {
                    part["reply_parameters"] = json!({ "message_id": telegram_id(id)? });
                }
                (Service::Slack, Some(id)) if self.message.as_deref() != Some(id) || self.thread.is_none() => {
                    self.thread = Some(id.into());
                }
                _ => {}
            }
            match self.call(method, part, None).await {
                Ok(answer) => ids.push(answer.pointer(id).cloned().unwrap_or_default()),
                Err(error) if ids.is_empty() => return Err(error),
                Err(error) => {
                    return Err(error.within(format!("only {} of {} parts were sent", ids.len(), parts.len())));
                }
            }
        }
        Ok(self.outcome("Sent", &ids))
    }

    /// A request about one message, by Telegram's or Slack's method.
    pub async fn about(&mut self, id: &str, methods: [&str; 2], mut fields: Value) -> Result<[Value; 1]> {
        let (method, key, id) = match self.service() {
            Service::Telegram => (methods[0], "message_id", telegram_id(id)?.into()),
            _ => (methods[1], if methods[1].starts_with("chat.") { "ts" } else { "timestamp" }, json!(id)),
        };
        fields[key] = id.clone();
        self.call(method, fields, None).await.map(|_| [id])
    }

    pub(crate) async fn edit(&mut self, id: &str, content: &str) -> Result<Rendered> {
        let Ok([part]) = <[Value; 1]>::try_from(self.parts(content)?) else {
            bail!(TooLarge, "an edit must fit one message; shorten it, or send the rest");
        };
        self.about(id, ["editMessageText", "chat.update"], part).await.map(|ids| self.outcome("Edited", &ids))
    }

    pub(crate) async fn delete(&mut self, id: &str) -> Result<Rendered> {
        self.about(id, ["deleteMessage", "chat.delete"], json!({})).await.map(|ids| self.outcome("Deleted", &ids))
    }

    pub(crate) async fn react(&mut self, id: &str, emoji: &str, is_big: bool) -> Result<Rendered> {
        let emoji = emoji.trim().trim_matches(':');
        let fields = match (self.service(), emoji.is_ascii()) {
            (Service::Telegram, false) => {
                json!({ "reaction": [{ "type": "emoji", "emoji": emoji.replace(EMOJI_SELECTOR, "") }], "is_big": is_big })
            }
            (Service::Telegram, true) => bail!(InvalidArguments, "Telegram takes the emoji itself, such as 👍 or 👀"),
            (_, true) if !emoji.is_empty() => json!({ "name": emoji }),
            _ => bail!(InvalidArguments, "Slack takes an emoji's name, such as thumbsup or eyes"),
        };
        let methods = ["setMessageReaction", "reactions.add"];
        self.about(id, methods, fields).await.map(|ids| self.outcome("Reacted to", &ids))
    }
}
