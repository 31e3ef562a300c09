//! One task for each chat, which works off its queue in order.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::JoinHandle;
use toolrack_agent::Prompt;
use toolrack_api::util::lock;
use toolrack_api::{ActiveChat, Prompters, Session};
use toolrack_chat::{Chat, Service};

use crate::approvals::Owner;
use crate::store::{Job, Room, Work};
use crate::{Bot, is_group};

const SETTINGS_PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Signals {
    more: Notify,
    /// There while the agent runs.
    pub stop: Mutex<Option<Arc<Notify>>>,
}

type Running = (Arc<Signals>, JoinHandle<()>);

#[derive(Default)]
pub(crate) struct Workers {
    /// The services whose backlog has been read. Before that, an old `/approve` could meet a new question.
    ready: Mutex<Vec<Service>>,
    running: Mutex<HashMap<String, Running>>,
}

impl Workers {
    /// False if the agent is not at work there.
    pub fn stop(&self, room: &str) -> bool {
        let stop = lock(&self.running).get(room).and_then(|(signals, _)| lock(&signals.stop).clone());
        stop.map(|stop| stop.notify_one()).is_some()
    }

    /// What is cut off here goes on at the next start.
    pub async fn end(&self) {
        lock(&self.ready).clear();
        let running = std::mem::take(&mut *lock(&self.running));
        running.values().for_each(|(_, task)| task.abort());
        for (_, task) in running.into_values() {
            let _ = task.await;
        }
    }
}

impl Bot {
    /// Starts on what waits in the service's chats.
    pub fn set_to_work(self: &Arc<Self>, service: Service) {
        if !lock(&self.workers.ready).contains(&service) {
            lock(&self.workers.ready).push(service);
            let waiting = |(name, room): (&String, &Room)| (!room.queue.is_empty()).then(|| name.clone());
            let rooms: Vec<_> = self.store.read(|state| state.chats.iter().filter_map(waiting).collect());
            rooms.iter().for_each(|room| self.wake(room));
        }
    }

    pub fn wake(self: &Arc<Self>, room: &str) {
        let ready = Service::split(room).filter(|(service, _)| lock(&self.workers.ready).contains(service));
        let Some((service, id)) = ready else { return };
        let mut running = lock(&self.workers.running);
        if running.get(room).is_none_or(|(_, task)| task.is_finished()) {
            let (signals, venue) = (Arc::<Signals>::default(), ActiveChat::new(room.into(), is_group(service, id)));
            let worker = Worker {
                bot: self.clone(),
                service,
                venue: venue.into(),
                signals: signals.clone(),
                prompt: None.into(),
            };
            running.insert(room.into(), (signals, tokio::spawn(worker.work())));
        }
        running.get(room).iter().for_each(|(signals, _)| signals.more.notify_one());
    }
}

pub(crate) struct Worker {
    pub bot: Arc<Bot>,
    pub service: Service,
    pub venue: Arc<ActiveChat>,
    pub signals: Arc<Signals>,
    /// Kept between messages, since a provider's cache holds only while it stays the same.
    pub prompt: Mutex<Option<(Prompt, Instant)>>,
}

impl Worker {
    pub fn room(&self) -> Room {
        self.bot.store.room(&self.venue.name)
    }

    pub async fn keep<T>(&self, change: impl Fn(&mut Room) -> T) -> T {
        self.bot.keep(|state| change(state.room(&self.venue.name))).await
    }

    /// Waits while the settings lack the service.
    pub async fn chat(&self) -> Chat {
        loop {
            match self.bot.chat_at(self.service, &self.venue.spot()) {
                Some(chat) => return chat,
                None => tokio::time::sleep(SETTINGS_PAUSE).await,
            }
        }
    }

    /// Changes the job in hand.
    pub async fn keep_job(&self, change: impl Fn(&mut Job)) {
        self.keep(|room| room.queue.front_mut().map(&change)).await;
    }

    /// Turns the job in hand into the sending of `answer`, in one step with the `change` that goes with it.
    pub async fn answer(&self, answer: &str, change: impl Fn(&mut Room)) {
        let parts = self.chat().await.render(answer);
        self.keep(|room| {
            change(room);
            if let Some(job) = room.queue.front_mut() {
                (job.work, job.text, job.parts) = (Work::Delivery, answer.into(), parts.clone().into());
            }
        })
        .await;
    }

    fn session(&self) -> Session {
        Session::at(self.bot.rack.clone(), self.service.name(), self.venue.clone())
    }

    /// False while the settings name no owner.
    fn put_to_owners(&self, session: &Session) -> bool {
        let has_owners = self.bot.account(self.service).is_some_and(|account| !account.settings.owners().is_empty());
        if has_owners {
            let owner = Owner { bot: self.bot.clone(), service: self.service, venue: self.venue.clone() };
            session.attended_by(Prompters { approver: Some(Arc::new(owner)), asker: None });
        }
        has_owners
    }

    async fn work(self) {
        let (mut session, mut is_attended) = (self.session(), false);
        loop {
            let Some(mut job) = self.room().queue.pop_front() else {
                self.signals.more.notified().await;
                continue;
            };
            job.spot.chat = self.bot.store.read(|state| state.ids_of(&job.spot.chat)).1;
            self.venue.set_target(job.spot.clone());
            match job.work {
                _ if self.bot.account(self.service).is_none() => tokio::time::sleep(SETTINGS_PAUSE).await,
                _ if self.bot.admit(self.service, &job.spot.chat).is_none() => {
                    self.bot.log(format_args!("{} is no longer allowed, so its queue is dropped", self.venue.name));
                    self.keep(|room| room.queue.clear()).await;
                }
                Work::Message | Work::Heartbeat => {
                    is_attended = is_attended || self.put_to_owners(&session);
                    self.take_turn(&session, &job).await;
                }
                Work::NewConversation => {
                    (session, is_attended) = (self.session(), false);
                    lock(&self.prompt).take();
                    self.answer("This is a new conversation.", |room| room.conversation = None).await;
                }
                Work::Repeat => {
                    let Room { in_doubt, last_answer, .. } = self.room();
                    let known = [in_doubt.join("\n\n"), last_answer].into_iter().find(|text| !text.is_empty());
                    let again = known.as_deref().unwrap_or("There is no answer yet.");
                    self.answer(again, |room| room.in_doubt.clear()).await;
                }
                Work::Delivery => self.deliver(&job).await,
            }
        }
    }
}
