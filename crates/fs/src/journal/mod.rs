//! All-or-nothing changes to files, and their undo.
//!
//! A tool describes a change through [`Changes`] while holding the journal's lock. The change is then staged beside
//! its targets, recorded in `journal/pending/`, and carried out by renames. A failure, or the next start after a
//! kill, rolls it back from that record. A finished record moves to `journal/changes/N/`, with the old contents.

mod changes;
mod commit;
mod lock;
mod prune;
mod record;
mod settle;
pub(crate) mod tree;
mod undo;

use std::io;
use std::path::{Path, PathBuf};

pub use changes::{Changes, MAX_FILE_BYTES, Replaced};
pub use undo::Past;

use crate::{Files, Folders, create_private_dir, sys};
use commit::Failure;
use lock::Lock;
use toolrack_types::{Cancel, Error, Result, bail};

/// How often a change is planned again when another program alters one of its files meanwhile.
const ATTEMPTS: usize = 4;

/// The journal's folder.
struct Journal(PathBuf);

impl Journal {
    fn of(folders: &Folders) -> Self {
        Self(folders.state.join("journal"))
    }

    fn pending(&self) -> PathBuf {
        self.0.join("pending")
    }

    fn changes(&self) -> PathBuf {
        self.0.join("changes")
    }

    fn change(&self, number: u64) -> PathBuf {
        self.changes().join(number.to_string())
    }

    /// The numbers of the finished changes, newest first.
    fn numbers(&self) -> Vec<u64> {
        let names = self.changes().read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut numbers: Vec<u64> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        numbers
    }

    fn error(&self) -> impl Fn(io::Error) -> Error {
        |error| {
            let cause = Error::io(self.0.display(), &error).message;
            toolrack_types::error!(Unavailable, "nothing was changed, because the undo journal cannot be used: {cause}")
        }
    }

    /// Takes the lock, and settles whatever a killed process left behind.
    fn enter(&self, workspace: Option<&Path>, cancel: &Cancel) -> Result<Lock> {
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
    // A live holder of the lock is making that change now, or will settle it before its own.
    if sys::exists(&journal.pending()).unwrap_or(false)
        && let Some(_lock) = Lock::try_take(&journal).map_err(journal.error())?
    {
        journal.settle().map_err(journal.error())?;
    }
    Ok(())
}

fn change_id(number: u64) -> String {
    format!("c{number}")
}

impl Files {
    /// Makes all the changes that `describe` asks for, or none. Gives its value and the change's id, if any was made.
    ///
    /// No other toolrack changes a file while `describe` runs. If another program does, `describe` runs again.
    pub fn change<T>(&self, describe: impl Fn(&mut Changes) -> Result<T>) -> Result<(T, Option<String>)> {
        if !self.grant.write {
            bail!(Denied, "this call was not allowed to change files");
        }
        let roots = self.scope.roots();
        let journal = Journal::of(&roots.folders);
        let lock = journal.enter(roots.workspace.as_deref(), &self.cancel)?;
        let (mut without_renames, mut changed) = (false, PathBuf::new());
        for _ in 0..ATTEMPTS {
            let mut changes = Changes::new(self, without_renames);
            let value = describe(&mut changes)?;
            match commit::commit(&journal, &lock, changes) {
                Ok(number) => return Ok((value, number.map(change_id))),
                Err(Failure::CannotRename) => without_renames = true,
                Err(Failure::ChangedMeanwhile(path)) => changed = path,
                Err(Failure::Error(error)) => return Err(error),
            }
        }
        bail!(Conflict, "another program keeps changing {}; try again when it has finished", self.scope.show(&changed))
    }

    /// Runs `describe` for its value alone, changing nothing.
    pub fn rehearse<T>(&self, describe: impl Fn(&mut Changes) -> Result<T>) -> Result<T> {
        describe(&mut Changes::new(self, false))
    }

    /// [`rehearse`](Self::rehearse) for a dry run, otherwise [`change`](Self::change).
    pub fn change_unless<T>(
        &self,
        dry_run: bool,
        describe: impl Fn(&mut Changes) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        if dry_run { Ok((self.rehearse(describe)?, None)) } else { self.change(describe) }
    }
}
