//! Where a journal keeps what.
//!
//! ```text
//! journal/
//!   numbers            its length is the number of the last change, of any workspace
//!   sessions/ID        locked for as long as that session lives
//!   workspaces/HASH/
//!     lock, usage, size
//!     pending/         the change that a file tool is making
//!     recordings/ID/   what a running command has touched so far
//!     changes/N/       a finished change: its record, and the contents that it replaced
//!     chunks/          pieces of those contents, each stored once
//!     baseline         the workspace as the last scan saw it
//! ```

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Folders, Roots, create_private_dir, recording};
use toolrack_types::{Error, error, sha256};

/// What the calls of one engine share about its workspace's journal.
#[derive(Default)]
pub(crate) struct Shared {
    /// Threads queue here, so that only one of them polls for the journal's lock.
    pub queue: Mutex<()>,
    has_checked_numbers: AtomicBool,
    pub recordings: recording::Registry,
    pub env_files: crate::paths::WrittenEnvFiles,
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Shared")
    }
}

/// One workspace's journal.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Journal {
    pub folder: PathBuf,
}

/// The folder that holds the journals of all workspaces.
pub(crate) fn top_folder(folders: &Folders) -> PathBuf {
    folders.state.join("journal")
}

impl Journal {
    pub fn of(roots: &Roots) -> Self {
        Self::of_workspace(&roots.folders, roots.base())
    }

    /// For what tools keep in `file_state_dir`, which all workspaces share.
    pub fn aside(roots: &Roots) -> Self {
        Self::of_workspace(&roots.folders, &roots.folders.file_state())
    }

    pub fn of_workspace(folders: &Folders, workspace: &Path) -> Self {
        let hash = sha256(workspace.as_os_str().as_encoded_bytes());
        Self { folder: top_folder(folders).join(format!("workspaces/{hash:.24}")) }
    }

    /// The journals of all workspaces, this one included.
    pub fn with_siblings(&self) -> Vec<Self> {
        let Some(Ok(entries)) = self.folder.parent().map(Path::read_dir) else { return Vec::new() };
        entries.flatten().map(|entry| Self { folder: entry.path() }).collect()
    }

    /// Makes its folders, unless they exist.
    pub fn create(&self) -> io::Result<()> {
        if self.changes().is_dir() { Ok(()) } else { create_private_dir(&self.changes()) }
    }

    /// The folder of the change that is being made. It exists only meanwhile, or after a kill.
    pub fn pending(&self) -> PathBuf {
        self.folder.join("pending")
    }

    pub fn recordings(&self) -> PathBuf {
        self.folder.join("recordings")
    }

    /// The folder that holds the finished changes.
    pub fn changes(&self) -> PathBuf {
        self.folder.join("changes")
    }

    /// The folder of one finished change.
    pub fn change(&self, number: u64) -> PathBuf {
        self.changes().join(number.to_string())
    }

    /// The numbers of the finished changes, newest first.
    pub fn numbers(&self) -> Vec<u64> {
        let Ok(entries) = self.changes().read_dir() else { return Vec::new() };

        let mut numbers = Vec::new();
        for entry in entries.flatten() {
            if let Some(name) = entry.file_name().to_str()
                && let Ok(number) = name.parse::<u64>()
            {
                numbers.push(number);
            }
        }
        numbers.sort_unstable_by_key(|&number| Reverse(number));
        numbers
    }

    /// A number that no change has had.
    pub fn next_number(&self, roots: &Roots) -> io::Result<u64> {
        // The count may have been lost, as in a power cut.
        if !roots.shared.has_checked_numbers.load(Relaxed) {
            let newest = self.numbers().first().copied().unwrap_or(0);
            count_at_least(&roots.folders, newest)?;
            roots.shared.has_checked_numbers.store(true, Relaxed);
        }
        loop {
            let number = count_one_more(&roots.folders)?;
            if !self.change(number).exists() {
                return Ok(number);
            }
        }
    }

    /// For `map_err`, when the fault is with the journal's own files and not with the user's.
    pub fn error(&self) -> impl Fn(io::Error) -> Error {
        |cause| {
            let reason = Error::io(self.folder.display(), &cause).message;
            error!(Unavailable, "nothing was changed, because the undo journal cannot be used: {reason}")
                .with_source(cause)
        }
    }
}

/// An append needs no lock, so a suspended process cannot keep another workspace waiting for a number.
pub(super) fn count_one_more(folders: &Folders) -> io::Result<u64> {
    let mut file = File::options().append(true).create(true).open(top_folder(folders).join("numbers"))?;
    file.write_all(&[0])?;
    file.stream_position()
}

pub(super) fn count_at_least(folders: &Folders, number: u64) -> io::Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(top_folder(folders).join("numbers"))?;
    if file.metadata()?.len() < number {
        file.set_len(number)?;
    }
    Ok(())
}
