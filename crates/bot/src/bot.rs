//! What all of the bot's tasks share.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use tokio::sync::RwLock;
use toolrack_api::ReplyTarget;
use toolrack_api::util::lock;
use toolrack_chat_services::{Account, Chat, Failure, Host, Retry, Service};

use crate::approvals::PendingApprovals;
use crate::state::State;
use crate::store::Store;
use crate::tools::Tools;
use crate::workers::Workers;

/// Strangers can cause such lines, so there is a limit to them.
const MAX_LINES_LOGGED_ONCE: usize = 1000;

pub(crate) struct Bot {
    pub tools: Tools,
    pub host: Host,
    pub store: Store,
    pub workers: Workers,
    pub approvals: PendingApprovals,
    /// A worker holds it for reading while a message is on its way out, and a stop takes it for writing.
    pub sending: RwLock<()>,
    /// The services that it listens on.
    pub services: Vec<Service>,
    logged_once: Mutex<HashSet<String>>,
}

impl Bot {
    pub fn new(tools: Tools, store: Store, services: Vec<Service>) -> Self {
        Self {
            host: tools.host(),
            tools,
            store,
            workers: Workers::default(),
            approvals: PendingApprovals::default(),
            sending: RwLock::default(),
            services,
            logged_once: Mutex::default(),
        }
    }

    pub fn log(&self, message: impl Display) {
        self.host.log(message);
    }

    pub fn log_once(&self, message: String) {
        let mut logged = lock(&self.logged_once);
        if logged.len() < MAX_LINES_LOGGED_ONCE && logged.insert(message.clone()) {
            self.log(message);
        }
    }

    /// The account under the settings as they are now, if the bot listens on that service.
    pub fn account(&self, service: Service) -> Option<Account> {
        if !self.services.contains(&service) {
            return None;
        }
        Account::current(service, &self.host)
    }

    /// The ids of the users who can approve a call.
    pub fn owners(&self, service: Service) -> Vec<String> {
        match self.account(service) {
            Some(account) => account.settings.owners(),
            None => Vec::new(),
        }
    }

    pub fn is_owner(&self, service: Service, user_id: &str) -> bool {
        self.owners(service).iter().any(|owner| owner == user_id)
    }

    /// The name that a chat is stored under, if the settings allow it by its first id or by its latest.
    pub fn allowed_chat_name(&self, service: Service, chat_id: &str) -> Option<String> {
        let allowed = self.account(service)?.settings.allowed_chats();
        let ids = self.store.read(|state| state.ids_of(chat_id));
        if !allowed.contains(&ids.first) && !allowed.contains(&ids.latest) {
            return None;
        }
        Some(service.chat_name(&ids.first))
    }

    /// Where an answer to `target` goes. `None` while the settings lack the service.
    pub fn chat_to_answer(&self, service: Service, target: &ReplyTarget) -> Option<Chat> {
        let account = self.account(service)?;
        let ids = self.store.read(|state| state.ids_of(&target.chat));
        Some(Chat { thread: target.thread.clone(), is_active: true, ..Chat::new(account, ids.latest) })
    }

    /// Sends a notice of the bot's own, in the background. It is not stored, since it is not worth sending again.
    pub fn send_notice(self: &Arc<Self>, service: Service, target: &ReplyTarget, text: impl Into<String>) {
        let Some(mut chat) = self.chat_to_answer(service, target) else {
            return;
        };
        let bot = self.clone();
        let text = text.into();
        tokio::spawn(async move {
            if let Err(error) = chat.send(&text, None).await {
                bot.log(error.message);
            }
        });
    }

    /// Changes the store, and tries again for as long as that fails, as it does while the disk is full.
    pub async fn update<T>(&self, change: impl Fn(&mut State) -> T) -> T {
        let mut retry = Retry::new(&self.host);
        loop {
            let error = match self.store.change(&change).await {
                Ok(outcome) => return outcome,
                Err(error) => error,
            };
            retry.wait_after(Failure::temporary(error)).await;
        }
    }
}
