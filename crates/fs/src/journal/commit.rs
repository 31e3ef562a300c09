//! Carrying a change out: stage all that is slow or may fail, then put it in place by renames.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::changes::{Changes, Op, Rewrite, Source};
use super::record::{FORMAT, Header, Recorder, Step, Stored, kept, kept_new};
use super::{Journal, Lock, tree};
use crate::sys::{self, Kind};
use toolrack_types::{Cancel, Error};

pub(super) enum Failure {
    /// A rename crossed a mount, or its target is one.
    CannotRename,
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
    if changes.rewrites.is_empty() && changes.ops.is_empty() && changes.reverts.is_none() {
        return Ok(None);
    }
    let number = lock.next_number(journal).map_err(journal.error())?;
    let roots = changes.files.scope.roots();
    let header = Header {
        format: FORMAT,
        number,
        workspace: Stored(if changes.is_aside { roots.folders.file_state() } else { roots.base().into() }),
        reverts: changes.reverts.map(|(reverted, _)| reverted),
        is_undo: changes.reverts.is_some_and(|(_, was_undo)| !was_undo),
        scratch: scratch_names(&changes, number),
    };
    let outcome = Work { journal, folder: journal.pending(), changes: &changes, header }.run();
    match (outcome, journal.settle()) {
        // Tidying after a finished change can wait for the next one.
        (Ok(()), _) => {
            journal.prune_after(number);
            Ok(Some(number))
        }
        (Err(failure), Ok(())) => Err(failure),
        (Err(_), Err(error)) => Err(toolrack_types::error!(
            Failed,
            "the change failed, and so did its rollback, which the next call retries: {error}"
        )
        .into()),
    }
}

/// A name for each step, in the nearest folder that exists and that the change leaves where it is.
fn scratch_names(changes: &Changes, number: u64) -> Vec<Stored> {
    let displaced: std::collections::HashSet<&Path> = (changes.ops.iter())
        .filter_map(|op| if let Op::Remove(path) | Op::Move { from: path, .. } = op { Some(&**path) } else { None })
        .collect();
    let is_steady = |folder: &&Path| {
        !folder.ancestors().any(|above| displaced.contains(above))
            && sys::meta(folder).ok().flatten().is_some_and(|meta| meta.kind == Kind::Directory)
    };
    let of_ops = changes
        .ops
        .iter()
        .map(|(Op::MakeDir(path) | Op::Add(path, _) | Op::Remove(path) | Op::Move { to: path, .. })| path);
    let name = |(step, path): (usize, &PathBuf)| {
        let folder = path.ancestors().skip(1).find(is_steady).unwrap_or(Path::new("/"));
        Stored(folder.join(format!(".toolrack-{}-{number}-{step}.tmp", std::process::id())))
    };
    changes.rewrites.keys().chain(of_ops).enumerate().map(name).collect()
}

struct Work<'a> {
    journal: &'a Journal,
    folder: PathBuf,
    changes: &'a Changes<'a>,
    header: Header,
}

impl Work<'_> {
    fn run(&self) -> Result<(), Failure> {
        let (Changes { files, rewrites, ops, .. }, broken) = (self.changes, self.journal.error());
        let mut recorder = Recorder::start(&self.folder, &self.header).map_err(&broken)?;
        let mut steps = Vec::new();
        for (path, rewrite) in rewrites {
            files.cancel.check()?;
            fs::write(kept(&self.folder, steps.len()), &*rewrite.before).map_err(&broken)?;
            steps.push(self.stage_rewrite(steps.len(), path, rewrite).map_err(files.io_error(path))?);
        }
        for op in ops {
            steps.push(self.stage(steps.len(), op)?);
        }
        recorder.line(&steps).map_err(&broken)?;

        files.cancel.commit()?;
        for (index, step) in steps.iter().enumerate() {
            let path = step.paths()[0];
            let rewrite = rewrites.get(path).filter(|_| index < rewrites.len());
            if let Some(rewrite) = rewrite
                && sys::meta(path).map_err(files.io_error(path))? != Some(rewrite.seen)
            {
                return Err(Failure::ChangedMeanwhile(path.to_owned()));
            }
            recorder.begin_step().map_err(&broken)?;
            self.apply(index, step, rewrite).map_err(|error| match error.kind() {
                io::ErrorKind::CrossesDevices | io::ErrorKind::ResourceBusy if !self.changes.without_renames => {
                    Failure::CannotRename
                }
                io::ErrorKind::AlreadyExists => Failure::ChangedMeanwhile(path.to_owned()),
                _ => files.io_error(path)(error).into(),
            })?;
        }
        Ok(recorder.finish().map_err(&broken)?)
    }

    fn stage_rewrite(&self, index: usize, path: &Path, rewrite: &Rewrite) -> io::Result<Step> {
        let Rewrite { seen, after, mode, .. } = rewrite;
        // A rename would part hard links, and needs a stand-in that can be given the same owner and attributes.
        let may_rename = !cfg!(windows) && seen.links == 1 && !self.changes.without_renames;
        let stand_in = may_rename.then(|| stand_in(path, &self.header.scratch[index], *mode).ok()).flatten();
        match stand_in.as_ref() {
            Some(file) => fill(file, after, *mode)?,
            None => {
                // Writing in place can tear, so the old contents must be safe first, even from a power cut.
                File::options().write(true).open(kept(&self.folder, index))?.sync_data()?;
                fs::write(kept_new(&self.folder, index), &**after)?;
            }
        }
        let (mode_before, mode_after, in_place) = (seen.mode, *mode, stand_in.is_none());
        Ok(Step::Rewrite {
            path: path.into(),
            after_sha256: rewrite.after_sha256.clone(),
            mode_before,
            mode_after,
            in_place,
        })
    }

    fn stage(&self, index: usize, op: &Op) -> Result<Step, Error> {
        let files = self.changes.files;
        Ok(match op {
            Op::MakeDir(path) => Step::MakeDir { path: Stored(path.clone()) },
            Op::Remove(path) => Step::Remove { path: Stored(path.clone()) },
            Op::Add(path, source) => self.stage_add(index, path, source).map_err(files.io_error(path))?,
            Op::Move { from, to, unaltered } => {
                let unaltered = unaltered.as_ref().filter(|disk| !self.changes.rewrites.contains_key(*disk));
                let fingerprint = unaltered.map(|disk| tree::fingerprint(disk, &files.cancel));
                let fingerprint = fingerprint.transpose().map_err(files.io_error(from))?.flatten();
                Step::Move { from: Stored(from.clone()), to: Stored(to.clone()), fingerprint }
            }
        })
    }

    fn stage_add(&self, index: usize, path: &Path, source: &Source) -> io::Result<Step> {
        let (scratch, cancel) = (&*self.header.scratch[index], &self.changes.files.cancel);
        let mut from = scratch;
        match source {
            Source::Bytes(bytes, None) => sys::create_new(scratch, 0o666)?.write_all(bytes)?,
            Source::Bytes(bytes, Some(mode)) => fill(&sys::create_new(scratch, 0o600)?, bytes, *mode)?,
            Source::Copy { from, keep_identity } => tree::copy(from, scratch, *keep_identity, cancel)?,
            Source::Kept(kept) if self.changes.without_renames => tree::copy(kept, scratch, true, cancel)?,
            Source::Kept(kept) => from = kept,
        }
        Ok(Step::Add { path: path.into(), from: from.into(), fingerprint: tree::fingerprint(from, cancel)? })
    }

    fn apply(&self, index: usize, step: &Step, rewrite: Option<&Rewrite>) -> io::Result<()> {
        let scratch = &self.header.scratch[index];
        match (step, rewrite) {
            (Step::Rewrite { path, in_place: true, .. }, Some(rewrite)) => {
                overwrite(path, &rewrite.after, rewrite.mode)
            }
            (Step::Rewrite { path, .. }, _) => sys::rename_over(scratch, path),
            (Step::MakeDir { path }, _) => sys::make_dir(path, 0o777),
            (Step::Add { from, path: to, .. } | Step::Move { from, to, .. }, _) => sys::rename_new(from, to),
            (Step::Remove { path }, _) => {
                let kept = kept(&self.folder, index);
                match sys::rename_new(path, &kept) {
                    Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                        let partial = kept_new(&self.folder, index);
                        tree::copy(path, &partial, true, &Cancel::default())?;
                        sys::rename_new(path, scratch)?;
                        sys::rename_new(&partial, &kept)
                    }
                    moved => moved,
                }
            }
        }
    }
}

/// An empty file at `scratch` with the owner and attributes of `path`.
pub(super) fn stand_in(path: &Path, scratch: &Path, mode: u32) -> io::Result<File> {
    let (original, file) = (sys::open_read(path)?, sys::create_new(scratch, 0o600)?);
    let owner = sys::meta_of(&original)?.owner;
    if sys::meta_of(&file)?.owner != owner {
        sys::set_owner(&file, owner)?;
    }
    sys::copy_attributes(&original, &file)?;
    sys::set_mode(&file, mode)?;
    Ok(file)
}

/// Syncs, so that a power cut after the rename cannot leave an empty file where the user's was.
pub(super) fn fill(mut file: &File, bytes: &[u8], mode: u32) -> io::Result<()> {
    file.write_all(bytes)?;
    // Writing clears the set-id bits.
    sys::set_mode(file, mode)?;
    file.sync_data()
}

pub(super) fn overwrite(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = sys::open_write(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    if sys::meta_of(&file)?.mode != mode {
        sys::set_mode(&file, mode)?;
    }
    file.sync_data()
}
