//! What can be done in a chat, as each service's requests.

mod exchange;

use serde_json::{Value, json};
use toolrack_core::{Context, Output, Rendered, Result, bail, error};

pub(crate) use exchange::Upload;

use crate::chat::{Chat, Service};
use crate::render::{Styled, for_slack};

const MAX_PARTS: usize = 20;
const MAX_TEXT_BYTES: usize = 1 << 20;
/// Telegram's reactions are spelt without it.
const EMOJI_SELECTOR: char = '\u{fe0f}';

fn telegram_id(id: &str) -> Result<i64> {
    id.trim().parse().map_err(|_| error!(InvalidArguments, "a Telegram message_id is a number"))
}

impl Chat {
    /// The fields that hold the text, for each message.
    fn parts(&self, content: &str, cx: &Context) -> Result<Vec<Value>> {
        if content.len() > MAX_TEXT_BYTES {
            bail!(TooLarge, "the text is over 1 MiB; send a file instead");
        }
        let mut content = content.to_owned();
        cx.redact(&mut content);
        let styled = || Styled::of(&content, self.service == Service::Line);
        let parts: Vec<_> = match self.service {
            Service::Telegram => {
                styled().parts(4096).iter().map(|(text, styles)| json!({ "text": text, "entities": styles })).collect()
            }
            Service::Slack => for_slack(&content, 12_000).iter().map(|text| json!({ "markdown_text": text })).collect(),
            Service::Line => {
                let message = |text: &str| json!({ "messages": [{ "type": "text", "text": text }] });
                styled().parts(5000).iter().map(|(text, _)| message(text)).collect()
            }
        };
        match parts.len() {
            0 => bail!(InvalidArguments, "there is no text to send"),
            1..=MAX_PARTS => Ok(parts),
            count => {
                bail!(TooLarge, "that would be {count} messages, and {MAX_PARTS} is the most; send a file instead")
            }
        }
    }

    pub fn outcome(&self, what: &str, ids: &[Value]) -> Rendered {
        let listed = ids.iter().map(Value::text).collect::<Vec<_>>().join(", ");
        let data = json!({ "channel": self.to_string(), "message_id": ids.first(), "message_ids": ids });
        Rendered { data, text: format!("{what} {listed} in {self}.") }
    }

    pub async fn send(&mut self, content: &str, reply_to: Option<&str>, cx: &Context) -> Result<Rendered> {
        let (parts, mut ids) = (self.parts(content, cx)?, Vec::new());
        let (method, id) = match self.service {
            Service::Telegram => ("sendMessage", "/result/message_id"),
            Service::Slack => ("chat.postMessage", "/ts"),
            Service::Line => ("v2/bot/message/push", "/sentMessages/0/id"),
        };
        for mut part in parts.clone() {
            match (self.service, reply_to) {
                (Service::Telegram, Some(id)) if ids.is_empty() => {
                    part["reply_parameters"] = json!({ "message_id": telegram_id(id)? });
                }
                (Service::Slack, Some(id)) => part["thread_ts"] = id.into(),
                _ => {}
            }
            match self.call(method, part, None, cx).await {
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
    async fn about(&mut self, id: &str, methods: [&str; 2], mut fields: Value, cx: &Context) -> Result<[Value; 1]> {
        let (method, key, id) = match self.service {
            Service::Telegram => (methods[0], "message_id", telegram_id(id)?.into()),
            _ => (methods[1], if methods[1].starts_with("chat.") { "ts" } else { "timestamp" }, json!(id)),
        };
        fields[key] = id.clone();
        self.call(method, fields, None, cx).await.map(|_| [id])
    }

    pub async fn edit(&mut self, id: &str, content: &str, cx: &Context) -> Result<Rendered> {
        let Ok([part]) = <[Value; 1]>::try_from(self.parts(content, cx)?) else {
            bail!(TooLarge, "an edit must fit one message; shorten it, or send the rest");
        };
        self.about(id, ["editMessageText", "chat.update"], part, cx).await.map(|ids| self.outcome("Edited", &ids))
    }

    pub async fn delete(&mut self, id: &str, cx: &Context) -> Result<Rendered> {
        self.about(id, ["deleteMessage", "chat.delete"], json!({}), cx).await.map(|ids| self.outcome("Deleted", &ids))
    }

    pub async fn react(&mut self, id: &str, emoji: &str, is_big: bool, cx: &Context) -> Result<Rendered> {
        let emoji = emoji.trim().trim_matches(':');
        let fields = match (self.service, emoji.is_ascii()) {
            (Service::Telegram, false) => {
                json!({ "reaction": [{ "type": "emoji", "emoji": emoji.replace(EMOJI_SELECTOR, "") }], "is_big": is_big })
            }
            (Service::Telegram, true) => bail!(InvalidArguments, "Telegram takes the emoji itself, such as 👍 or 👀"),
            (_, true) if !emoji.is_empty() => json!({ "name": emoji }),
            _ => bail!(InvalidArguments, "Slack takes an emoji's name, such as thumbsup or eyes"),
        };
        let methods = ["setMessageReaction", "reactions.add"];
        self.about(id, methods, fields, cx).await.map(|ids| self.outcome("Reacted to", &ids))
    }
}
