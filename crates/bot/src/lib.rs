//! `toolrack bot`: the agent on Telegram and Slack, and its heartbeat.
//!
//! ```text
//! telegram, slack -> hearing -> store (a queue a chat) -> worker -> agent -> delivery
//!                    heartbeat ---^
//! ```
//!
//! A message is acknowledged only once it is in the store, and each later step is stored before the next begins. So
//! after a kill the work goes on from where it was.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod approvals;
mod attachments;
mod delivery;
mod hearing;
mod heartbeat;
mod retry;
mod slack;
mod store;
mod telegram;
mod turn;
mod worker;

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::RwLock;
use tokio::task::JoinSet;
use toolrack_api::util::lock;
use toolrack_api::{Rack, ReplyTarget, Result, bail, error};
use toolrack_chat::{Account, Chat, Service};

use store::Store;

const SERVICES: [Service; 2] = [Service::Telegram, Service::Slack];
/// How long a stop waits for a message that is on its way out.
const GRACE: Duration = Duration::from_secs(10);

struct Bot {
    rack: Arc<Rack>,
    store: Store,
    workers: worker::Workers,
    approvals: approvals::Waiting,
    /// Read while a message is on its way out.
    sending: RwLock<()>,
    /// What the log has been told once and need not hear again.
    noted: Mutex<HashSet<String>>,
    listening: Vec<Service>,
}

impl Bot {
    fn log(&self, message: impl Display) {
        toolrack_api::util::warn(self.rack.redacted(&message.to_string()).replace(char::is_control, " "));
    }

    fn log_once(&self, message: String) {
        let mut noted = lock(&self.noted);
        if noted.len() < 1000 && noted.insert(message.clone()) {
            self.log(message);
        }
    }

    /// Under today's settings, if the bot listens on that service.
    fn account(&self, service: Service) -> Option<Account> {
        Account::of(service, &self.rack).filter(|_| self.listening.contains(&service))
    }

    /// The name that a chat is kept under, if the settings allow it by its id of today or by its first.
    fn admit(&self, service: Service, id: &str) -> Option<String> {
        let allowed = self.account(service)?.settings.allowed();
        let (first, latest) = self.store.read(|state| state.ids_of(id));
        (allowed.contains(&first) || allowed.contains(&latest)).then(|| format!("{}:{first}", service.name()))
    }

    fn chat_at(&self, service: Service, spot: &ReplyTarget) -> Option<Chat> {
        let mut chat = Chat::new(self.account(service)?, self.store.read(|state| state.ids_of(&spot.chat)).1);
        (chat.thread, chat.is_answered) = (spot.thread.clone(), true);
        Some(chat)
    }
}

fn is_group(service: Service, id: &str) -> bool {
    if service == Service::Telegram { id.starts_with('-') } else { !id.starts_with(['D', 'U', 'W']) }
}

/// Listens until `stop` completes. Fails if the settings lack something, or if a service refuses its token at the start.
pub async fn run(rack: Arc<Rack>, stop: impl Future<Output = ()>) -> Result<()> {
    let listens = |account: &Account| account.service == Service::Telegram || account.settings.app_token_env.is_some();
    let accounts: Vec<_> = SERVICES.iter().filter_map(|&service| Account::of(service, &rack)).filter(listens).collect();
    if accounts.is_empty() {
        bail!(Unavailable, "set token_env under [telegram], or token_env and app_token_env under [slack]");
    }
    rack.with_view(|view| toolrack_agent::Model::chosen(view, None))?;
    let bot = Arc::new(Bot {
        store: Store::open(&rack.folders().state)?,
        rack,
        workers: Default::default(),
        approvals: Default::default(),
        sending: Default::default(),
        noted: Default::default(),
        listening: accounts.iter().map(|account| account.service).collect(),
    });
    let mut tasks = JoinSet::new();
    for account in accounts {
        if account.settings.owners().is_empty() {
            bot.log(format_args!("{}.owner_user_ids is empty, so nobody can approve a call", account.service.name()));
        }
        match account.service {
            Service::Telegram => tasks.spawn(telegram::listen(bot.clone(), account)),
            _ => tasks.spawn(slack::listen(bot.clone(), account)),
        };
    }
    tasks.spawn(heartbeat::beat(bot.clone()));
    let outcome = tokio::select! {
        () = stop => Ok(()),
        Some(ended) = tasks.join_next() => ended.unwrap_or_else(|cause| Err(error!(Failed, "the bot crashed: {cause}"))),
    };
    tasks.shutdown().await;
    let _none_is_sending = tokio::time::timeout(GRACE, bot.sending.write()).await;
    bot.workers.end().await;
    outcome
}
