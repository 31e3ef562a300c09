//! Telegram, through its Bot API.

mod incoming;
mod listener;
mod requests;
mod responses;

use std::time::Duration;

use serde_json::Value;
use toolrack_api::net::{Request, Upload};
use toolrack_api::{Result, bail, error};

use self::requests::{
    ChatAction, Content, DeleteMessage, Destination, EditMessage, GetFile, InlineKeyboard, LinkPreviewOptions, Prompt,
    ReactionType, ReplyParameters, SendFile, SendMessage, SetReaction,
};
use self::responses::{Message, Response, Status, StoredFile};
use crate::markdown::{Links, StyledText};
use crate::wire::decode;
use crate::{
    Account, ApiCall, ApiResponse, BoxFuture, Button, Chat, ChatService, ContactKeys, FileKind, Id, Inbox, MessageBody,
    Outcome, OutgoingFile, Quote, Reaction, SentMessage, Settings,
};

const MAX_MESSAGE_UNITS: usize = 4096;
const MAX_CAPTION_UNITS: usize = 1024;
/// Telegram's reactions are spelt without it.
const EMOJI_VARIATION_SELECTOR: char = '\u{fe0f}';

#[derive(Default)]
pub(crate) struct Telegram;

impl ChatService for Telegram {
    fn name(&self) -> &'static str {
        "telegram"
    }

    fn short_name(&self) -> &'static str {
        "tg"
    }

    fn default_base_url(&self) -> &'static str {
        "https://api.telegram.org"
    }

    fn request(&self, account: &Account, method: &str) -> Result<Request> {
        account.post(&format!("/bot{}/{method}", account.token()?))
    }

    fn outcome(&self, response: &ApiResponse) -> Outcome {
        let Status { ok, parameters } = decode(response.json.clone());
        if ok || response.reason.contains("message is not modified") {
            return Outcome::Done;
        }
        if let Some(new_id) = parameters.migrate_to_chat_id {
            return Outcome::Moved(new_id);
        }

        match response.failure_by_status() {
            Outcome::RateLimited(pause) => {
                Outcome::RateLimited(parameters.retry_after.map_or(pause, Duration::from_secs))
            }
            Outcome::BadToken => Outcome::BadToken,
            _ if response.reason.contains("REACTION_INVALID") => {
                Outcome::BadArgument { advice: "try 👍, 👀 or 🎉" }
            }
            other => other,
        }
    }

    fn render(&self, markdown: &str) -> Vec<MessageBody> {
        render_parts(markdown, MAX_MESSAGE_UNITS).iter().map(MessageBody::new).collect()
    }

    /// Telegram refuses a whole message for one link that it does not like.
    fn without_styles(&self, body: &MessageBody) -> Option<MessageBody> {
        let mut content: Content = body.fields();
        if content.entities.is_empty() {
            return None;
        }
        content.entities.clear();
        Some(MessageBody::new(&content))
    }

    fn send(&self, chat: &Chat, body: &MessageBody, quote: Option<Quote>) -> Result<ApiCall> {
        let message = SendMessage {
            body,
            reply_parameters: reply_parameters(quote)?,
            destination: Destination::of(chat),
            link_preview_options: LinkPreviewOptions::of(chat),
        };
        Ok(ApiCall::json("sendMessage", &message))
    }

    fn upload(&self, chat: &Chat, file: &OutgoingFile) -> Result<ApiCall> {
        let mut caption_parts = render_parts(&file.caption, MAX_CAPTION_UNITS);
        if caption_parts.len() > 1 {
            bail!(TooLarge, "a caption has at most {MAX_CAPTION_UNITS} characters; send the rest as a message");
        }
        let fields = SendFile { caption: caption_parts.pop().map(Into::into), destination: Destination::of(chat) };

        let (method, field) = match file.kind {
            FileKind::Document => ("sendDocument", "document"),
            FileKind::Photo => ("sendPhoto", "photo"),
            FileKind::Voice => ("sendVoice", "voice"),
        };
        let upload = Upload { field: field.into(), name: file.name.clone(), bytes: file.bytes.clone() };
        Ok(ApiCall::multipart(method, &fields, upload))
    }

    fn sent_message(&self, response: Value) -> SentMessage {
        let sent: Response<Message> = decode(response);
        SentMessage { id: sent.result.message_id, chat_id: None }
    }

    fn contact_keys(&self) -> ContactKeys {
        ContactKeys { private: &["tg_private_chat_id"], groups: &["tg_group_chat_ids"] }
    }

    fn chat_of_contact<'a>(&self, contact_id: &'a str) -> Option<&'a str> {
        contact_id.strip_prefix("tg:")
    }

    fn can_change_messages(&self) -> bool {
        true
    }

    fn parse_message_id(&self, id: &str) -> Result<Id> {
        message_number(id).map(Id::Number)
    }

    fn edit(&self, chat: &Chat, message_id: &str, body: &MessageBody) -> Result<ApiCall> {
        let edit = EditMessage {
            body,
            message_id: message_number(message_id)?,
            chat_id: Id::number_or_text(&chat.id),
            link_preview_options: LinkPreviewOptions::of(chat),
        };
        Ok(ApiCall::json("editMessageText", &edit))
    }

    fn delete(&self, chat: &Chat, message_id: &str) -> Result<ApiCall> {
        let delete = DeleteMessage { message_id: message_number(message_id)?, chat_id: Id::number_or_text(&chat.id) };
        Ok(ApiCall::json("deleteMessage", &delete))
    }

    fn react(&self, chat: &Chat, message_id: &str, reaction: Reaction) -> Result<ApiCall> {
        if reaction.emoji.is_ascii() {
            bail!(InvalidArguments, "Telegram takes the emoji itself, such as 👍 or 👀");
        }
        let fields = SetReaction {
            reaction: [ReactionType::Emoji { emoji: reaction.emoji.replace(EMOJI_VARIATION_SELECTOR, "") }],
            is_big: reaction.is_big,
            message_id: message_number(message_id)?,
            chat_id: Id::number_or_text(&chat.id),
        };
        Ok(ApiCall::json("setMessageReaction", &fields))
    }

    fn can_listen(&self, _settings: &Settings) -> bool {
        true
    }

    fn listen(&self, account: Account, inbox: Box<dyn Inbox>) -> BoxFuture<'static, Result<()>> {
        Box::pin(listener::listen(account, inbox))
    }

    fn is_group(&self, chat_id: &str) -> bool {
        chat_id.starts_with('-')
    }

    /// Telegram's privacy mode does this by itself.
    fn is_mention_only_by_default(&self) -> bool {
        false
    }

    fn approval_prompt(&self, text: &str, buttons: &[Button]) -> Result<MessageBody> {
        Ok(MessageBody::new(&Prompt { text, reply_markup: InlineKeyboard::of(buttons) }))
    }

    fn typing(&self, chat: &Chat) -> Option<ApiCall> {
        Some(ApiCall::json("sendChatAction", &ChatAction { action: "typing", destination: Destination::of(chat) }))
    }

    fn download_request<'a>(&self, account: &'a Account, file_id: &'a str) -> BoxFuture<'a, Result<Request>> {
        Box::pin(async move {
            let file: Response<StoredFile> = account.query(|| ApiCall::json("getFile", &GetFile { file_id })).await?;
            let path = format!("/file/bot{}/{}", account.token()?, file.result.file_path);
            Ok(Request::new(account.url(&path)?).to_service(true))
        })
    }
}

fn render_parts(markdown: &str, max_units: usize) -> Vec<Content> {
    let styled = StyledText::from_markdown(markdown, Links::AsStyles);
    styled.split(max_units).into_iter().map(Content::from).collect()
}

fn message_number(id: &str) -> Result<i64> {
    id.trim().parse().map_err(|cause| error!(InvalidArguments, "a Telegram message_id is a number").with_source(cause))
}

fn reply_parameters(quote: Option<Quote>) -> Result<Option<ReplyParameters>> {
    let Some(quote) = quote else {
        return Ok(None);
    };
    match message_number(quote.message_id) {
        Ok(message_id) => Ok(Some(ReplyParameters { message_id, allow_sending_without_reply: quote.is_optional })),
        Err(_) if quote.is_optional => Ok(None),
        Err(error) => Err(error),
    }
}
