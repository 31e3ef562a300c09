//! One chat, and what can be done in it.

use std::fmt;
use std::time::Duration;

use serde_json::Value;
use toolrack_api::net::Backoff;
use toolrack_api::{Result, bail};

use crate::{
    Account, ApiCall, Failure, FailureKind, Id, MessageBody, OutgoingFile, Quote, Reaction, SentMessage, Service,
};

const MAX_TRIES: usize = 5;
/// A longer rate limit is reported rather than waited out.
const MAX_RATE_LIMIT: Duration = Duration::from_secs(30);
const MAX_PARTS: usize = 20;
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A chat on a service. It displays as its name, such as `telegram:42`.
///
/// The methods that take `&mut self` wait out a short rate limit, and follow a chat that has moved to a new id.
#[derive(Clone)]
pub struct Chat {
    /// Who sends.
    pub account: Account,
    /// The service's id for it.
    pub id: String,
    /// The thread or topic that messages go to.
    pub thread: Option<String>,
    /// The agent is answering this chat, so sending there needs no right.
    pub is_active: bool,
    /// The id of the message that the agent is answering.
    pub active_message: Option<String>,
}

impl fmt::Display for Chat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.service().chat_name(&self.id))
    }
}

impl Chat {
    /// The chat with this id, whether or not the settings allow it.
    pub fn new(account: Account, id: String) -> Self {
        Self { account, id, thread: None, is_active: false, active_message: None }
    }

    /// Its service.
    pub fn service(&self) -> Service {
        self.account.service
    }

    /// A service fetches a link to preview it. Sending to the active chat needs no right, so a preview there would let
    /// a model with no right to the network reach it.
    pub(crate) fn forbids_link_previews(&self) -> bool {
        self.is_active
    }

    /// Markdown without its secrets, in as many messages as it takes.
    pub fn render(&self, markdown: &str) -> Vec<MessageBody> {
        self.service().render(&self.account.host.redacted(markdown))
    }

    fn render_within_limits(&self, markdown: &str) -> Result<Vec<MessageBody>> {
        if markdown.len() > MAX_TEXT_BYTES {
            bail!(TooLarge, "the text is over 1 MiB; send a file instead");
        }

        let parts = self.render(markdown);
        let count = parts.len();
        if count == 0 {
            bail!(InvalidArguments, "there is no text to send");
        }
        if count > MAX_PARTS {
            bail!(TooLarge, "that would be {count} messages, and {MAX_PARTS} is the most; send a file instead");
        }
        Ok(parts)
    }

    /// Sends Markdown, in as many messages as it takes, and gives their ids.
    pub async fn send(&mut self, markdown: &str, reply_to: Option<&str>) -> Result<Vec<Id>> {
        let parts = self.render_within_limits(markdown)?;

        let mut quote = None;
        if let Some(message_id) = reply_to {
            self.thread = self.service().thread_for_reply(self, message_id);
            quote = Some(Quote { message_id, is_optional: false });
        }

        let mut ids = Vec::new();
        for part in &parts {
            // Only the first part quotes.
            match self.send_body(part, quote.take()).await {
                Ok(sent) => ids.push(sent.id),
                Err(error) if ids.is_empty() => return Err(error),
                Err(error) => {
                    let progress = format!("only {} of {} parts were sent", ids.len(), parts.len());
                    return Err(error.within(progress));
                }
            }
        }
        Ok(ids)
    }

    /// Sends one message.
    pub async fn send_body(&mut self, body: &MessageBody, quote: Option<Quote<'_>>) -> Result<SentMessage> {
        let response = self.call(|chat| chat.service().send(chat, body, quote)).await?;
        Ok(self.service().sent_message(response))
    }

    /// Sends one message, and leaves it to the caller whether to try again.
    pub async fn send_body_once(&self, body: &MessageBody, quote: Option<Quote<'_>>) -> Result<(), Failure> {
        let call = self.service().send(self, body, quote).map_err(|error| Failure::new(FailureKind::Refused, error))?;
        self.account.send(call).await?;
        Ok(())
    }

    /// Sends a file, and gives the id of its message.
    pub async fn upload(&mut self, file: &OutgoingFile) -> Result<Id> {
        let response = self.call(|chat| chat.service().upload(chat, file)).await?;
        Ok(self.service().sent_message(response).id)
    }

    /// Replaces a message's text with Markdown, and gives the message's id.
    pub async fn edit(&mut self, message_id: &str, markdown: &str) -> Result<Id> {
        let parts = self.render_within_limits(markdown)?;
        let [body] = parts.as_slice() else {
            bail!(TooLarge, "an edit must fit one message; shorten it, or send the rest");
        };
        self.edit_body(message_id, body).await
    }

    /// Replaces a message's body, and gives the message's id.
    pub async fn edit_body(&mut self, message_id: &str, body: &MessageBody) -> Result<Id> {
        self.call(|chat| chat.service().edit(chat, message_id, body)).await?;
        self.service().parse_message_id(message_id)
    }

    /// Deletes a message, and gives its id.
    pub async fn delete(&mut self, message_id: &str) -> Result<Id> {
        self.call(|chat| chat.service().delete(chat, message_id)).await?;
        self.service().parse_message_id(message_id)
    }

    /// Reacts to a message, and gives its id. An emoji's name may have colons around it.
    pub async fn react(&mut self, message_id: &str, reaction: Reaction<'_>) -> Result<Id> {
        let reaction = Reaction { emoji: reaction.emoji.trim().trim_matches(':'), ..reaction };
        self.call(|chat| chat.service().react(chat, message_id, reaction)).await?;
        self.service().parse_message_id(message_id)
    }

    /// Shows for a few seconds that the bot is typing, if the service can. A failure does not matter.
    pub async fn show_typing(&self) {
        if let Some(call) = self.service().typing(self) {
            let _ = self.account.send(call).await;
        }
    }

    /// Sends a call about this chat. It is built anew for each try, since the chat's id may have changed.
    pub(crate) async fn call(&mut self, build: impl Fn(&Self) -> Result<ApiCall>) -> Result<Value> {
        // It pauses only when the service asks.
        let mut backoff = Backoff::new(Duration::ZERO, Duration::ZERO).retries(MAX_TRIES - 1);
        loop {
            let call = build(self)?;
            let failure = match self.account.send(call).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };

            let asked_pause = match failure.kind {
                FailureKind::Moved(new_id) => {
                    self.id = new_id.to_string();
                    None
                }
                FailureKind::RateLimited(pause) if pause <= MAX_RATE_LIMIT => Some(pause),
                _ => return Err(failure.error),
            };
            let Some(pause) = backoff.next_pause(asked_pause) else {
                bail!(Unavailable, "{} still takes no messages after {MAX_TRIES} tries", self.service().name());
            };
            tokio::time::sleep(pause).await;
        }
    }
}
