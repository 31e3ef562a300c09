//! Holding a client back that sends requests faster than it reads their answers.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

/// A client may send this much ahead before it reads, as a script that pipes requests in does.
const MAX_UNWRITTEN_BYTES: usize = 16 << 20;
/// Each may yet add an answer to what waits.
const MAX_RUNNING_CALLS: usize = 512;
const LOOKING_INTERVAL: Duration = Duration::from_millis(5);

/// The answers that wait for the client to read them.
pub(crate) struct Backlog {
    unwritten_bytes: AtomicUsize,
    running_calls: Semaphore,
}

impl Default for Backlog {
    fn default() -> Self {
        Self { unwritten_bytes: AtomicUsize::new(0), running_calls: Semaphore::new(MAX_RUNNING_CALLS) }
    }
}

impl Backlog {
    pub fn add(&self, bytes: usize) {
        self.unwritten_bytes.fetch_add(bytes, SeqCst);
    }

    pub fn remove(&self, bytes: usize) {
        self.unwritten_bytes.fetch_sub(bytes, SeqCst);
    }

    pub fn is_empty(&self) -> bool {
        self.unwritten_bytes.load(SeqCst) == 0
    }

    pub fn is_full(&self) -> bool {
        self.unwritten_bytes.load(SeqCst) > MAX_UNWRITTEN_BYTES
    }

    pub async fn wait_while_full(&self) {
        while self.is_full() {
            tokio::time::sleep(LOOKING_INTERVAL).await;
        }
    }

    /// For a call that has been read already. It runs for as long as it keeps what this gives.
    pub async fn wait_for_turn(&self) -> Option<SemaphorePermit<'_>> {
        let turn = self.running_calls.acquire().await.ok();
        self.wait_while_full().await;
        turn
    }
}
