//! What becomes of a message from any service: it is dropped, obeyed as a command, or queued for the agent.

use std::collections::VecDeque;
use std::sync::Arc;

use toolrack_api::{Result, clip, error};
use toolrack_chat_services::{
    Account, BookmarkChange, BoxFuture, HistoryMark, Inbox, IncomingMessage, Receipt, Service, UpdateOffset,
};

use crate::approvals::TypedAnswer;
use crate::bot::Bot;
use crate::clock::local_time;
use crate::state::{EntryKind, QueueEntry, State};

const MAX_QUEUE_LENGTH: usize = 1000;
const MAX_SENDER_NAME_BYTES: usize = 80;
const HELP: &str = "Write what you need, and attach files if they help.\n\n\
    /new starts a conversation\n/stop stops the agent\n/again repeats the last answer\n\
    /approve and /deny answer a question to the owner";

/// The bot, as one service's listener sees it.
pub(crate) struct ServiceInbox {
    bot: Arc<Bot>,
    service: Service,
}

impl Inbox for ServiceInbox {
    fn account(&self) -> Result<Account> {
        self.bot.account(self.service).ok_or_else(|| error!(Unavailable, "[{}] has no token_env", self.service.name()))
    }

    fn allowed_chat_name(&self, chat_id: &str) -> Option<String> {
        self.bot.allowed_chat_name(self.service, chat_id)
    }

    fn receive(&self, message: IncomingMessage, receipt: Receipt) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.store_and_act(message, receipt))
    }

    fn press_button(&self, user_id: &str, value: &str) -> Result<(), String> {
        self.bot.answer_by_button(self.service, user_id, value)
    }

    fn caught_up(&self) {
        self.bot.start_workers(self.service);
    }

    fn offset(&self) -> Option<UpdateOffset> {
        self.bot.store.read(|state| state.offset)
    }

    fn history_mark(&self, chat_name: &str) -> HistoryMark {
        self.bot.store.chat(chat_name).history
    }

    fn change_bookmarks(&self, change: BookmarkChange) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.bot.store.change(|state| change(state)))
    }

    fn log_once(&self, message: String) {
        self.bot.log_once(message);
    }
}

impl ServiceInbox {
    pub fn new(bot: Arc<Bot>, service: Service) -> Self {
        Self { bot, service }
    }

    async fn store_and_act(&self, message: IncomingMessage, receipt: Receipt) -> Result<()> {
        let chat_name = self.allowed_chat_name(&message.target.chat);
        let chat_name = chat_name.as_deref();
        let account = self.account()?;
        let command = Command::parse(&message);

        let bare_entry = |kind| QueueEntry::new(kind, message.target.clone(), String::new());
        let entry = match command {
            Some(Command::New) => Some(bare_entry(EntryKind::NewConversation)),
            Some(Command::Again) => Some(bare_entry(EntryKind::Repeat)),
            None if self.is_for_agent(&message, chat_name, &account) => Some(entry_for_agent(&message)),
            _ => None,
        };

        let stored = self.bot.store.change(|state| store(state, receipt, chat_name, entry)).await?;
        if stored != Stored::Duplicate {
            self.act(&message, command, chat_name, stored);
        }
        Ok(())
    }

    /// Whether the agent should see a message that is no command.
    fn is_for_agent(&self, message: &IncomingMessage, chat_name: Option<&str>, account: &Account) -> bool {
        if message.is_addressed {
            return true;
        }
        if message.text.trim().is_empty() && message.attachments.is_empty() && message.notes.is_empty() {
            return false;
        }

        let is_mention_only = account.settings.mention_only.unwrap_or(self.service.is_mention_only_by_default());
        let needs_mention = is_mention_only && self.service.is_group(&message.target.chat);
        !needs_mention || self.continues_queued_album(message, chat_name)
    }

    /// Only one message of an album has the caption that mentions the bot.
    fn continues_queued_album(&self, message: &IncomingMessage, chat_name: Option<&str>) -> bool {
        let (Some(album), Some(chat_name)) = (&message.album, chat_name) else {
            return false;
        };
        let queue = self.bot.store.chat(chat_name).queue;
        queue.back().is_some_and(|last| last.album.as_ref() == Some(album))
    }

    /// Does what a new message calls for, now that it is stored. `chat_name` is `None` if its chat is not allowed.
    fn act(&self, message: &IncomingMessage, command: Option<Command>, chat_name: Option<&str>, stored: Stored) {
        let bot = &self.bot;
        let notify = |text: &str| bot.send_notice(self.service, &message.target, text);

        // An owner may be asked in their own chat, which need not be an allowed one.
        if let Some(Command::Answer(answer)) = command
            && (chat_name.is_some() || bot.is_owner(self.service, &message.sender_id))
        {
            if let Err(refusal) = bot.answer_by_command(self.service, message, answer) {
                notify(&refusal);
            }
            return;
        }

        let Some(chat_name) = chat_name else {
            bot.log_once(format!(
                "ignoring chat {:.40} (user {:.40}), which is not in {}.allowed_chat_ids",
                message.target.chat,
                message.sender_id,
                self.service.name()
            ));
            return;
        };

        match command {
            _ if stored == Stored::QueueFull => notify("Too many messages are waiting; send this again later."),
            Some(Command::Help) => notify(HELP),
            Some(Command::Stop) => {
                let was_running = bot.workers.stop_agent(chat_name);
                if was_running {
                    bot.wake_worker(chat_name);
                } else {
                    notify("Nothing is running.");
                }
            }
            Some(Command::New) => {
                bot.workers.stop_agent(chat_name);
                bot.wake_worker(chat_name);
            }
            _ => bot.wake_worker(chat_name),
        }
    }
}

#[derive(Clone, Copy)]
enum Command<'a> {
    /// `/approve` or `/deny`.
    Answer(TypedAnswer<'a>),
    Stop,
    New,
    Again,
    Help,
}

impl<'a> Command<'a> {
    fn parse(message: &'a IncomingMessage) -> Option<Self> {
        if message.is_forwarded {
            return None;
        }
        let text = message.text.trim().strip_prefix('/')?;
        let (name, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match name.to_lowercase().as_str() {
            "approve" => Some(Self::Answer(TypedAnswer { is_approval: true, arguments })),
            "deny" => Some(Self::Answer(TypedAnswer { is_approval: false, arguments })),
            "stop" => Some(Self::Stop),
            "new" => Some(Self::New),
            "again" => Some(Self::Again),
            "help" | "start" => Some(Self::Help),
            _ => None,
        }
    }
}

/// Its text begins with a line that gives the sender, the message's id and the time.
fn entry_for_agent(message: &IncomingMessage) -> QueueEntry {
    // A sender chooses their name, and must not be able to end that line with it.
    let sender = clip(&message.sender_name, MAX_SENDER_NAME_BYTES).replace(['[', ']', '\n'], " ");
    let id = message.target.message.as_deref().unwrap_or_default();

    let mut text = format!("[{sender}, message {id}, {}]\n{}", local_time(message.time), message.text.trim());
    for note in &message.notes {
        text.push_str(&format!("\n[{note}]"));
    }

    QueueEntry {
        attachments: message.attachments.clone(),
        album: message.album.clone(),
        ..QueueEntry::new(EntryKind::Message, message.target.clone(), text)
    }
}

/// What came of storing a message.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    /// It is new, and its entry is queued if it has one.
    Accepted,
    /// It had been received before.
    Duplicate,
    /// It is new, and its entry was dropped.
    QueueFull,
}

fn store(state: &mut State, receipt: Receipt, chat_name: Option<&str>, entry: Option<QueueEntry>) -> Stored {
    let is_new = receipt(state);
    if !is_new {
        return Stored::Duplicate;
    }
    match (chat_name, entry) {
        (Some(chat_name), Some(entry)) => enqueue(&mut state.chat_mut(chat_name).queue, entry),
        _ => Stored::Accepted,
    }
}

fn enqueue(queue: &mut VecDeque<QueueEntry>, entry: QueueEntry) -> Stored {
    if let Some(last) = queue.back_mut()
        && entry.album.is_some()
        && last.album == entry.album
        && last.starts == 0
    {
        merge_into_album(last, entry);
        return Stored::Accepted;
    }

    if queue.len() >= MAX_QUEUE_LENGTH {
        return Stored::QueueFull;
    }
    queue.push_back(entry);
    Stored::Accepted
}

fn merge_into_album(album: &mut QueueEntry, entry: QueueEntry) {
    album.attachments.extend(entry.attachments);

    let (_first_line, caption) = entry.text.split_once('\n').unwrap_or_default();
    let caption = caption.trim_end();
    if !caption.is_empty() {
        album.text.push('\n');
        album.text.push_str(caption);
    }
}
