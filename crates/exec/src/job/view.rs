//! Looking at a job from outside its session, without taking its output or keeping it alive.

use std::sync::{Arc, Mutex, Weak};

use tokio::sync::watch;
use toolrack_types::lock;

use super::{Job, Status};

const TAIL_BYTES: usize = 16_000;

/// The end of a job's output, with no secret in it.
#[derive(Clone, Default)]
pub(crate) struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    pub fn push(&self, bytes: &[u8]) {
        let mut tail = lock(&self.0);
        tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES + 1)..]);
        // It is cut only now and then, since that moves all the rest.
        if tail.len() > TAIL_BYTES * 2 {
            let excess = tail.len() - TAIL_BYTES - 1;
            tail.drain(..excess);
        }
    }
}

/// A job, as a person who supervises it sees it.
#[derive(Clone)]
pub struct JobView {
    job: Weak<Job>,
    status: watch::Receiver<Status>,
    tail: Tail,
}

impl JobView {
    pub(crate) fn of(job: &Arc<Job>) -> Self {
        Self { job: Arc::downgrade(job), status: job.status.subscribe(), tail: lock(&job.capture).tail.clone() }
    }

    /// How far it has got.
    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    /// The end of what it has printed on both streams.
    pub fn output(&self) -> String {
        let tail = lock(&self.tail.0);
        let start = tail.len().saturating_sub(TAIL_BYTES);
        let mark = if start > 0 { "[…]" } else { "" };
        format!("{mark}{}", String::from_utf8_lossy(&tail[start..]))
    }

    /// Asks it to end.
    pub fn stop(&self) {
        if let Some(job) = self.job.upgrade() {
            job.stop();
        }
    }
}

/// The latest command of one call whose output is for reading. Programs that a tool uses for itself are not.
#[derive(Clone, Default)]
pub struct LatestJob(Arc<Mutex<Option<JobView>>>);

impl LatestJob {
    pub(crate) fn set(&self, job: &Arc<Job>) {
        *lock(&self.0) = Some(JobView::of(job));
    }

    /// `None` until one has started.
    pub fn get(&self) -> Option<JobView> {
        lock(&self.0).clone()
    }
}
