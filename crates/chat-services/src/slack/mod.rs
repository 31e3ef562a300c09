//! Slack, through its Web API and Socket Mode.

mod history;
mod incoming;
mod listener;
mod markdown;
mod requests;
mod responses;

use serde_json::Value;
use toolrack_api::net::{Request, Url, parse_url};
use toolrack_api::{Result, bail};

use self::requests::{
    AddReaction, Content, ConversationQuery, DeleteMessage, NoUnfurling, PlainContent, PostMessage, Prompt,
    UpdateMessage,
};
use self::responses::{ConversationInfo, Posted, Status};
use crate::wire::decode;
use crate::{
    Account, ApiCall, ApiResponse, BoxFuture, Button, Chat, ChatService, ContactKeys, Inbox, MessageBody, Outcome,
    Quote, Reaction, SentMessage, Settings,
};

/// Where the files that people send are kept.
pub(crate) const FILES_URL: &str = "https://*.slack.com";
/// The method whose answer says where to listen.
const OPEN_SOCKET: &str = "apps.connections.open";
const MAX_MESSAGE_UNITS: usize = 12_000;
/// Slack's errors for a fault of its own, partway through a request.
const MAY_HAVE_ACTED: [&str; 3] = ["internal_error", "fatal_error", "request_timeout"];
/// Parts of Slack's errors for a token that it does not accept.
const BAD_TOKEN: [&str; 5] = ["auth", "token_revoked", "token_expired", "token_type", "account_inactive"];

#[derive(Default)]
pub(crate) struct Slack;

impl ChatService for Slack {
    fn name(&self) -> &'static str {
        "slack"
    }

    fn default_base_url(&self) -> &'static str {
        "https://slack.com/api"
    }

    fn request(&self, account: &Account, method: &str) -> Result<Request> {
        let request = account.authorize(account.post(&format!("/{method}"))?)?;
        Ok(if method == OPEN_SOCKET { request.trusting_links() } else { request })
    }

    /// Slack reports most failures with HTTP 200.
    fn outcome(&self, response: &ApiResponse) -> Outcome {
        let Status { ok } = decode(response.json.clone());
        let reason = response.reason.as_str();
        if ok || reason.contains("already_reacted") {
            return Outcome::Done;
        }
        if response.status == 200 && BAD_TOKEN.iter().any(|words| reason.contains(words)) {
            return Outcome::BadToken;
        }
        if response.status < 300 && MAY_HAVE_ACTED.contains(&reason) {
            return Outcome::Unconfirmed;
        }

        match response.failure_by_status() {
            Outcome::Refused if reason == "service_unavailable" => Outcome::Down,
            other => other,
        }
    }

    fn render(&self, markdown: &str) -> Vec<MessageBody> {
        let parts = markdown::split(markdown, MAX_MESSAGE_UNITS);
        parts.into_iter().map(|markdown_text| MessageBody::new(&Content { markdown_text })).collect()
    }

    fn without_styles(&self, body: &MessageBody) -> Option<MessageBody> {
        let Content { markdown_text } = body.fields();
        (!markdown_text.is_empty()).then(|| MessageBody::new(&PlainContent::new(&markdown_text)))
    }

    fn send(&self, chat: &Chat, body: &MessageBody, _quote: Option<Quote>) -> Result<ApiCall> {
        let message = PostMessage {
            body,
            channel: &chat.id,
            thread_ts: chat.thread.as_deref(),
            unfurling: NoUnfurling::of(chat),
        };
        Ok(ApiCall::json("chat.postMessage", &message))
    }

    /// A reply opens a thread below its message, unless that is the active message and has a thread already.
    fn thread_for_reply(&self, chat: &Chat, message_id: &str) -> Option<String> {
        let is_active_message = chat.active_message.as_deref() == Some(message_id);
        if is_active_message && chat.thread.is_some() { chat.thread.clone() } else { Some(message_id.to_owned()) }
    }

    fn sent_message(&self, response: Value) -> SentMessage {
        let posted: Posted = decode(response);
        SentMessage { id: posted.ts, chat_id: posted.channel }
    }

    fn contact_keys(&self) -> ContactKeys {
        ContactKeys { private: &["slack_dm_channel_id", "slack_user_id"], groups: &[] }
    }

    /// The id is `slack:USER` or `slack:TEAM:USER`.
    fn chat_of_contact<'a>(&self, contact_id: &'a str) -> Option<&'a str> {
        contact_id.strip_prefix("slack:")?.rsplit(':').next()
    }

    fn can_change_messages(&self) -> bool {
        true
    }

    fn edit(&self, chat: &Chat, message_id: &str, body: &MessageBody) -> Result<ApiCall> {
        Ok(ApiCall::json("chat.update", &UpdateMessage { body, ts: message_id, channel: &chat.id }))
    }

    fn delete(&self, chat: &Chat, message_id: &str) -> Result<ApiCall> {
        Ok(ApiCall::json("chat.delete", &DeleteMessage { ts: message_id, channel: &chat.id }))
    }

    fn react(&self, chat: &Chat, message_id: &str, reaction: Reaction) -> Result<ApiCall> {
        let name = reaction.emoji;
        if name.is_empty() || !name.is_ascii() {
            bail!(InvalidArguments, "Slack takes an emoji's name, such as thumbsup or eyes");
        }
        Ok(ApiCall::json("reactions.add", &AddReaction { name, timestamp: message_id, channel: &chat.id }))
    }

    fn sample_emoji(&self) -> &'static str {
        "eyes"
    }

    fn can_listen(&self, settings: &Settings) -> bool {
        settings.app_token_env.is_some()
    }

    fn listen(&self, account: Account, inbox: Box<dyn Inbox>) -> BoxFuture<'static, Result<()>> {
        Box::pin(listener::listen(account, inbox))
    }

    fn is_group(&self, chat_id: &str) -> bool {
        !is_direct_message_id(chat_id) && !is_user_id(chat_id)
    }

    fn private_chat_user<'a>(&self, chat: &'a mut Chat) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            if !is_direct_message_id(&chat.id) {
                return Ok(chat.id.clone());
            }
            let response = chat.call(|chat| Ok(conversation_info(&chat.id))).await?;
            let info: ConversationInfo = decode(response);
            Ok(info.channel.user.to_string())
        })
    }

    fn approval_prompt(&self, text: &str, buttons: &[Button]) -> Result<MessageBody> {
        Ok(MessageBody::new(&Prompt::new(text, buttons)))
    }

    fn download_request<'a>(&self, account: &'a Account, address: &'a str) -> BoxFuture<'a, Result<Request>> {
        Box::pin(async move {
            let url = parse_url(address)?;
            // The request carries the token.
            if url.origin() != account.url("/")?.origin() && !is_on_slack_com(&url) {
                bail!(Denied, "it is kept outside Slack, at {address:.300}");
            }
            account.authorize(Request::new(url).to_service(true))
        })
    }

    fn explain_web_page(&self) -> String {
        "Slack shows its sign-in page; add files:read".to_owned()
    }
}

fn is_direct_message_id(id: &str) -> bool {
    id.starts_with('D')
}

fn is_user_id(id: &str) -> bool {
    id.starts_with(['U', 'W'])
}

fn is_on_slack_com(url: &Url) -> bool {
    url.scheme() == "https" && url.host_str().is_some_and(|host| host.ends_with(".slack.com"))
}

/// Slack's methods that only read take a form, and no JSON.
fn conversation_info(channel: &str) -> ApiCall {
    ApiCall::form("conversations.info", &ConversationQuery { channel })
}
