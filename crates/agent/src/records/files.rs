//! Records as `tasks/ID.json` in the state folder. A claim is a lock on `ID.lock` beside that.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toolrack_api::fs::{create_private_dir, stored};
use toolrack_api::{Error, Result};

use super::{Held, Records, StoredRecord};

/// Beyond these, the oldest go.
const MAX_RECORDS: usize = 1000;
const LOCK_ATTEMPTS: u64 = 8;

pub(crate) struct RecordFiles {
    pub folder: PathBuf,
}

struct LockedFile {
    file: PathBuf,
    _lock: File,
}

impl Records for RecordFiles {
    fn read(&self, id: &str) -> Result<Option<StoredRecord>> {
        let file = record_file(&self.folder, id);
        // The claim is looked at first, since a task writes its last record before it lets go.
        let was_claimed = is_claimed(&file);
        match fs::read(&file) {
            Ok(bytes) => Ok(Some(StoredRecord { bytes, is_claimed: was_claimed || is_claimed(&file), place: file })),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::io(file.display(), &cause)),
        }
    }

    fn newest_first(&self, _owner: &str) -> Result<Vec<String>> {
        let files = records_newest_first(&self.folder);
        Ok(files.iter().filter_map(|file| Some(file.file_stem()?.to_str()?.to_owned())).collect())
    }

    fn claim(&self, id: &str, _owner: &str) -> Result<Option<Box<dyn Held>>> {
        let file = record_file(&self.folder, id);
        let folder_error = |cause| Error::io(self.folder.display(), &cause);
        create_private_dir(&self.folder).map_err(folder_error)?;
        let lock = File::create(lock_file(&file)).map_err(folder_error)?;
        if !try_lock_briefly(&lock) {
            return Ok(None);
        }
        remove_old_records(&self.folder, &file);
        Ok(Some(Box::new(LockedFile { file, _lock: lock })))
    }
}

impl Held for LockedFile {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        stored::replace(&self.file, bytes).map_err(|cause| Error::io(self.file.display(), &cause))
    }
}

fn record_file(folder: &Path, task_id: &str) -> PathBuf {
    folder.join(format!("{task_id}.json"))
}

fn lock_file(record_file: &Path) -> PathBuf {
    record_file.with_extension("lock")
}

fn is_claimed(record_file: &Path) -> bool {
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

fn records_newest_first(folder: &Path) -> Vec<PathBuf> {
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
