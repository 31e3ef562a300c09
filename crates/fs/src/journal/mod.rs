//! All-or-nothing changes to files, and their undo.
//!
//! A tool describes a change through [`Changes`] while holding the journal's lock. The change is then staged beside
//! its targets, recorded in `journal/pending/`, and carried out by renames. A failure, or the next start after a
//! kill, rolls it back from that record. A finished record moves to `journal/changes/N/`, with the old contents.
//!
//! Start at [`Files::change`]. A change then passes through `changes`, `commit` and `settle`, in that order, and
//! `record` describes what is stored.

mod changes;
mod commit;
mod lock;
mod prune;
mod record;
mod settle;
pub(crate) mod tree;
mod undo;
mod write;

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};

pub use changes::{Changes, MAX_FILE_BYTES, Replaced};
pub use undo::Past;

use crate::{Files, Folders, create_private_dir, sys};
use commit::Failure;
use lock::Lock;
use toolrack_types::{Cancel, Error, Result, bail, error};

/// How often a change is planned again when another program alters one of its files meanwhile.
const ATTEMPTS: usize = 4;

/// The layout of the journal's folder.
struct Journal {
    folder: PathBuf,
}

impl Journal {
    fn of(folders: &Folders) -> Self {
        Self { folder: folders.state.join("journal") }
    }

    /// The folder of the change that is being made. It exists only meanwhile, or after a kill.
    fn pending(&self) -> PathBuf {
        self.folder.join("pending")
    }

    /// The folder that holds the finished changes.
    fn changes(&self) -> PathBuf {
        self.folder.join("changes")
    }

    /// The folder of one finished change.
    fn change(&self, number: u64) -> PathBuf {
        self.changes().join(number.to_string())
    }

    /// The numbers of the finished changes, newest first.
    fn numbers(&self) -> Vec<u64> {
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

    /// For `map_err`, when the fault is with the journal's own files and not with the user's.
    fn error(&self) -> impl Fn(io::Error) -> Error {
        |cause| {
            let reason = Error::io(self.folder.display(), &cause).message;
            error!(Unavailable, "nothing was changed, because the undo journal cannot be used: {reason}")
                .with_source(cause)
        }
    }

    /// Takes the lock, and settles whatever a killed process left behind.
    fn lock_and_settle(&self, workspace: Option<&Path>, cancel: &Cancel) -> Result<Lock> {
        if !self.changes().is_dir() {
            create_private_dir(&self.changes()).map_err(self.error())?;
        }
        let lock = Lock::take(self, workspace, cancel)?;
        self.settle().map_err(self.error())?;
        Ok(lock)
    }
}

/// Completes or reverts a change that a killed process left half done. Costs one `stat` if there is none.
pub fn recover(folders: &Folders) -> Result<()> {
    let journal = Journal::of(folders);
    if !sys::exists(&journal.pending()).unwrap_or(false) {
        return Ok(());
    }

    let Some(_lock) = Lock::try_take(&journal).map_err(journal.error())? else {
        // The holder of the lock is making that change now, or will settle it before its own.
        return Ok(());
    };
    journal.settle().map_err(journal.error())
}

fn change_id(number: u64) -> String {
    format!("c{number}")
}

impl Files {
    /// Makes all the changes that `describe` asks for, or none. Gives its value and the change's id, if any was made.
    ///
    /// No other toolrack changes a file while `describe` runs. If another program does, `describe` runs again.
    pub fn change<T>(&self, describe: impl Fn(&mut Changes) -> Result<T>) -> Result<(T, Option<String>)> {
        if self.grant.changes.is_none() {
            bail!(Denied, "this call was not allowed to change files");
        }
        if self.cancel.token().is_cancelled() {
            bail!(Cancelled, "the call is over");
        }
        let roots = self.scope.roots();
        let journal = Journal::of(&roots.folders);
        let lock = journal.lock_and_settle(roots.workspace.as_deref(), &self.cancel)?;

        let mut without_renames = false;
        let mut contested = PathBuf::new();
        for _ in 0..ATTEMPTS {
            let mut changes = Changes::new(self, without_renames);
            let value = describe(&mut changes)?;
            match commit::commit(&journal, &lock, changes) {
                Ok(number) => return Ok((value, number.map(change_id))),
                Err(Failure::CannotRename) => without_renames = true,
                Err(Failure::ChangedMeanwhile(path)) => contested = path,
                Err(Failure::Error(error)) => return Err(error),
            }
        }

        let shown = self.scope.show(&contested);
        bail!(Conflict, "another program keeps changing {shown}; try again when it has finished")
    }

    /// Runs `describe` for its value alone, changing nothing.
    pub fn rehearse<T>(&self, describe: impl Fn(&mut Changes) -> Result<T>) -> Result<T> {
        // The plan of a dry run names no change.
        let mut files = self.clone();
        files.grant.changes = None;
        describe(&mut Changes::new(&files, false))
    }

    /// [`rehearse`](Self::rehearse) for a dry run, otherwise [`change`](Self::change).
    pub fn change_unless<T>(
        &self,
        dry_run: bool,
        describe: impl Fn(&mut Changes) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        if dry_run {
            let value = self.rehearse(describe)?;
            return Ok((value, None));
        }
        self.change(describe)
    }
}
