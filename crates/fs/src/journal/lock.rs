//! One change at a time, across threads and processes. The kernel frees the lock of a process that dies.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::Journal;
use crate::sys;
use toolrack_types::{Cancel, Result};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// Threads queue here, so that only one of them polls for the file lock.
static QUEUE: Mutex<()> = Mutex::new(());

pub(super) struct Lock {
    /// Also holds the number of the last change.
    file: File,
    /// Keeps out a toolrack that has the same workspace and another home.
    workspace: Option<File>,
    _queue_guard: Option<MutexGuard<'static, ()>>,
}

impl Lock {
    /// Waits for the lock, until the call is cancelled.
    pub fn take(journal: &Journal, workspace: Option<&Path>, cancel: &Cancel) -> Result<Self> {
        let queue_guard = toolrack_types::lock(&QUEUE);
        let file = open_lock_file(journal).map_err(journal.error())?;
        wait_for_lock(&file, cancel)?.map_err(journal.error())?;
        let mut lock = Self { file, workspace: None, _queue_guard: Some(queue_guard) };

        // Some file systems cannot lock a folder. The check before each rename still guards those.
        if let Some(path) = workspace
            && let Ok(folder) = sys::open_read(path)
            && wait_for_lock(&folder, cancel)?.is_ok()
        {
            lock.workspace = Some(folder);
        }
        Ok(lock)
    }

    /// `None` if someone else has the lock.
    pub fn try_take(journal: &Journal) -> io::Result<Option<Self>> {
        let file = open_lock_file(journal)?;
        let is_taken = try_lock(&file)?;
        let lock = Self { file, workspace: None, _queue_guard: None };
        Ok(is_taken.then_some(lock))
    }

    /// A number that no change has had.
    pub fn next_number(&self, journal: &Journal) -> io::Result<u64> {
        let counted = self.last_number().ok().and_then(|last| last.checked_add(1));
        let number = match counted {
            Some(number) if !journal.change(number).exists() => number,
            // The counter is missing or wrong, so go by the changes themselves.
            _ => journal.numbers().first().map_or(1, |newest| newest.saturating_add(1)),
        };

        let mut file = &self.file;
        file.rewind()?;
        file.write_all(&number.to_le_bytes())?;
        Ok(number)
    }

    fn last_number(&self) -> io::Result<u64> {
        let mut file = &self.file;
        let mut stored = [0; 8];
        file.rewind()?;
        file.read_exact(&mut stored)?;
        Ok(u64::from_le_bytes(stored))
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that is being forked holds a copy of each descriptor.
    fn drop(&mut self) {
        if let Some(workspace) = &self.workspace {
            let _ = workspace.unlock();
        }
        let _ = self.file.unlock();
    }
}

fn open_lock_file(journal: &Journal) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(journal.folder.join("lock"))
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Polls, because a blocked `flock` could not be cancelled.
///
/// The outer error means that the call was cancelled, and the inner one that the file cannot be locked.
fn wait_for_lock(file: &File, cancel: &Cancel) -> Result<io::Result<()>> {
    let mut pause = FIRST_PAUSE;
    loop {
        cancel.check()?;
        match try_lock(file) {
            Ok(true) => return Ok(Ok(())),
            Ok(false) => std::thread::sleep(pause),
            Err(error) => return Ok(Err(error)),
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
