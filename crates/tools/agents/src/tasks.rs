//! All the tasks of this process: starting one when there is room, and finding one by its id.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use toolrack_agent::{Record, Report, Status};
use toolrack_api::util::lock;
use toolrack_api::{Context, Result, bail};

use crate::task::{Task, longest_wait};

const MAX_DEPTH: usize = 3;
const MAX_RUNNING_PER_DEPTH: usize = 8;
const MAX_UNFINISHED: usize = 200;
/// How often the record of a task that another process runs is read.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) struct Tasks {
    /// By their ids.
    unfinished: Mutex<HashMap<String, Arc<Task>>>,
    /// One for each depth, so that parents who wait never hold the slots that their children need.
    slots: [Arc<Semaphore>; MAX_DEPTH],
}

/// How a task left the queue.
pub(crate) enum Dequeued {
    Ready,
    Cancelled,
}

/// What is known of the task with some id.
pub(crate) struct Found {
    /// None if it has ended, or another process runs it.
    pub task: Option<Arc<Task>>,
    pub record: Record,
}

impl Default for Tasks {
    fn default() -> Self {
        let slots = std::array::from_fn(|_| Arc::new(Semaphore::new(MAX_RUNNING_PER_DEPTH)));
        Self { unfinished: Mutex::default(), slots }
    }
}

impl Tasks {
    /// Fails if the caller may not start another task.
    pub fn check_room(&self, cx: &Context) -> Result<()> {
        if cx.session().generation() >= MAX_DEPTH {
            bail!(TooLarge, "agents are nested {MAX_DEPTH} deep already; do this work yourself");
        }
        if lock(&self.unfinished).len() >= MAX_UNFINISHED {
            bail!(TooLarge, "{MAX_UNFINISHED} tasks are unfinished already; wait for some");
        }
        Ok(())
    }

    /// Runs `work` in the background once a slot is free, or as soon as the task is cancelled.
    pub fn start<F: Future<Output = Report> + Send>(
        self: &Arc<Self>,
        task: Task,
        work: impl FnOnce(Dequeued) -> F + Send + 'static,
    ) -> Arc<Task> {
        let task = Arc::new(task);
        let id = task.report().task_id;
        let depth = task.session().generation().clamp(1, MAX_DEPTH);
        let slots = self.slots[depth - 1].clone();

        // A free slot is taken here, so that the call which starts the task can already report it as running.
        let mut slot = slots.clone().try_acquire_owned().ok();
        if slot.is_some() {
            task.mark_running();
        }
        lock(&self.unfinished).insert(id.clone(), task.clone());

        let tasks = self.clone();
        let started = task.clone();
        tokio::spawn(async move {
            if slot.is_none() {
                slot = wait_for_slot(&task, slots).await;
            }
            let dequeued = if slot.is_some() { Dequeued::Ready } else { Dequeued::Cancelled };
            let report = work(dequeued).await;

            task.session().end();
            lock(&tasks.unfinished).remove(&id);
            task.finish(report);
        });
        started
    }

    /// The record is read even for a task that runs here, since that proves that the caller may know of it.
    pub async fn find(&self, id: &str, cx: &Context) -> Result<Found> {
        let id = id.trim();
        let task = lock(&self.unfinished).get(id).cloned();
        let mut record = Record::load(&cx.session(), id).await?;

        // The stored status lags behind. But a task that has ended since it was read counts as running, because
        // this record does not hold its result.
        if let Some(task) = &task
            && !record.report.status.is_final()
        {
            let status = task.status();
            record.report.status = if status.is_final() { Status::Running } else { status };
        }
        Ok(Found { task, record })
    }

    /// The task's report once it has ended, or as it stands after `timeout`.
    pub async fn wait(&self, id: &str, cx: &Context, timeout: Duration) -> Result<Report> {
        let started = Instant::now();
        let timeout = longest_wait(timeout, cx);
        loop {
            let Found { task, record } = self.find(id, cx).await?;
            if let Some(task) = task {
                let report = task.wait(cx, timeout).await;
                if report.status.is_final() {
                    return Ok(report);
                }
                // The record has what the task has done so far, such as its count of tokens.
                return Ok(self.find(id, cx).await?.record.report);
            }

            if record.report.status.is_final() || started.elapsed() >= timeout {
                return Ok(record.report);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

/// None if the task is cancelled first.
async fn wait_for_slot(task: &Task, slots: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    let ended = task.session().ended();
    let slot = ended.run_until_cancelled(slots.acquire_owned()).await?.ok()?;
    task.mark_running();
    Some(slot)
}
