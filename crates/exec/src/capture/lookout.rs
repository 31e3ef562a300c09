//! Looking for something in a command's output as it comes, so that none of it need be kept.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use toolrack_types::lock;

/// A match can begin this far before the newest output.
const CARRIED_BYTES: usize = 4 << 10;

/// Watches a job's output for as long as it is kept. [`Job::look_for`](crate::Job::look_for) makes one.
pub struct Lookout {
    is_in: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// The last lines of stdout and of stderr.
    carried: Mutex<[Vec<u8>; 2]>,
    has_seen: AtomicBool,
}

impl Lookout {
    pub(crate) fn new(is_in: impl Fn(&str) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { is_in: Box::new(is_in), carried: Mutex::default(), has_seen: AtomicBool::new(false) })
    }

    /// Whether it has come.
    pub fn has_seen(&self) -> bool {
        self.has_seen.load(Relaxed)
    }

    pub(super) fn push(&self, stream: usize, bytes: &[u8]) {
        if self.has_seen() || bytes.is_empty() {
            return;
        }
        let carried = &mut lock(&self.carried)[stream];
        carried.extend_from_slice(bytes);
        if (self.is_in)(&String::from_utf8_lossy(carried)) {
            self.has_seen.store(true, Relaxed);
        }

        // What stays starts a line, so that `^` keeps its meaning.
        if let Some(surplus) = carried.len().checked_sub(CARRIED_BYTES) {
            let to_next_line = carried[surplus..].iter().position(|&byte| byte == b'\n').unwrap_or(0);
            carried.drain(..surplus + to_next_line);
        }
    }
}
