//! Starting, waking and stopping the chats' workers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::task::JoinHandle;
use toolrack_api::ActiveChat;
use toolrack_api::util::lock;
use toolrack_chat_services::Service;

use crate::bot::Bot;
use crate::worker::Worker;

/// How other tasks reach a worker.
#[derive(Default)]
pub(crate) struct Signals {
    /// Its queue may have grown.
    pub queue_changed: Notify,
    /// Stops the agent. It is there only while the agent runs, so that a late `/stop` cannot end the next run.
    pub stop_agent: Mutex<Option<Arc<Notify>>>,
}

struct WorkerHandle {
    signals: Arc<Signals>,
    task: JoinHandle<()>,
}

#[derive(Default)]
pub(crate) struct Workers {
    /// The services whose backlog has been read. No worker starts before that, or an old `/approve` could answer a new
    /// question.
    caught_up: Mutex<Vec<Service>>,
    /// By the chat's name.
    running: Mutex<HashMap<String, WorkerHandle>>,
}

impl Workers {
    /// Stops the agent's run in this chat. False if there is none.
    pub fn stop_agent(&self, chat_name: &str) -> bool {
        if let Some(worker) = lock(&self.running).get(chat_name)
            && let Some(stop) = lock(&worker.signals.stop_agent).as_ref()
        {
            stop.notify_one();
            return true;
        }
        false
    }

    /// Ends every worker. What is cut off here goes on at the next start.
    pub async fn shut_down(&self) {
        lock(&self.caught_up).clear();
        let running = std::mem::take(&mut *lock(&self.running));
        for worker in running.values() {
            worker.task.abort();
        }
        for worker in running.into_values() {
            let _ = worker.task.await;
        }
    }

    fn is_caught_up(&self, service: Service) -> bool {
        lock(&self.caught_up).contains(&service)
    }
}

impl Bot {
    /// Lets the service's workers run, and starts those whose queues are not empty. A second call does nothing.
    pub fn start_workers(self: &Arc<Self>, service: Service) {
        if self.workers.is_caught_up(service) {
            return;
        }
        lock(&self.workers.caught_up).push(service);

        let waiting: Vec<String> = self.store.read(|state| {
            let with_entries = state.chats.iter().filter(|(_, chat)| !chat.queue.is_empty());
            with_entries.map(|(name, _)| name.clone()).collect()
        });
        for chat_name in waiting {
            self.wake_worker(&chat_name);
        }
    }

    /// Has the chat's worker look at its queue, and starts the worker if it is not running.
    pub fn wake_worker(self: &Arc<Self>, chat_name: &str) {
        let Some((service, chat_id)) = Service::parse_chat_name(chat_name) else {
            return;
        };
        if !self.workers.is_caught_up(service) {
            return;
        }

        let mut running = lock(&self.workers.running);
        if let Some(worker) = running.get(chat_name)
            && !worker.task.is_finished()
        {
            worker.signals.queue_changed.notify_one();
            return;
        }

        // A new worker looks at its queue before it first waits.
        let signals = Arc::new(Signals::default());
        let active_chat = ActiveChat::new(chat_name.to_owned(), service.is_group(chat_id));
        let worker = Worker::new(self.clone(), service, active_chat, signals.clone());
        running.insert(chat_name.to_owned(), WorkerHandle { signals, task: tokio::spawn(worker.run()) });
    }
}
