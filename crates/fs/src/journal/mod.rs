//! All-or-nothing changes to files, their history, and their undo.
//!
//! Each workspace has a journal of its own. A tool describes a change through [`Changes`] while holding that journal's
//! lock. The change is then staged beside its targets, recorded in `pending/`, and carried out by renames. A failure, or
//! the next start after a kill, rolls it back from that record. A finished record moves to `changes/N/`, with the old
//! contents. What a command has changed is filed there in the same form.
//!
//! Start at [`Files::change`]. A change then passes through `changes`, `commit` and `settle`, in that order. `layout`
//! and `record` describe what is stored. [`Past`] is a finished change, and [`Undo`] takes some of those back.

pub(crate) mod author;
pub(crate) mod backups;
mod changes;
pub(crate) mod chunks;
pub(crate) mod commit;
pub(crate) mod flush;
mod history;
pub(crate) mod layout;
pub(crate) mod lock;
mod migrate;
pub(crate) mod record;
mod repositories;
mod revert;
mod selection;
mod settle;
mod stage;
pub(crate) mod summary;
pub(crate) mod tidy;
pub(crate) mod tree;
mod undo;
pub(crate) mod versions;
mod write;

use std::path::{Path, PathBuf};

pub(crate) use changes::fingerprint;
pub use changes::{Changes, MAX_FILE_BYTES, Replaced};
pub use history::Past;
pub use summary::{Action, ChangedPath, describe};
pub use undo::{Undo, Which};
pub use versions::{Version, Versions};

use crate::{Access, Files, Scope, recording};
use commit::Failure;
use layout::Journal;
use lock::Lock;
use toolrack_types::{Result, bail};

/// How often a change is planned again when another program alters one of its files meanwhile.
const ATTEMPTS: usize = 4;

/// Brings older journals to this version, and ends what a killed process left half done in the workspace.
pub(crate) fn recover(scope: &Scope) -> Result<()> {
    let roots = scope.roots();
    let migrated = migrate::from_version_1(&roots.folders);
    settle_unless_busy(&Journal::of(roots))?;
    settle_unless_busy(&Journal::aside(roots))?;
    migrated
}

fn settle_unless_busy(journal: &Journal) -> Result<()> {
    if !journal.pending().exists() {
        return Ok(());
    }
    let Some(_lock) = Lock::try_take(journal).map_err(journal.error())? else {
        // The holder of the lock is making that change now, or will settle it before its own.
        return Ok(());
    };
    journal.settle().map_err(journal.error())
}

pub(crate) fn change_id(number: u64) -> String {
    format!("c{number}")
}

/// Whether `path` is one of the files that a change stages beside its targets.
pub fn is_staging_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".toolrack-") && name.ends_with(b".tmp")
}

impl Files {
    /// Makes all the changes that `describe` asks for, or none. Gives its value and the change's id, if any was made.
    ///
    /// No other toolrack changes these files while `describe` runs. If another program does, `describe` runs again.
    pub fn change<T>(&self, describe: impl Fn(&mut Changes) -> Result<T>) -> Result<(T, Option<String>)> {
        self.change_in(&Journal::of(self.scope.roots()), &self.planned_paths(), describe)
    }

    /// Like [`change`](Self::change), for a tool's own bookkeeping. It stays out of the workspace's history.
    pub fn change_aside<T>(&self, describe: impl Fn(&mut Changes) -> Result<T>) -> Result<(T, Option<String>)> {
        self.change_in(&Journal::aside(self.scope.roots()), &self.planned_paths(), describe)
    }

    fn planned_paths(&self) -> Vec<&Path> {
        self.grant.changes.as_ref().map(|planned| planned.named()).unwrap_or_default()
    }

    /// The change may touch `paths`, and what is below them.
    fn change_in<T>(
        &self,
        journal: &Journal,
        paths: &[&Path],
        describe: impl Fn(&mut Changes) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        if self.grant.changes.is_none() {
            bail!(Denied, "this call was not allowed to change files");
        }
        if self.cancel.token().is_cancelled() {
            bail!(Cancelled, "the call is over");
        }
        let roots = self.scope.roots();
        let _queue_guard = toolrack_types::lock(&roots.shared.queue);
        let _lock = Lock::take(journal, &self.scope, paths, &self.cancel)?;
        journal.settle().map_err(journal.error())?;

        recording::before_own_change(&self.scope, paths);
        let outcome = self.attempt_change(journal, describe);
        recording::after_own_change(&self.scope, paths);
        journal.tidy_if_due();
        outcome
    }

    fn attempt_change<T>(
        &self,
        journal: &Journal,
        describe: impl Fn(&mut Changes) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        let mut without_renames = false;
        let mut contested = PathBuf::new();
        for _ in 0..ATTEMPTS {
            let mut changes = Changes::new(self, without_renames);
            let value = describe(&mut changes)?;
            match commit::commit(journal, changes) {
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
        // Nothing is written, so nobody need have approved the writing.
        for (_, access) in &mut files.grant.outside {
            *access = Access::Write;
        }
        files.grant.client_files = self.scope.writable_roots().to_vec();
        files.grant.client_files.extend(self.grant.outside.iter().map(|(path, _)| path.clone()));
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
