//! One change at a time in a workspace, across processes. The kernel frees the locks of a process that dies.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::Journal;
use crate::{Scope, sys};
use toolrack_types::{Cancel, Result};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

#[derive(Clone, Copy)]
pub(crate) enum Sharing {
    Shared,
    Exclusive,
}

/// Locks that are held until this is dropped.
pub(crate) struct Lock {
    files: Vec<File>,
}

impl Lock {
    /// Waits for the journal and for the roots of `paths`, until the call is cancelled.
    pub(super) fn take(journal: &Journal, scope: &Scope, paths: &[&Path], cancel: &Cancel) -> Result<Self> {
        journal.create().map_err(journal.error())?;
        let file = open_lock_file(&journal.folder.join("lock")).map_err(journal.error())?;
        wait_for_lock(&file, Sharing::Exclusive, cancel)?.map_err(journal.error())?;
        let mut lock = Self { files: vec![file] };

        for (path, sharing) in folders_to_lock(scope, paths) {
            // Some file systems cannot lock a folder. The check before each rename still guards those.
            if let Ok(folder) = sys::open_read(path)
                && wait_for_lock(&folder, sharing, cancel)?.is_ok()
            {
                lock.files.push(folder);
            }
        }
        Ok(lock)
    }

    /// The journal's lock alone. `None` if someone else has it.
    pub(super) fn try_take(journal: &Journal) -> io::Result<Option<Self>> {
        Self::try_on(&journal.folder.join("lock"))
    }

    /// The exclusive lock on the file at `path`, which is made if need be. `None` if someone else has it.
    pub fn try_on(path: &Path) -> io::Result<Option<Self>> {
        let file = open_lock_file(path)?;
        if try_lock(&file, Sharing::Exclusive)? { Ok(Some(Self { files: vec![file] })) } else { Ok(None) }
    }

    /// Waits for the lock on the file at `path`, which is made if need be.
    pub fn on(path: &Path, sharing: Sharing) -> io::Result<Self> {
        let file = open_lock_file(path)?;
        match sharing {
            Sharing::Shared => file.lock_shared()?,
            Sharing::Exclusive => file.lock()?,
        }
        Ok(Self { files: vec![file] })
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that is being forked holds a copy of each descriptor.
    fn drop(&mut self) {
        for file in self.files.iter().rev() {
            let _ = file.unlock();
        }
    }
}

/// Locking a root keeps out a toolrack that has it as a root too. Sharing the folders above keeps out one whose root
/// lies further up. All processes lock in the order of the paths, so none can wait for another that waits for it.
fn folders_to_lock<'a>(scope: &'a Scope, paths: &[&'a Path]) -> BTreeMap<&'a Path, Sharing> {
    let mut folders = BTreeMap::new();
    for path in paths {
        let root = scope.root_of(path).or(path.parent()).unwrap_or(path);
        if let Some(Sharing::Exclusive) = folders.insert(root, Sharing::Exclusive) {
            continue;
        }
        for above in root.ancestors().skip(1) {
            folders.entry(above).or_insert(Sharing::Shared);
        }
    }
    folders
}

fn open_lock_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

pub(crate) fn try_lock(file: &File, sharing: Sharing) -> io::Result<bool> {
    let attempt = match sharing {
        Sharing::Shared => file.try_lock_shared(),
        Sharing::Exclusive => file.try_lock(),
    };
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Polls, because a blocked `flock` could not be cancelled.
///
/// The outer error means that the call was cancelled, and the inner one that the file cannot be locked.
fn wait_for_lock(file: &File, sharing: Sharing, cancel: &Cancel) -> Result<io::Result<()>> {
    let mut pause = FIRST_PAUSE;
    loop {
        cancel.check()?;
        match try_lock(file, sharing) {
            Ok(true) => return Ok(Ok(())),
            Ok(false) => std::thread::sleep(pause),
            Err(error) => return Ok(Err(error)),
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
