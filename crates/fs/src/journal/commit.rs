//! Carrying a staged change out, by renames.
//!
//! One rename is all-or-nothing by itself. For more, the disk must have the record and the backups before the first,
//! and all of them before the record says that it is done. Then even a power cut leaves what `settle` can end.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::RwLock;

use super::changes::{Changes, Op, Rewrite, Source};
use super::record::{Header, Recorder, Step, backup_path, new_contents_path};
use super::stage::scratch_paths;
use super::tidy::Usage;
use super::versions::MAX_SHOWN_BYTES;
use super::write::overwrite;
use super::{Journal, flush, tree};
use crate::sys;
use toolrack_types::{Cancel, Error, error};

/// Each change of this process holds it for reading.
static COMMITTING: RwLock<()> = RwLock::new(());

/// Waits for the changes that this process is making, and lets no other begin. It is for a process that is about to exit.
pub fn stop_changes() {
    std::mem::forget(COMMITTING.write());
}

/// Why a change was not made.
pub(super) enum Failure {
    /// A rename crossed a mount, or its target is one.
    CannotRename,
    /// Another program altered this path after the change was described.
    ChangedMeanwhile(PathBuf),
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Makes the change and gives its number, or `None` if it was empty. After a failure all is as it was.
pub(super) fn commit(journal: &Journal, changes: Changes) -> Result<Option<u64>, Failure> {
    if changes.is_empty() {
        return Ok(None);
    }
    let _committing = COMMITTING.read();
    let header = header_of(journal, &changes).map_err(journal.error())?;
    let number = header.number;
    // An empty folder that is left over does no harm.
    let ops = changes.view.ops().iter().filter(|op| !matches!(op, Op::MakeDir(_)));
    let has_many_steps = changes.view.rewrites.len() + ops.count() > 1;
    let transaction = Transaction { journal, folder: journal.pending(), changes: &changes, header, has_many_steps };

    let outcome = transaction.run();
    if outcome.is_ok() {
        transaction.keep_new_contents();
        journal.note_usage(transaction.usage());
    }
    let settled = journal.settle();

    // If only settling failed, that tidying can wait for the next change.
    let Err(failure) = outcome else { return Ok(Some(number)) };
    if let Err(cause) = settled {
        let error = error!(Failed, "the change failed, and so did its rollback, which the next call retries: {cause}");
        return Err(error.with_source(cause).into());
    }
    Err(failure)
}

fn header_of(journal: &Journal, changes: &Changes) -> io::Result<Header> {
    let roots = changes.files.scope.roots();
    let author = changes.files.grant.author.as_ref().map(|author| author.sign(&roots.folders)).transpose()?;
    let number = journal.next_number(roots)?;

    let mut header = Header::new(number, roots.base(), author);
    header.scratch = scratch_paths(changes, number);
    if let Some(undoing) = &changes.undoing {
        header.undoes = undoing.changes.clone();
        header.is_undo = !undoing.is_redo;
        header.maker = undoing.maker;
    }
    Ok(header)
}

/// One attempt at a change. Its steps are the rewrites and then the operations, and are known by their index.
pub(super) struct Transaction<'a> {
    pub journal: &'a Journal,
    /// Holds the record and the backups.
    pub folder: PathBuf,
    pub changes: &'a Changes<'a>,
    header: Header,
    pub has_many_steps: bool,
}

impl Transaction<'_> {
    fn run(&self) -> Result<(), Failure> {
        let journal_error = self.journal.error();

        let mut recorder = Recorder::start(&self.folder, &self.header).map_err(&journal_error)?;
        let record = recorder.path().to_owned();
        self.flush(|| vec![self.folder.clone(), record.clone()])?;
        let steps = self.stage_all()?;
        recorder.write_steps(&steps).map_err(&journal_error)?;
        self.flush(|| self.staged_paths())?;

        // From here on a timeout is ignored, and the caller gets the real result.
        self.changes.files.cancel.commit()?;
        let rewrites: Vec<&Rewrite> = self.changes.view.rewrites.values().collect();
        let mut start = 0;
        while start < steps.len() {
            let end = start + independent_count(&steps[start..]);
            recorder.begin_steps(end - start).map_err(&journal_error)?;
            self.flush(|| vec![record.clone()])?;

            for (index, step) in steps.iter().enumerate().take(end).skip(start) {
                let rewrite = rewrites.get(index).copied();
                if let Err(failure) = self.require_unchanged(step.path(), rewrite) {
                    let _ = recorder.withdraw_steps(end - index);
                    return Err(failure);
                }
                if let Err(error) = self.apply(index, step, rewrite) {
                    let _ = recorder.withdraw_steps(end - index - 1);
                    return Err(self.failure_at(step.path(), error));
                }
            }
            self.flush(|| self.changed_paths(&steps, start..end))?;
            start = end;
        }

        recorder.finish().map_err(&journal_error)?;
        // The change stands, whether or not this succeeds.
        let _ = self.flush(|| vec![record.clone()]);
        Ok(())
    }

    pub fn scratch(&self, index: usize) -> &Path {
        &self.header.scratch[index]
    }

    fn flush(&self, paths: impl FnOnce() -> Vec<PathBuf>) -> Result<(), Error> {
        if !self.has_many_steps {
            return Ok(());
        }
        flush::with_their_folders(&paths()).map_err(|cause| Error::io("syncing the change", &cause))
    }

    /// The record, the backups and all that waits under a scratch name.
    fn staged_paths(&self) -> Vec<PathBuf> {
        let mut paths = all_at(&self.folder);
        for scratch in &self.header.scratch {
            paths.append(&mut all_at(scratch));
        }
        paths
    }

    /// What these steps have touched, with the backups that they had to copy.
    fn changed_paths(&self, steps: &[Step], made: std::ops::Range<usize>) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for index in made {
            paths.extend(steps[index].paths().into_iter().map(Path::to_owned));
            if matches!(steps[index], Step::Remove { .. }) && self.scratch(index).symlink_metadata().is_ok() {
                paths.append(&mut all_at(&backup_path(&self.folder, index)));
            }
        }
        paths
    }

    fn require_unchanged(&self, path: &Path, rewrite: Option<&Rewrite>) -> Result<(), Failure> {
        let Some(rewrite) = rewrite else { return Ok(()) };
        let now = sys::meta(path).map_err(self.changes.files.io_error(path))?;
        if now != Some(rewrite.before.meta) {
            return Err(Failure::ChangedMeanwhile(path.to_owned()));
        }
        Ok(())
    }

    fn apply(&self, index: usize, step: &Step, rewrite: Option<&Rewrite>) -> io::Result<()> {
        match step {
            Step::Rewrite(step) => match rewrite {
                Some(rewrite) if step.in_place => overwrite(&step.path, &rewrite.after, rewrite.mode),
                _ => sys::rename_over(self.scratch(index), &step.path),
            },
            Step::MakeDir { path } => sys::make_dir(path, sys::DEFAULT_FOLDER_MODE),
            Step::Add { from, path, .. } => sys::rename_new(from, path),
            Step::Move { from, to, .. } => sys::rename_new(from, to),
            Step::Remove { path, .. } => self.move_to_backup(index, path),
            Step::SetMode { path, after, .. } => sys::change_mode(path, *after),
        }
    }

    fn move_to_backup(&self, index: usize, path: &Path) -> io::Result<()> {
        let backup = backup_path(&self.folder, index);
        match sys::rename_new(path, &backup) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
            moved => return moved,
        }

        // The journal is on another file system, so it gets a copy. The original waits under its scratch name.
        let partial = new_contents_path(&self.folder, index);
        tree::copy(path, &partial, true, &Cancel::default())?;
        if !self.has_many_steps {
            flush::with_their_folders(&all_at(&partial))?;
        }
        sys::rename_new(path, self.scratch(index))?;
        sys::rename_new(&partial, &backup)
    }

    /// Tells the errors that another attempt may get past from those that it will not.
    fn failure_at(&self, path: &Path, error: io::Error) -> Failure {
        match error.kind() {
            ErrorKind::CrossesDevices | ErrorKind::ResourceBusy if !self.changes.without_renames => {
                Failure::CannotRename
            }
            ErrorKind::AlreadyExists => Failure::ChangedMeanwhile(path.to_owned()),
            _ => Failure::Error(self.changes.files.io_error(path)(error)),
        }
    }

    /// The new contents of each step that has some.
    fn new_contents(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let rewritten = self.changes.view.rewrites.values().map(|rewrite| Some(rewrite.after.as_slice()));
        let added = self.changes.view.ops().iter().map(|op| match op {
            Op::Add { source: Source::Bytes(contents), .. } => Some(contents.bytes.as_slice()),
            _ => None,
        });
        rewritten.chain(added).enumerate().filter_map(|(index, bytes)| Some((index, bytes?)))
    }

    /// They serve only to show the change later, so it stands without them.
    fn keep_new_contents(&self) {
        for (index, bytes) in self.new_contents() {
            let path = new_contents_path(&self.folder, index);
            if bytes.len() as u64 <= MAX_SHOWN_BYTES && !path.exists() && fs::write(&path, bytes).is_err() {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn usage(&self) -> Usage {
        let old_bytes: usize = self.changes.view.rewrites.values().map(|rewrite| rewrite.before.bytes.len()).sum();
        let new_bytes: usize = self.new_contents().map(|(_, bytes)| bytes.len()).sum();
        let plain_bytes = (old_bytes + new_bytes) as u64;

        let mut bytes = plain_bytes;
        if self.changes.view.ops().iter().any(|op| matches!(op, Op::Remove(_))) {
            let entries = tree::entries(&self.folder, &Cancel::default()).unwrap_or_default();
            bytes = entries.iter().map(|(_, meta)| meta.size).sum();
        }
        Usage { changes: 1, bytes, plain_bytes }
    }
}

/// `path` and all below it. Empty if nothing is there.
fn all_at(path: &Path) -> Vec<PathBuf> {
    let entries = tree::entries(path, &Cancel::default()).unwrap_or_default();
    entries.iter().map(|(relative, _)| crate::paths::joined(path, relative)).collect()
}

/// How many of the first steps can be marked as begun together.
///
/// A rollback tells whether a step was made by looking at its paths. For a move, a folder or a mode, it would be misled if
/// an earlier step that should have changed those paths had not been made.
fn independent_count(steps: &[Step]) -> usize {
    let mut changed: HashSet<&Path> = HashSet::new();
    for (index, step) in steps.iter().enumerate() {
        let depends_on_earlier = |path: &&Path| path.ancestors().any(|above| changed.contains(above));
        if matches!(step, Step::Move { .. } | Step::MakeDir { .. } | Step::SetMode { .. })
            && step.paths().iter().any(depends_on_earlier)
        {
            return index;
        }
        if matches!(step, Step::Add { .. } | Step::Remove { .. } | Step::Move { .. }) {
            changed.extend(step.paths());
        }
    }
    steps.len()
}
