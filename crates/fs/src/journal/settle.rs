//! Ending the pending change: filing it if all its steps were made, otherwise rolling it back.
//!
//! The same code runs after a success, a failure and a kill, and may itself be killed and run again.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::record::{Record, RewriteStep, Step, backup_path, mark_undone, new_contents_path};
use super::write::{create_replacement, fill, overwrite};
use super::{Journal, fingerprint, flush, tree};
use crate::{Kind, sys};
use toolrack_types::{Cancel, sha256, warn};

/// How the rollback of one step ended.
#[derive(PartialEq)]
enum Rollback {
    Restored,
    /// Someone has altered the step's path since, so it is left as they made it.
    Spared,
}

impl Journal {
    /// The caller holds the lock.
    pub(super) fn settle(&self) -> io::Result<()> {
        let pending = self.pending();
        let Some(record) = Record::load(&pending)? else { return tree::remove(&pending) };

        if record.is_done {
            remove_scratch(&record);
            self.file_finished(&record)
        } else {
            roll_back(&record)?;
            remove_scratch(&record);
            self.discard_rolled_back(&record)
        }
    }

    /// Moves the record among the finished changes.
    fn file_finished(&self, record: &Record) -> io::Result<()> {
        for undone in &record.header.undoes {
            let folder = self.change(undone.number);
            if folder.exists() {
                mark_undone(&folder, undone)?;
            }
        }
        fs::rename(&record.folder, self.change(record.header.number))
    }

    /// Removes the record, unless its backups hold contents that could not be put back.
    fn discard_rolled_back(&self, record: &Record) -> io::Result<()> {
        if !spared_mark(record).exists() {
            return tree::remove(&record.folder);
        }

        let kept = self.folder.join(format!("interrupted-{}", record.header.number));
        warn(format_args!(
            "files of an interrupted change were altered since and are left so; their earlier contents are in {}",
            kept.display()
        ));
        fs::rename(&record.folder, kept)
    }
}

/// Says that some step was spared. It is a file so that it outlasts a kill during the rollback.
fn spared_mark(record: &Record) -> PathBuf {
    record.folder.join("spared")
}

fn remove_scratch(record: &Record) {
    for scratch in &record.header.scratch {
        if tree::remove(scratch).is_ok() {
            continue;
        }
        // Try once more, then go on: a leftover that this user cannot remove must not block every later change.
        if let Err(error) = tree::remove(scratch) {
            warn(format_args!("could not remove {}: {error}", scratch.display()));
        }
    }
}

/// Takes back the steps that were begun, the last first.
fn roll_back(record: &Record) -> io::Result<()> {
    for (index, step) in record.steps.iter().enumerate().take(record.steps_begun).rev() {
        if roll_back_step(record, index, step)? == Rollback::Spared {
            fs::write(spared_mark(record), "")?;
        }
        record.rewind(index)?;
    }

    // The backups go next, so the disk must have what was put back.
    let begun = record.steps.iter().take(record.steps_begun);
    let touched: Vec<PathBuf> = begun.flat_map(Step::paths).map(Path::to_owned).collect();
    let _ = flush::with_their_folders(&touched);
    Ok(())
}

/// Takes one step back, whether or not it was made.
fn roll_back_step(record: &Record, index: usize, step: &Step) -> io::Result<Rollback> {
    let Some(scratch) = record.header.scratch.get(index) else {
        return Err(io::Error::other("the record lacks a scratch name"));
    };

    match step {
        // The replacement is still there, so the rename was never made.
        Step::Rewrite(rewrite) if !rewrite.in_place && is_unused_replacement(scratch, rewrite)? => {
            Ok(Rollback::Restored)
        }
        Step::Rewrite(rewrite) => roll_back_rewrite(&record.folder, index, rewrite, scratch),
        Step::MakeDir { path } => {
            // It stays if it was never made, or if someone has put something in it.
            let _ = sys::remove(path, Kind::Directory);
            Ok(Rollback::Restored)
        }
        // The source is still there, so the rename was never made.
        Step::Add { from, .. } | Step::Move { from, .. } if sys::exists(from)? => Ok(Rollback::Restored),
        Step::Add { path, from, fingerprint: staged, .. } => {
            if fingerprint(path, &Cancel::default())? != *staged {
                return Ok(Rollback::Spared);
            }
            move_back(path, from)
        }
        Step::Move { from, to, .. } => move_back(to, from),
        Step::SetMode { path, before, after } => {
            if sys::meta(path)?.is_some_and(|meta| meta.mode == *after) {
                sys::change_mode(path, *before)?;
            }
            Ok(Rollback::Restored)
        }
        Step::Remove { path, .. } => {
            let backup = backup_path(&record.folder, index);
            if sys::exists(scratch)? {
                move_back(scratch, path)
            } else if sys::exists(&backup)? {
                move_back(&backup, path)
            } else {
                Ok(Rollback::Restored)
            }
        }
    }
}

fn is_unused_replacement(scratch: &Path, step: &RewriteStep) -> io::Result<bool> {
    let staged = read_if_file(scratch)?;
    Ok(staged.is_some_and(|bytes| sha256(&bytes) == step.after_sha256 && step.mode_before == step.mode_after))
}

fn roll_back_rewrite(folder: &Path, index: usize, step: &RewriteStep, scratch: &Path) -> io::Result<Rollback> {
    let Some(now) = read_if_file(&step.path)? else { return Ok(Rollback::Spared) };
    let before = fs::read(backup_path(folder, index))?;
    if now == before && step.mode_before == step.mode_after {
        return Ok(Rollback::Restored);
    }

    if step.in_place {
        let after = fs::read(new_contents_path(folder, index))?;
        if !is_torn_write(&now, &before, &after) {
            return Ok(Rollback::Spared);
        }
        overwrite(&step.path, &before, step.mode_before)?;
        return Ok(Rollback::Restored);
    }

    if sha256(&now) == step.after_sha256 {
        restore_file(&step.path, scratch, &before, step.mode_before)?;
        Ok(Rollback::Restored)
    } else if now == before {
        Ok(Rollback::Restored)
    } else {
        Ok(Rollback::Spared)
    }
}

fn restore_file(path: &Path, scratch: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    tree::remove(scratch)?;
    let staged = create_replacement(path, scratch, mode).and_then(|file| {
        fill(&file, bytes, mode)?;
        file.sync_data()
    });
    match staged {
        Ok(()) => sys::rename_over(scratch, path),
        // A full disk has no room for a second copy.
        Err(_) => overwrite(path, bytes, mode),
    }
}

fn move_back(from: &Path, to: &Path) -> io::Result<Rollback> {
    let Err(error) = sys::rename_new(from, to) else { return Ok(Rollback::Restored) };
    match error.kind() {
        // The copy in the journal is left over from a removal that has been rolled back already.
        ErrorKind::CrossesDevices if sys::exists(to)? => Ok(Rollback::Restored),
        ErrorKind::CrossesDevices => Ok(Rollback::Spared),
        ErrorKind::AlreadyExists | ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(Rollback::Spared),
        _ => Err(error),
    }
}

fn read_if_file(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if sys::kind(path)? != Some(Kind::File) {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    sys::open_read(path)?.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Whether `now` can be what a write of `after` over `before`, or the reverse, left when it broke off.
fn is_torn_write(now: &[u8], before: &[u8], after: &[u8]) -> bool {
    if now.len() < before.len().min(after.len()) {
        return false;
    }
    now.iter().enumerate().all(|(at, byte)| before.get(at) == Some(byte) || after.get(at) == Some(byte))
}
