//! Carrying a change out: stage all that is slow or may fail, then put it in place by renames.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::changes::{Changes, Contents, Op, Rewrite, Source};
use super::record::{FORMAT, Header, Recorder, RewriteStep, Step, StoredPath, backup_path, new_contents_path};
use super::write::{create_replacement, fill, overwrite};
use super::{Journal, Lock, tree};
use crate::sys::{self, Kind};
use toolrack_types::{Cancel, Error, error};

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
pub(super) fn commit(journal: &Journal, lock: &Lock, changes: Changes) -> Result<Option<u64>, Failure> {
    if changes.is_empty() {
        return Ok(None);
    }
    let number = lock.next_number(journal).map_err(journal.error())?;
    let header = header_of(&changes, number);
    let transaction = Transaction { journal, folder: journal.pending(), changes: &changes, header };

    let outcome = transaction.run();
    let settled = journal.settle();

    let Err(failure) = outcome else {
        // If settling failed, that tidying can wait for the next change.
        journal.prune_after(number);
        return Ok(Some(number));
    };
    if let Err(cause) = settled {
        let error = error!(Failed, "the change failed, and so did its rollback, which the next call retries: {cause}");
        return Err(error.with_source(cause).into());
    }
    Err(failure)
}

fn header_of(changes: &Changes, number: u64) -> Header {
    let roots = changes.files.scope.roots();
    let workspace = if changes.is_aside { roots.folders.file_state() } else { roots.base().to_owned() };
    Header {
        format: FORMAT,
        number,
        workspace: workspace.into(),
        reverts: changes.reverts.map(|reverted| reverted.number),
        is_undo: changes.reverts.is_some_and(|reverted| !reverted.was_undo),
        scratch: scratch_paths(changes, number),
    }
}

/// A temporary name for each step, near its target so that a rename can join the two.
fn scratch_paths(changes: &Changes, number: u64) -> Vec<StoredPath> {
    let vacated: HashSet<&Path> = changes.ops.iter().filter_map(Op::vacated).collect();
    let rewritten = changes.rewrites.keys().map(PathBuf::as_path);
    let targets = rewritten.chain(changes.ops.iter().map(Op::target));

    let mut paths = Vec::new();
    for (index, target) in targets.enumerate() {
        let folder = nearest_stable_folder(target, &vacated);
        let name = format!(".toolrack-{}-{number}-{index}.tmp", std::process::id());
        paths.push(folder.join(name).into());
    }
    paths
}

/// The nearest folder above `path` that exists, and that the change leaves where it is.
fn nearest_stable_folder<'a>(path: &'a Path, vacated: &HashSet<&Path>) -> &'a Path {
    for folder in path.ancestors().skip(1) {
        let goes_away = folder.ancestors().any(|above| vacated.contains(above));
        if !goes_away && matches!(sys::kind(folder), Ok(Some(Kind::Directory))) {
            return folder;
        }
    }
    Path::new("/")
}

/// One attempt at a change. Its steps are the rewrites and then the operations, and are known by their index.
struct Transaction<'a> {
    journal: &'a Journal,
    /// Holds the record and the backups.
    folder: PathBuf,
    changes: &'a Changes<'a>,
    header: Header,
}

impl Transaction<'_> {
    fn run(&self) -> Result<(), Failure> {
        let files = self.changes.files;
        let journal_error = self.journal.error();

        let mut recorder = Recorder::start(&self.folder, &self.header).map_err(&journal_error)?;
        let steps = self.stage_all()?;
        recorder.write_steps(&steps).map_err(&journal_error)?;

        // From here on a timeout is ignored, and the caller gets the real result.
        files.cancel.commit()?;
        let mut rewrites = self.changes.rewrites.values();
        for (index, step) in steps.iter().enumerate() {
            let rewrite = rewrites.next();
            if let Some(rewrite) = rewrite {
                self.require_unchanged(step.path(), rewrite)?;
            }
            recorder.begin_step().map_err(&journal_error)?;
            self.apply(index, step, rewrite).map_err(|error| self.failure_at(step.path(), error))?;
        }

        recorder.finish().map_err(&journal_error)?;
        Ok(())
    }

    fn scratch(&self, index: usize) -> &Path {
        &self.header.scratch[index]
    }

    fn stage_all(&self) -> Result<Vec<Step>, Error> {
        let files = self.changes.files;
        let mut steps = Vec::new();
        for (path, rewrite) in &self.changes.rewrites {
            files.cancel.check()?;
            let index = steps.len();
            let backup = backup_path(&self.folder, index);
            fs::write(backup, rewrite.before.bytes.as_slice()).map_err(self.journal.error())?;
            steps.push(self.stage_rewrite(index, path, rewrite).map_err(files.io_error(path))?);
        }
        for op in &self.changes.ops {
            steps.push(self.stage_op(steps.len(), op)?);
        }
        Ok(steps)
    }

    fn stage_rewrite(&self, index: usize, path: &Path, rewrite: &Rewrite) -> io::Result<Step> {
        let before = &rewrite.before.meta;
        // A rename would part hard links, and needs a replacement that can be given the same owner and attributes.
        let may_rename = !cfg!(windows) && before.links == 1 && !self.changes.without_renames;

        let in_place;
        if may_rename && let Ok(replacement) = create_replacement(path, self.scratch(index), rewrite.mode) {
            fill(&replacement, &rewrite.after, rewrite.mode)?;
            in_place = false;
        } else {
            // Writing in place can tear, so the old contents must be safe first, even from a power cut.
            File::options().write(true).open(backup_path(&self.folder, index))?.sync_data()?;
            fs::write(new_contents_path(&self.folder, index), rewrite.after.as_slice())?;
            in_place = true;
        }

        Ok(Step::Rewrite(RewriteStep {
            path: path.into(),
            after_sha256: rewrite.after_sha256.clone(),
            mode_before: before.mode,
            mode_after: rewrite.mode,
            in_place,
        }))
    }

    fn stage_op(&self, index: usize, op: &Op) -> Result<Step, Error> {
        let files = self.changes.files;
        match op {
            Op::MakeDir(path) => Ok(Step::MakeDir { path: path.clone().into() }),
            Op::Remove(path) => Ok(Step::Remove { path: path.clone().into() }),
            Op::Add { path, source } => self.stage_add(index, path, source).map_err(files.io_error(path)),
            Op::Move { from, to, unaltered } => {
                let fingerprint = match unaltered {
                    // The file may have been rewritten after the move was described.
                    Some(disk) if !self.changes.rewrites.contains_key(disk) => {
                        tree::fingerprint(disk, &files.cancel).map_err(files.io_error(from))?
                    }
                    _ => None,
                };
                Ok(Step::Move { from: from.clone().into(), to: to.clone().into(), fingerprint })
            }
        }
    }

    fn stage_add(&self, index: usize, path: &Path, source: &Source) -> io::Result<Step> {
        let cancel = &self.changes.files.cancel;
        let staged = match source {
            Source::Backup(backup) if !self.changes.without_renames => backup.as_path(),
            _ => {
                let scratch = self.scratch(index);
                create_from(source, scratch, cancel)?;
                scratch
            }
        };
        let fingerprint = tree::fingerprint(staged, cancel)?;
        Ok(Step::Add { path: path.into(), from: staged.into(), fingerprint })
    }

    fn require_unchanged(&self, path: &Path, rewrite: &Rewrite) -> Result<(), Failure> {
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
            Step::Remove { path } => self.move_to_backup(index, path),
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
}

/// Makes the entry that `source` describes at `scratch`.
fn create_from(source: &Source, scratch: &Path, cancel: &Cancel) -> io::Result<()> {
    match source {
        Source::Bytes(Contents { bytes, mode: None }) => {
            let mut file = sys::create_new(scratch, sys::DEFAULT_FILE_MODE)?;
            file.write_all(bytes)
        }
        Source::Bytes(Contents { bytes, mode: Some(mode) }) => {
            let file = sys::create_new(scratch, sys::PRIVATE_FILE_MODE)?;
            fill(&file, bytes, *mode)
        }
        Source::Copy { from, keep_identity } => tree::copy(from, scratch, *keep_identity, cancel),
        Source::Backup(backup) => tree::copy(backup, scratch, true, cancel),
    }
}
