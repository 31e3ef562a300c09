//! The session's jobs: commands that outlast the call that started them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use toolrack_api::exec::Job;
use toolrack_api::util::lock;
use toolrack_api::{Result, bail, clip};

/// Ended jobs are kept for their last output, up to this many.
const MAX_ENDED: usize = 50;

/// A command that was started.
#[derive(Clone)]
pub(crate) struct Started {
    pub job: Arc<Job>,
    /// Its text, as a person should see it.
    pub shown: String,
    /// What the call that started it has shown. The next call of `job` can still wait for that.
    pub first_output: Arc<Mutex<String>>,
}

#[derive(Default)]
pub(crate) struct Jobs {
    /// With their ids, the oldest first.
    all: Mutex<Vec<(String, Started)>>,
    count: AtomicU64,
}

impl Jobs {
    fn next_number(&self) -> u64 {
        self.count.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn next_task_id(&self) -> String {
        format!("command-{}", self.next_number())
    }

    /// Gives the new job's id.
    pub fn add(&self, started: Started) -> String {
        let mut all = lock(&self.all);
        let ended: Vec<usize> = (0..all.len()).filter(|&at| !all[at].1.job.status().running).collect();
        if ended.len() >= MAX_ENDED {
            all.remove(ended[0]);
        }
        let id = format!("j{}", self.next_number());
        all.push((id.clone(), started));
        id
    }

    pub fn list(&self) -> Vec<(String, Started)> {
        lock(&self.all).clone()
    }

    /// The job with this id, with or without its `j`.
    pub fn find(&self, id: &str) -> Result<Started> {
        let all = lock(&self.all);
        let number = id.trim().trim_start_matches('j');
        for (known, started) in all.iter() {
            if known.trim_start_matches('j') == number {
                return Ok(started.clone());
            }
        }
        let ids: Vec<&str> = all.iter().map(|(id, _)| id.as_str()).collect();
        let known = if ids.is_empty() { "none".into() } else { ids.join(", ") };
        bail!(NotFound, "there is no job {:?}; this session has {known}", clip(id, 40))
    }
}
