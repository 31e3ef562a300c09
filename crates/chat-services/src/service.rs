//! The trait that each chat service implements, and the list of services.

use std::ops::Deref;

use serde_json::Value;
use toolrack_api::net::Request;
use toolrack_api::{Registry, Result, View, bail};

use crate::line::Line;
use crate::settings::Table;
use crate::slack::Slack;
use crate::telegram::Telegram;
use crate::{
    Account, ApiCall, ApiResponse, BoxFuture, Button, Chat, Id, Inbox, MessageBody, Outcome, OutgoingFile, Quote,
    Reaction, SentMessage, Settings,
};

/// The keys of a contact's profile that hold chat ids on one service.
pub struct ContactKeys {
    /// Those for private chats, the preferred one first.
    pub private: &'static [&'static str],
    /// Those for groups.
    pub groups: &'static [&'static str],
}

/// All that differs from one chat service to another.
///
/// Most methods only build an [`ApiCall`] or read a response. [`Chat`] and [`Account`] do the sending.
///
/// A service that can only send needs just the methods that have no default.
pub trait ChatService: Send + Sync + 'static {
    /// The name of its table in the settings, and of its channel.
    fn name(&self) -> &'static str;

    /// Its name in contact ids and todo items. Either name is accepted before a chat's id.
    fn short_name(&self) -> &'static str {
        self.name()
    }

    // Requests.

    /// The address of its API, unless the settings give another.
    fn default_base_url(&self) -> &'static str;

    /// A request to one of the API's methods, with the account's token and no body.
    fn request(&self, account: &Account, method: &str) -> Result<Request>;

    /// What a response says about its request.
    fn outcome(&self, response: &ApiResponse) -> Outcome;

    // Sending.

    /// Markdown as the service shows it, in as many messages as it takes.
    fn render(&self, markdown: &str) -> Vec<MessageBody>;

    /// The same message as plain text, if the service may have refused it for its styles.
    fn without_styles(&self, _body: &MessageBody) -> Option<MessageBody> {
        None
    }

    /// The call that sends a message. A service that cannot quote ignores `quote`.
    fn send(&self, chat: &Chat, body: &MessageBody, quote: Option<Quote>) -> Result<ApiCall>;

    /// The thread that a reply to `message_id` goes to.
    fn thread_for_reply(&self, chat: &Chat, _message_id: &str) -> Option<String> {
        chat.thread.clone()
    }

    /// The call that sends a file.
    fn upload(&self, _chat: &Chat, _file: &OutgoingFile) -> Result<ApiCall> {
        bail!(Unsupported, "files cannot be sent to {}", self.name())
    }

    /// Reads the response to `send` or `upload`.
    fn sent_message(&self, response: Value) -> SentMessage;

    // Contacts.

    /// Where a contact's profile has its chats on this service.
    fn contact_keys(&self) -> ContactKeys;

    /// The chat that a `contact_id` names, if it is on this service.
    fn chat_of_contact<'a>(&self, contact_id: &'a str) -> Option<&'a str>;

    // Changing a message that was sent.

    /// Whether it implements `edit`, `delete` and `react`.
    fn can_change_messages(&self) -> bool {
        false
    }

    /// A message's id as the API takes it.
    fn parse_message_id(&self, id: &str) -> Result<Id> {
        Ok(Id::Text(id.to_owned()))
    }

    /// The call that replaces a message's body.
    fn edit(&self, _chat: &Chat, _message_id: &str, _body: &MessageBody) -> Result<ApiCall> {
        bail!(Unsupported, "a message on {} cannot be edited", self.name())
    }

    /// The call that deletes a message.
    fn delete(&self, _chat: &Chat, _message_id: &str) -> Result<ApiCall> {
        bail!(Unsupported, "a message on {} cannot be deleted", self.name())
    }

    /// The call that adds a reaction to a message.
    fn react(&self, _chat: &Chat, _message_id: &str, _reaction: Reaction) -> Result<ApiCall> {
        bail!(Unsupported, "a message on {} cannot be reacted to", self.name())
    }

    /// An emoji that `react` accepts, for a self-test.
    fn sample_emoji(&self) -> &'static str {
        "👀"
    }

    // Listening, and what else the bot needs.

    /// Whether `listen` can work with these settings.
    fn can_listen(&self, _settings: &Settings) -> bool {
        false
    }

    /// Hands each incoming message to `inbox`, and outlasts outages. It ends only if it cannot start.
    fn listen(&self, _account: Account, _inbox: Box<dyn Inbox>) -> BoxFuture<'static, Result<()>> {
        let name = self.name();
        Box::pin(async move { bail!(Unsupported, "the bot cannot listen on {name}") })
    }

    /// Whether more than one person reads the chat.
    fn is_group(&self, _chat_id: &str) -> bool {
        false
    }

    /// The value of `mention_only` if the settings give none.
    fn is_mention_only_by_default(&self) -> bool {
        true
    }

    /// The id of the user whom a private chat is with.
    fn private_chat_user<'a>(&self, chat: &'a mut Chat) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move { Ok(chat.id.clone()) })
    }

    /// A question to an owner: text that is shown exactly as it is, with buttons below it.
    fn approval_prompt(&self, _text: &str, _buttons: &[Button]) -> Result<MessageBody> {
        bail!(Unsupported, "nobody can be asked on {}", self.name())
    }

    /// The call that shows that the bot is typing, if the service has one.
    fn typing(&self, _chat: &Chat) -> Option<ApiCall> {
        None
    }

    /// The request that fetches an [`Attachment`](crate::Attachment), by its `source`.
    fn download_request<'a>(&self, _account: &'a Account, _source: &'a str) -> BoxFuture<'a, Result<Request>> {
        let name = self.name();
        Box::pin(async move { bail!(Unsupported, "files cannot be fetched from {name}") })
    }

    /// What to say when a download is redirected to a web page.
    fn explain_web_page(&self) -> String {
        format!("{} shows a web page in place of the file", self.name())
    }
}

/// A handle to one chat service. It dereferences to the service's [`ChatService`].
#[derive(Clone, Copy)]
pub struct Service {
    implementation: &'static dyn ChatService,
    register_table: fn(&mut Registry),
    read_table: fn(View) -> Settings,
}

impl Service {
    /// Every service. Where several would do, the first is taken.
    pub const ALL: &[Self] = &[Self::TELEGRAM, Self::new(&Slack), Self::new(&Line)];

    /// Telegram, which has tools of its own.
    pub const TELEGRAM: Self = Self::new(&Telegram);

    const fn new<S: ChatService + Default>(implementation: &'static S) -> Self {
        Self { implementation, register_table: Table::<S>::register, read_table: Table::<S>::read }
    }

    /// The service and the id in a chat's name, such as `telegram:42`, `tg:42` or `slack:C1`.
    pub fn parse_chat_name(chat_name: &str) -> Option<(Self, &str)> {
        let (prefix, id) = chat_name.trim().split_once(':')?;
        let service = Self::ALL.iter().find(|service| prefix == service.name() || prefix == service.short_name())?;
        Some((*service, id))
    }

    /// The name of the chat with this id, such as `telegram:42`.
    pub fn chat_name(self, id: &str) -> String {
        format!("{}:{id}", self.name())
    }

    /// Its table, if that names a token.
    pub fn settings(self, view: View) -> Option<Settings> {
        let settings = (self.read_table)(view);
        if settings.token_env.is_some() { Some(settings) } else { None }
    }

    pub(crate) fn register_table(self, registry: &mut Registry) {
        (self.register_table)(registry);
    }
}

impl Deref for Service {
    type Target = dyn ChatService;

    fn deref(&self) -> &Self::Target {
        self.implementation
    }
}

impl PartialEq for Service {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}
