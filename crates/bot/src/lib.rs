//! `toolrack bot`: the agent on Telegram and Slack, and its heartbeat.
//!
//! ```text
//! a service's listener -> inbox -> store (a queue for each chat) -> worker -> turn -> delivery
//!                     heartbeat ---^
//! ```
//!
//! Start at [`run`]. It makes the one `Bot`, which all tasks share, and starts the heartbeat and a listener for each
//! service. The listeners, and all else that depends on the service, are in `toolrack-chat-services`.
//!
//! - `inbox` drops an incoming message, obeys it as a command, or queues it as a `QueueEntry` (`state`).
//! - Each chat has a `Worker`, which takes its entries in order. `turn` runs the agent on one, and `delivery` sends the
//!   answer.
//! - When a call needs approval, `approver` asks an owner in the chat, and `approvals` takes the answer.
//!
//! A message is acknowledged only once it is in the `Store`, and each later step is stored before the next begins. So
//! after a kill the work goes on from where it was.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod approvals;
mod approver;
mod attachments;
mod bot;
mod clock;
mod delivery;
mod heartbeat;
mod inbox;
mod state;
mod store;
mod tools;
mod turn;
mod worker;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use toolrack_api::{Result, bail, error};
use toolrack_chat_services::{Account, Host, Service};
use toolrack_engine::Engine;

use crate::bot::Bot;
use crate::inbox::ServiceInbox;
use crate::store::Store;
use crate::tools::Tools;

/// How long a stop waits for a message that is on its way out.
const SEND_GRACE_PERIOD: Duration = Duration::from_secs(10);

/// Listens until `stop` completes.
///
/// Fails if the settings lack something, or if a service refuses its token at the start.
pub async fn run(engine: Arc<Engine>, stop: impl Future<Output = ()>) -> Result<()> {
    let tools = Tools::new(engine);
    let accounts = accounts_that_can_listen(&tools.host());
    if accounts.is_empty() {
        bail!(Unavailable, "set token_env under [telegram], or token_env and app_token_env under [slack]");
    }
    tools.check_model()?;

    let store = Store::open(tools.state_folder()).await?;
    let services = accounts.iter().map(|account| account.service).collect();
    let bot = Arc::new(Bot::new(tools, store, services));

    let mut tasks = JoinSet::new();
    for account in accounts {
        let service = account.service;
        if account.settings.owners().is_empty() {
            bot.log(format_args!("{}.owner_user_ids is empty, so nobody can approve a call", service.name()));
        }
        tasks.spawn(service.listen(account, Box::new(ServiceInbox::new(bot.clone(), service))));
    }
    tasks.spawn(heartbeat::run(bot.clone()));

    let outcome = tokio::select! {
        () = stop => Ok(()),
        Some(ended) = tasks.join_next() => match ended {
            Ok(outcome) => outcome,
            Err(cause) => Err(error!(Failed, "the bot crashed: {cause}").with_source(cause)),
        },
    };

    tasks.shutdown().await;
    // While this is held, no worker starts to send.
    let _nothing_is_being_sent = tokio::time::timeout(SEND_GRACE_PERIOD, bot.sending.write()).await;
    bot.workers.shut_down().await;
    bot.store.flush().await;
    outcome
}

fn accounts_that_can_listen(host: &Host) -> Vec<Account> {
    let mut accounts = Vec::new();
    for &service in Service::ALL {
        if let Some(account) = Account::current(service, host)
            && service.can_listen(&account.settings)
        {
            accounts.push(account);
        }
    }
    accounts
}
