//! The tasks that run in this process, and waiting for one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, broadcast, watch};
use toolrack_agent::{Inbox, Record, Report, Status};
use toolrack_api::util::lock;
use toolrack_api::{Context, Result, Session, bail};

const MAX_DEPTH: usize = 3;
const MAX_RUNNING: usize = 8;
const MAX_UNFINISHED: usize = 200;
/// How often the record of a task that another process runs is read.
const LOOK_UP: Duration = Duration::from_millis(200);

pub(crate) struct Task {
    /// Its own session. Ending that ends the task, and every task below it.
    pub session: Session,
    pub report: watch::Sender<Report>,
    pub previews: broadcast::Sender<String>,
    pub inbox: Option<Inbox>,
}

impl Task {
    pub fn new(
        session: Session,
        report: Report,
        previews: broadcast::Sender<String>,
        inbox: Option<Inbox>,
    ) -> Arc<Self> {
        Arc::new(Self { session, report: watch::Sender::new(report), previews, inbox })
    }

    /// Waits for its end or for `patience`. Meanwhile the caller sees its previews, and its person is asked for it.
    pub async fn follow(&self, cx: &Context, patience: Duration) -> Report {
        let (mut report, mut previews, _attending) =
            (self.report.subscribe(), self.previews.subscribe(), self.session.borrow_prompters(cx));
        let passing_on = async {
            loop {
                previews.recv().await.iter().for_each(|preview| cx.progress(preview));
            }
        };
        let ended = async { drop(report.wait_for(|report| report.status.is_final()).await) };
        tokio::select! {
            biased;
            () = passing_on => {}
            _ = tokio::time::timeout(patience.min(cx.yield_after().unwrap_or(Duration::MAX)), ended) => {}
        }
        self.report.borrow().clone()
    }

    /// Like `follow`, for the call that started it: if that is cancelled, so is the task.
    pub async fn see_through(&self, cx: &Context) -> Report {
        let on_cancel = self.session.ended().drop_guard();
        let report = self.follow(cx, Duration::MAX).await;
        on_cancel.disarm();
        report
    }
}

pub(crate) struct Tasks {
    unfinished: Mutex<HashMap<String, Arc<Task>>>,
    /// By depth, so that parents who wait never hold the places that their children need.
    places: [Arc<Semaphore>; MAX_DEPTH],
}

impl Default for Tasks {
    fn default() -> Self {
        Self { unfinished: Mutex::default(), places: std::array::from_fn(|_| Arc::new(Semaphore::new(MAX_RUNNING))) }
    }
}

impl Tasks {
    pub fn check_room(&self, cx: &Context) -> Result<()> {
        if cx.session().generation() >= MAX_DEPTH {
            bail!(TooLarge, "agents are nested {MAX_DEPTH} deep already; do this work yourself");
        }
        if lock(&self.unfinished).len() >= MAX_UNFINISHED {
            bail!(TooLarge, "{MAX_UNFINISHED} tasks are unfinished already; wait for some");
        }
        Ok(())
    }

    /// Runs `work` once there is a place for it; or at once, with `false`, if the task is cancelled before that.
    pub fn start<F: Future<Output = Report> + Send>(
        self: &Arc<Self>,
        task: Arc<Task>,
        work: impl FnOnce(bool) -> F + Send + 'static,
    ) {
        let (tasks, id) = (self.clone(), task.report.borrow().task_id.clone());
        let places = self.places[task.session.generation().clamp(1, MAX_DEPTH) - 1].clone();
        let begin =
            |task: &Task, _: &OwnedSemaphorePermit| task.report.send_modify(|report| report.status = Status::Running);
        let free = places.clone().try_acquire_owned().ok().inspect(|place| begin(&task, place));
        lock(&self.unfinished).insert(id.clone(), task.clone());
        tokio::spawn(async move {
            let place = match free {
                None => task
                    .session
                    .ended()
                    .run_until_cancelled(places.acquire_owned())
                    .await
                    .and_then(Result::ok)
                    .inspect(|place| begin(&task, place)),
                free => free,
            };
            let report = work(place.is_some()).await;
            task.session.end();
            lock(&tasks.unfinished).remove(&id);
            task.report.send_replace(report);
        });
    }

    /// The task if it runs here, and its stored record, which also proves that the caller may know of it.
    pub fn find(&self, id: &str, cx: &Context) -> Result<(Option<Arc<Task>>, Record)> {
        let task = lock(&self.unfinished).get(id.trim()).cloned();
        let mut record = Record::load(&cx.session(), id.trim())?;
        if let Some(task) = task.as_ref().filter(|_| !record.report.status.is_final()) {
            record.report.status =
                Some(task.report.borrow().status).filter(|status| !status.is_final()).unwrap_or(Status::Running);
        }
        Ok((task, record))
    }

    pub async fn wait(&self, id: &str, cx: &Context, patience: Duration) -> Result<Report> {
        let (started, patience) =
            (tokio::time::Instant::now(), patience.min(cx.yield_after().unwrap_or(Duration::MAX)));
        loop {
            match self.find(id, cx)? {
                (Some(task), _) if task.follow(cx, patience).await.status.is_final() => {
                    return Ok(task.report.borrow().clone());
                }
                (None, record) if !record.report.status.is_final() && started.elapsed() < patience => {
                    tokio::time::sleep(LOOK_UP).await
                }
                (None, record) => return Ok(record.report),
                (Some(_), _) => return Ok(self.find(id, cx)?.1.report),
            }
        }
    }
}

/// A `timeout` argument, or else the tool's own.
pub(crate) fn seconds(timeout: Option<f64>, cx: &Context) -> Result<Duration> {
    match timeout.map(Duration::try_from_secs_f64) {
        Some(Err(_)) => bail!(InvalidArguments, "timeout is in seconds, and cannot be negative"),
        Some(Ok(timeout)) => Ok(timeout),
        None => Ok(cx.timeout()),
    }
}
