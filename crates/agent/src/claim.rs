//! The right to write a task's record.

use std::sync::{Arc, Mutex};

use toolrack_api::util::lock;
use toolrack_api::{Error, Result, error};

use crate::Record;
use crate::records::Held;

/// The sole right to run a task and to write its record.
pub struct Claim {
    writer: Arc<Writer>,
}

impl Claim {
    pub(crate) fn new(held: Box<dyn Held>) -> Self {
        let writing = Writing { held: Some(held), last_write: Ok(()) };
        Self { writer: Arc::new(Writer { unwritten: Mutex::new(None), writing: Mutex::new(writing) }) }
    }

    /// Replaces the stored record in one step, and returns once that lasts.
    ///
    /// If the future is dropped, the record is still written, but never over a later one.
    pub async fn save(&self, record: &Record) -> Result<()> {
        let bytes = serde_json::to_vec(record).map_err(|cause| Error::io("the task's record", &cause.into()))?;
        *lock(&self.writer.unwritten) = Some(bytes);

        let writer = self.writer.clone();
        off_thread(move || writer.flush()).await
    }
}

/// The next holder must find the last record, and no write may outlast the lock. There is something to wait for only if
/// the last `save` was dropped half way.
impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.writer.flush();
        lock(&self.writer.writing).held = None;
    }
}

/// Writes the versions of one record in their order, whichever threads do the writing.
struct Writer {
    /// The newest version, until a thread takes it to write it.
    unwritten: Mutex<Option<Vec<u8>>>,
    /// It is locked for the length of a write, so that they take turns.
    writing: Mutex<Writing>,
}

struct Writing {
    /// `None` once the claim has ended.
    held: Option<Box<dyn Held>>,
    last_write: Result<()>,
}

impl Writer {
    /// Blocks until the newest version is stored.
    fn flush(&self) -> Result<()> {
        let mut writing = lock(&self.writing);
        let newest = lock(&self.unwritten).take();
        if let (Some(bytes), Some(held)) = (newest, &mut writing.held) {
            writing.last_write = held.write(&bytes);
        }
        writing.last_write.clone()
    }
}

/// Runs work on the records where it may block.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(cause) => Err(error!(Failed, "the task's record cannot be read or written: {cause}").with_source(cause)),
    }
}
