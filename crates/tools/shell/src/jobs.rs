//! The session's jobs: commands that outlast the call that started them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use toolrack_api::exec::Job;
use toolrack_api::util::lock;
use toolrack_api::{Result, clip, error};
use toolrack_policy::shell::{ShellContext, Source};

/// Ended jobs are kept for their last output, up to this many.
const MAX_ENDED: usize = 50;

/// A command with what it was started from, by which input for it is judged.
pub(crate) struct Started {
    pub job: Arc<Job>,
    pub source: Source,
    pub around: ShellContext,
    pub shown: String,
    pub unconfined: bool,
}

#[derive(Default)]
pub(crate) struct Jobs {
    all: Mutex<Vec<(String, Arc<Started>)>>,
    count: AtomicU64,
}

impl Jobs {
    fn next_number(&self) -> u64 {
        self.count.fetch_add(1, Relaxed) + 1
    }

    pub fn next_task_id(&self) -> String {
        format!("command-{}", self.next_number())
    }

    pub fn add(&self, started: Arc<Started>) -> String {
        let (mut all, id) = (lock(&self.all), format!("j{}", self.next_number()));
        let ended: Vec<usize> = (0..all.len()).filter(|&at| !all[at].1.job.status().running).collect();
        if ended.len() >= MAX_ENDED {
            all.remove(ended[0]);
        }
        all.push((id.clone(), started));
        id
    }

    pub fn list(&self) -> Vec<(String, Arc<Started>)> {
        lock(&self.all).clone()
    }

    pub fn find(&self, id: &str) -> Result<Arc<Started>> {
        let all = lock(&self.all);
        let found = all.iter().find(|(known, _)| known.trim_start_matches('j') == id.trim().trim_start_matches('j'));
        found.map(|(_, started)| started.clone()).ok_or_else(|| {
            let known: Vec<_> = all.iter().map(|(id, _)| id.as_str()).collect();
            error!(
                NotFound,
                "there is no job {:?}; this session has {}",
                clip(id, 40),
                if known.is_empty() { "none".into() } else { known.join(", ") }
            )
        })
    }
}
