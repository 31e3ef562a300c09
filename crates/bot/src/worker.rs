//! One task for each chat, which works off its queue in order.

use std::sync::Arc;
use std::time::Duration;

use toolrack_api::{ActiveChat, Session};
use toolrack_chat_services::{Chat, Service};
use toolrack_engine::{Prompters, SessionState};

use crate::approver::OwnerApprover;
use crate::bot::Bot;
use crate::state::{ChatState, EntryKind, QueueEntry};
use crate::turn::CachedPrompt;
use crate::workers::Signals;

/// How often the settings are looked at while they lack the service.
const SETTINGS_CHECK_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Worker {
    pub bot: Arc<Bot>,
    pub service: Service,
    pub active_chat: Arc<ActiveChat>,
    pub signals: Arc<Signals>,
}

/// What a worker keeps in memory from one message to the next, until `/new`.
pub(crate) struct Conversation {
    pub session: Session,
    has_approver: bool,
    pub prompt: Option<CachedPrompt>,
}

impl Worker {
    pub fn new(bot: Arc<Bot>, service: Service, active_chat: ActiveChat, signals: Arc<Signals>) -> Self {
        Self { bot, service, active_chat: Arc::new(active_chat), signals }
    }

    pub async fn run(self) {
        let mut conversation = self.new_conversation();
        loop {
            // The entry stays in the stored queue until its answer has been delivered.
            match self.chat_state().queue.pop_front() {
                Some(entry) => self.advance(entry, &mut conversation).await,
                None => self.signals.queue_changed.notified().await,
            }
        }
    }

    /// Takes the first entry of the queue one step further.
    async fn advance(&self, mut entry: QueueEntry, conversation: &mut Conversation) {
        entry.target.chat = self.bot.store.read(|state| state.ids_of(&entry.target.chat)).latest;
        toolrack_api::backend::set_reply_target(&self.active_chat, entry.target.clone());

        if self.bot.account(self.service).is_none() {
            tokio::time::sleep(SETTINGS_CHECK_INTERVAL).await;
            return;
        }
        if self.bot.allowed_chat_name(self.service, &entry.target.chat).is_none() {
            self.bot.log(format_args!("{} is no longer allowed, so its queue is dropped", self.active_chat.name));
            self.update_chat(|chat| chat.queue.clear()).await;
            return;
        }

        match entry.kind {
            EntryKind::Message | EntryKind::Heartbeat => {
                self.attach_approver(conversation);
                self.take_turn(conversation, &entry).await;
            }
            EntryKind::NewConversation => {
                *conversation = self.new_conversation();
                self.set_answer("This is a new conversation.", |chat| chat.conversation_record = None).await;
            }
            EntryKind::Repeat => {
                let answer = answer_to_repeat(self.chat_state());
                self.set_answer(&answer, |chat| chat.unconfirmed_answers.clear()).await;
            }
            EntryKind::Delivery => self.deliver(&entry).await,
        }
    }

    fn new_conversation(&self) -> Conversation {
        let session = self.bot.tools.session(self.service, self.active_chat.clone());
        Conversation { session, has_approver: false, prompt: None }
    }

    /// Has the session's questions put to an owner, as soon as the settings name one.
    fn attach_approver(&self, conversation: &mut Conversation) {
        if conversation.has_approver || self.bot.owners(self.service).is_empty() {
            return;
        }
        let approver =
            OwnerApprover { bot: self.bot.clone(), service: self.service, active_chat: self.active_chat.clone() };
        let Ok(state) = SessionState::of(&conversation.session) else { return };
        state.set_prompters(Prompters { approver: Some(Arc::new(approver)), asker: None });
        conversation.has_approver = true;
    }

    /// Where answers go. It waits while the settings lack the service.
    pub async fn chat(&self) -> Chat {
        loop {
            if let Some(chat) = self.bot.chat_to_answer(self.service, &self.active_chat.reply_target()) {
                return chat;
            }
            tokio::time::sleep(SETTINGS_CHECK_INTERVAL).await;
        }
    }

    /// A copy of what is stored about the chat.
    pub fn chat_state(&self) -> ChatState {
        self.bot.store.chat(&self.active_chat.name)
    }

    /// Changes what is stored about the chat.
    pub async fn update_chat<T>(&self, change: impl Fn(&mut ChatState) -> T) -> T {
        self.bot.update(|state| change(state.chat_mut(&self.active_chat.name))).await
    }

    /// Changes the entry that is being worked on.
    pub async fn update_entry(&self, change: impl Fn(&mut QueueEntry)) {
        self.update_chat(|chat| {
            if let Some(entry) = chat.queue.front_mut() {
                change(entry);
            }
        })
        .await;
    }

    /// Turns the entry that is being worked on into the delivery of `answer`, in one step with `also_change`.
    pub async fn set_answer(&self, answer: &str, also_change: impl Fn(&mut ChatState)) {
        let parts = self.chat().await.render(answer);
        self.update_chat(|chat| {
            also_change(chat);
            if let Some(entry) = chat.queue.front_mut() {
                entry.kind = EntryKind::Delivery;
                entry.text = answer.to_owned();
                entry.parts = parts.clone().into();
            }
        })
        .await;
    }
}

/// What `/again` sends: the answers that may not have arrived, or else the last one.
fn answer_to_repeat(chat: ChatState) -> String {
    let unconfirmed = chat.unconfirmed_answers.join("\n\n");
    if !unconfirmed.is_empty() {
        return unconfirmed;
    }
    if !chat.last_answer.is_empty() {
        return chat.last_answer;
    }
    "There is no answer yet.".to_owned()
}
