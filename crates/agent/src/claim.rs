//! The right to write a task's record, which is a lock on `ID.lock` beside `ID.json`.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolrack_api::fs::{create_private_dir, stored};
use toolrack_api::util::lock;
use toolrack_api::{Error, Result, bail, error};

use crate::Record;

/// Beyond these, the oldest go.
const MAX_RECORDS: usize = 1000;
const LOCK_ATTEMPTS: u64 = 8;

/// The sole right to run a task and to write its record.
pub struct Claim {
    writer: Arc<Writer>,
    _lock: File,
}

impl Claim {
    /// Fails if someone holds it. This blocks.
    pub(crate) fn acquire(folder: &Path, task_id: &str) -> Result<Self> {
        let file = record_file(folder, task_id);
        let folder_error = |cause| Error::io(folder.display(), &cause);
        create_private_dir(folder).map_err(folder_error)?;
        let lock = File::create(lock_file(&file)).map_err(folder_error)?;
        if !try_lock_briefly(&lock) {
            bail!(Conflict, "task {task_id} is open in another toolrack; wait for that to end");
        }

        remove_old_records(folder, &file);
        let writer = Writer { file, unwritten: Mutex::new(None), last_write: Mutex::new(Ok(())) };
        Ok(Self { writer: Arc::new(writer), _lock: lock })
    }

    /// Replaces the stored record in one step, and returns once it is on the disk.
    ///
    /// If the future is dropped, the record is still written, but never over a later one.
    pub async fn save(&self, record: &Record) -> Result<()> {
        let bytes = serde_json::to_vec(record).map_err(|cause| Error::io(self.writer.file.display(), &cause.into()))?;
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
    }
}

/// Writes the versions of one record in their order, whichever threads do the writing.
struct Writer {
    file: PathBuf,
    /// The newest version, until a thread takes it to write it.
    unwritten: Mutex<Option<Vec<u8>>>,
    /// How the last write went. It is locked for the length of a write, so that they take turns.
    last_write: Mutex<Result<()>>,
}

impl Writer {
    /// Blocks until the newest version is on the disk.
    fn flush(&self) -> Result<()> {
        let mut last_write = lock(&self.last_write);
        let newest = lock(&self.unwritten).take();
        if let Some(bytes) = newest {
            *last_write = stored::replace(&self.file, &bytes).map_err(|cause| Error::io(self.file.display(), &cause));
        }
        last_write.clone()
    }
}

/// Runs work on the records where it may block.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(cause) => Err(error!(Failed, "the task's record cannot be read or written: {cause}").with_source(cause)),
    }
}

pub(crate) fn record_file(folder: &Path, task_id: &str) -> PathBuf {
    folder.join(format!("{task_id}.json"))
}

fn lock_file(record_file: &Path) -> PathBuf {
    record_file.with_extension("lock")
}

pub(crate) fn is_claimed(record_file: &Path) -> bool {
    match File::open(lock_file(record_file)) {
        Ok(lock) => lock.try_lock_shared().is_err(),
        Err(_) => false,
    }
}

/// False if someone else keeps the lock. It tries several times, since `is_claimed` holds the lock for an instant.
fn try_lock_briefly(lock: &File) -> bool {
    for attempt in 0..LOCK_ATTEMPTS {
        std::thread::sleep(Duration::from_millis(attempt));
        let is_held = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        if !is_held {
            return true;
        }
    }
    false
}

pub(crate) fn records_newest_first(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };

    let mut records = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "json")
            && let Ok(metadata) = entry.metadata()
            && let Ok(modified) = metadata.modified()
        {
            records.push((modified, path));
        }
    }
    records.sort_unstable();
    records.into_iter().rev().map(|(_, path)| path).collect()
}

fn remove_old_records(folder: &Path, own_file: &Path) {
    for file in records_newest_first(folder).into_iter().skip(MAX_RECORDS) {
        if file != own_file && !is_claimed(&file) {
            let _ = fs::remove_file(lock_file(&file));
            let _ = fs::remove_file(file);
        }
    }
}
