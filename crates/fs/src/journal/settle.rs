//! Ending the pending change: filing it if all its steps were made, otherwise rolling it back.
//!
//! The same code runs after a success, a failure and a kill, and may itself be killed and run again.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use super::commit::{fill, overwrite, stand_in};
use super::record::{Record, Step, kept, kept_new, undone_mark};
use super::{Journal, tree};
use crate::{Kind, sys};
use toolrack_types::{Cancel, sha256, warn};

impl Journal {
    /// The caller holds the lock.
    pub(super) fn settle(&self) -> io::Result<()> {
        let pending = self.pending();
        let Some(record) = Record::load(&pending)? else { return tree::remove(&pending) };
        let spared = pending.join("spared");
        if !record.done {
            for (index, step) in record.steps.iter().enumerate().take(record.begun).rev() {
                if !roll_back(&record, index, step)? {
                    fs::write(&spared, "")?;
                }
                record.rewind(index)?;
            }
        }
        for scratch in &record.header.scratch {
            // A leftover that this user cannot remove must not block every later change.
            if let Err(error) = tree::remove(scratch).or_else(|_| tree::remove(scratch)) {
                warn(format_args!("could not remove {}: {error}", scratch.display()));
            }
        }
        if record.done {
            if let Some(reverted) = record.header.reverts.map(|number| self.change(number)).filter(|past| past.exists())
            {
                fs::write(undone_mark(&reverted), "")?;
            }
            return fs::rename(&pending, self.change(record.header.number));
        }
        if spared.exists() {
            let safe = self.0.join(format!("interrupted-{}", record.header.number));
            warn(format_args!(
                "files of an interrupted change were altered since and are left so; their earlier contents are in {}",
                safe.display()
            ));
            return fs::rename(&pending, safe);
        }
        tree::remove(&pending)
    }
}

/// Takes one step back, whether it was made or only begun. False if someone has since altered its path.
fn roll_back(record: &Record, index: usize, step: &Step) -> io::Result<bool> {
    let kept = kept(&record.folder, index);
    let scratch =
        record.header.scratch.get(index).ok_or_else(|| io::Error::other("the record lacks a scratch name"))?;
    match step {
        Step::Rewrite { path, after_sha256, mode_before, mode_after, in_place } => {
            let Some(now) = read_if_file(path)? else { return Ok(false) };
            let before = fs::read(&kept)?;
            if now == before && mode_before == mode_after {
                return Ok(true);
            }
            if *in_place {
                let ours = is_mix(&now, &before, &fs::read(kept_new(&record.folder, index))?);
                return if ours { overwrite(path, &before, *mode_before).map(|()| true) } else { Ok(false) };
            }
            if sha256(&now) != *after_sha256 {
                return Ok(now == before);
            }
            tree::remove(scratch)?;
            match stand_in(path, scratch, *mode_before).and_then(|file| fill(&file, &before, *mode_before)) {
                Ok(()) => sys::rename_over(scratch, path)?,
                // A full disk has no room for a second copy.
                Err(_) => overwrite(path, &before, *mode_before)?,
            }
            Ok(true)
        }
        Step::MakeDir { path } => {
            // It stays if it was never made, or if someone has put something in it.
            let _ = sys::remove(path, Kind::Directory);
            Ok(true)
        }
        Step::Add { from, .. } | Step::Move { from, .. } if sys::exists(from)? => Ok(true),
        Step::Add { path, from, fingerprint } => {
            Ok(tree::fingerprint(path, &Cancel::default())? == *fingerprint && move_back(path, from)?)
        }
        Step::Move { from, to, .. } => move_back(to, from),
        Step::Remove { path } if sys::exists(scratch)? => move_back(scratch, path),
        Step::Remove { path } if sys::exists(&kept)? => move_back(&kept, path),
        Step::Remove { .. } => Ok(true),
    }
}

fn move_back(from: &Path, to: &Path) -> io::Result<bool> {
    use io::ErrorKind::{AlreadyExists, CrossesDevices, NotADirectory, NotFound};
    match sys::rename_new(from, to) {
        // The copy in the journal is left over from a removal that has been rolled back already.
        Err(error) if error.kind() == CrossesDevices => sys::exists(to),
        Err(error) if matches!(error.kind(), AlreadyExists | NotFound | NotADirectory) => Ok(false),
        moved => moved.map(|()| true),
    }
}

fn read_if_file(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if sys::meta(path)?.is_none_or(|meta| meta.kind != Kind::File) {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    sys::open_read(path)?.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Whether `now` can be what a write of `after` over `before`, or the reverse, left when it broke off.
fn is_mix(now: &[u8], before: &[u8], after: &[u8]) -> bool {
    now.len() >= before.len().min(after.len())
        && now.iter().enumerate().all(|(at, byte)| before.get(at) == Some(byte) || after.get(at) == Some(byte))
}
