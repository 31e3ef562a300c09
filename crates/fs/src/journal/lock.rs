//! One change at a time, across threads and processes. The kernel frees the lock of a process that dies.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::Journal;
use crate::sys;
use toolrack_types::{Cancel, Result};

/// Threads queue here, so that only one of them polls for the file lock.
static QUEUE: Mutex<()> = Mutex::new(());

pub(super) struct Lock {
    /// Also holds the number of the last change.
    file: File,
    /// Keeps out a toolrack that has the same workspace and another home.
    workspace: Option<File>,
    _turn: Option<MutexGuard<'static, ()>>,
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Polls, because a blocked `flock` could not be cancelled.
fn wait_for(file: &File, cancel: &Cancel) -> Result<io::Result<()>> {
    let mut pause = Duration::from_micros(100);
    loop {
        cancel.check()?;
        match try_lock(file) {
            Ok(false) => std::thread::sleep(pause),
            taken => return Ok(taken.map(drop)),
        }
        pause = (pause * 2).min(Duration::from_millis(4));
    }
}

impl Lock {
    fn open(journal: &Journal) -> io::Result<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(journal.0.join("lock"))
    }

    pub fn take(journal: &Journal, workspace: Option<&Path>, cancel: &Cancel) -> Result<Self> {
        let turn = toolrack_types::lock(&QUEUE);
        let file = Self::open(journal).map_err(journal.error())?;
        wait_for(&file, cancel)?.map_err(journal.error())?;
        let mut lock = Self { file, workspace: None, _turn: Some(turn) };
        // Some file systems cannot lock a folder. The check before each rename still guards those.
        if let Some(folder) = workspace.and_then(|path| sys::open_read(path).ok()) {
            lock.workspace = wait_for(&folder, cancel)?.is_ok().then_some(folder);
        }
        Ok(lock)
    }

    pub fn try_take(journal: &Journal) -> io::Result<Option<Self>> {
        let file = Self::open(journal)?;
        Ok(try_lock(&file)?.then_some(Self { file, workspace: None, _turn: None }))
    }

    /// A number that no change has had.
    pub fn next_number(&self, journal: &Journal) -> io::Result<u64> {
        let (mut stored, mut file) = ([0; 8], &self.file);
        let counted = file
            .rewind()
            .and_then(|()| file.read_exact(&mut stored))
            .ok()
            .and_then(|()| u64::from_le_bytes(stored).checked_add(1));
        let number = counted
            .filter(|&number| !journal.change(number).exists())
            .unwrap_or_else(|| journal.numbers().first().map_or(1, |newest| newest.saturating_add(1)));
        file.rewind().and_then(|()| file.write_all(&number.to_le_bytes()))?;
        Ok(number)
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that is being forked holds a copy of each descriptor.
    fn drop(&mut self) {
        for file in self.workspace.iter().chain([&self.file]) {
            let _ = file.unlock();
        }
    }
}
