//! Taking a finished change back, as a new change.

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use super::changes::{Changes, Reverted, Source};
use super::record::{Record, RewriteStep, Step, backup_path, undone_mark};
use super::{Journal, change_id, tree};
use crate::{Access, Files, Kind, Place, sys};
use toolrack_types::{Error, Result, bail, error, sha256};

/// A finished change.
#[derive(Debug)]
pub struct Past {
    record: Record,
}

impl Past {
    /// `None` if the journal has no such change.
    fn load(journal: &Journal, number: u64) -> Result<Option<Self>> {
        let record = Record::load(&journal.change(number)).map_err(journal.error())?;
        Ok(record.map(|record| Self { record }))
    }

    /// Its id.
    pub fn id(&self) -> String {
        change_id(self.record.header.number)
    }

    /// Whether it has been taken back.
    pub fn is_undone(&self) -> bool {
        undone_mark(&self.record.folder).exists()
    }

    /// When it was made or undone, in seconds.
    pub fn unix_time(&self) -> Option<u64> {
        let modified = self.record.folder.metadata().ok()?.modified().ok()?;
        let since_epoch = modified.duration_since(UNIX_EPOCH).ok()?;
        Some(since_epoch.as_secs())
    }

    /// What it touched, less the folders that it made on the way to something else.
    pub fn places(&self, files: &Files) -> Vec<Place> {
        let mut paths: Vec<&Path> = self.record.steps.iter().flat_map(Step::paths).collect();
        paths.sort_unstable();
        paths.dedup();

        let mut places = Vec::new();
        for (at, path) in paths.iter().enumerate() {
            // In sorted order, what a folder holds comes right after it.
            let holds_next = paths.get(at + 1).is_some_and(|next| next.starts_with(path));
            if !holds_next {
                let kind = sys::kind(path).unwrap_or(None);
                places.push(files.scope.place(path.to_path_buf(), kind));
            }
        }
        places
    }

    /// Whether it was made in `workspace`, and was not an undo.
    fn is_listed_in(&self, workspace: &Path) -> bool {
        let header = &self.record.header;
        *header.workspace == *workspace && !header.is_undo
    }
}

impl Files {
    /// The change with this id, or else the workspace's latest that has not been undone.
    pub fn past_change(&self, id: Option<&str>) -> Result<Past> {
        let Some(id) = id else { return self.latest_change() };

        let journal = Journal::of(&self.scope.roots().folders);
        if let Ok(number) = id.trim().trim_start_matches('c').parse()
            && let Some(past) = Past::load(&journal, number)?
        {
            return Ok(past);
        }
        bail!(NotFound, "there is no change {id:?}; pass the change_id of a result, or none for the latest")
    }

    fn latest_change(&self) -> Result<Past> {
        for past in self.past_changes() {
            let past = past?;
            if !past.is_undone() {
                return Ok(past);
            }
        }
        bail!(NotFound, "there is no change to undo in this workspace")
    }

    /// The workspace's changes, the latest first, less those that were undos.
    pub fn past_changes(&self) -> impl Iterator<Item = Result<Past>> {
        let roots = self.scope.roots();
        let journal = Journal::of(&roots.folders);
        journal.numbers().into_iter().filter_map(move |number| match Past::load(&journal, number) {
            Ok(Some(past)) if past.is_listed_in(roots.base()) => Some(Ok(past)),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        })
    }
}

/// How the attempt to revert one step ended.
enum StepUndo<'a> {
    Done,
    /// This path has changed since the step was made.
    BlockedBy(&'a Path),
}

impl Changes<'_> {
    /// Takes `past` back. It is a `conflict` if anything that it touched has changed since.
    pub fn revert(&mut self, past: &Past) -> Result<()> {
        if past.is_undone() {
            bail!(Conflict, "{} has been undone already", past.id());
        }
        let record = &past.record;
        self.reverts = Some(Reverted { number: record.header.number, was_undo: record.header.is_undo });

        for (index, step) in record.steps.iter().enumerate().rev() {
            let backup = backup_path(&record.folder, index);
            let is_last = index + 1 == record.steps.len();
            if let StepUndo::BlockedBy(changed) = self.revert_step(step, &backup, is_last)? {
                bail!(
                    Conflict,
                    "{} has changed since {}, so nothing was undone; undo the later changes first, or edit it",
                    self.show(changed),
                    past.id()
                );
            }
        }
        Ok(())
    }

    fn revert_step<'s>(&mut self, step: &'s Step, backup: &Path, is_last: bool) -> Result<StepUndo<'s>> {
        match step {
            Step::Rewrite(rewrite) => self.revert_rewrite(rewrite, backup),
            Step::MakeDir { path } => self.revert_make_dir(path, is_last),
            Step::Add { path, fingerprint, .. } => self.revert_add(path, fingerprint.as_deref()),
            Step::Remove { path } => self.revert_remove(path, backup),
            Step::Move { from, to, fingerprint } => self.revert_move(from, to, fingerprint.as_deref()),
        }
    }

    fn revert_rewrite<'s>(&mut self, step: &'s RewriteStep, backup: &Path) -> Result<StepUndo<'s>> {
        let path = &*step.path;
        if self.kind(path)? != Some(Kind::File) || sha256(&self.read(path)?) != step.after_sha256 {
            return Ok(StepUndo::BlockedBy(path));
        }

        // If the step left the mode alone, so does its undo.
        let mode = if step.mode_before == step.mode_after { self.mode(path)? } else { Some(step.mode_before) };
        let before = fs::read(backup).map_err(backup_is_lost)?;
        self.write_with_mode(path, Arc::new(before), mode)?;
        Ok(StepUndo::Done)
    }

    fn revert_make_dir<'s>(&mut self, path: &'s Path, is_last: bool) -> Result<StepUndo<'s>> {
        let is_empty_folder = self.kind(path)? == Some(Kind::Directory) && !self.holds_anything(path)?;
        if is_empty_folder {
            self.remove(path)?;
        } else if is_last {
            // A folder that was made only as a parent may stay; one that was the point of the change may not.
            return Ok(StepUndo::BlockedBy(path));
        }
        Ok(StepUndo::Done)
    }

    fn revert_add<'s>(&mut self, path: &'s Path, fingerprint: Option<&str>) -> Result<StepUndo<'s>> {
        if self.fingerprint(path)?.as_deref() != fingerprint {
            return Ok(StepUndo::BlockedBy(path));
        }
        self.remove(path)?;
        Ok(StepUndo::Done)
    }

    fn revert_remove<'s>(&mut self, path: &'s Path, backup: &Path) -> Result<StepUndo<'s>> {
        if self.kind(path)?.is_some() {
            return Ok(StepUndo::BlockedBy(path));
        }
        let was_folder = backup.symlink_metadata().map_err(backup_is_lost)?.is_dir();
        self.files.admit_path(path, was_folder, Access::Write)?;
        self.add(path, Source::Backup(backup.to_owned()))?;
        Ok(StepUndo::Done)
    }

    fn revert_move<'s>(&mut self, from: &'s Path, to: &'s Path, fingerprint: Option<&str>) -> Result<StepUndo<'s>> {
        if self.kind(from)?.is_some() {
            return Ok(StepUndo::BlockedBy(from));
        }
        if self.kind(to)?.is_none() {
            return Ok(StepUndo::BlockedBy(to));
        }
        if fingerprint.is_some() && self.fingerprint(to)?.as_deref() != fingerprint {
            return Ok(StepUndo::BlockedBy(to));
        }
        self.rename(to, from)?;
        Ok(StepUndo::Done)
    }

    fn fingerprint(&self, path: &Path) -> Result<Option<String>> {
        let Some(disk) = self.backing(path) else { return Ok(None) };
        tree::fingerprint(&disk, &self.files.cancel).map_err(self.files.io_error(path))
    }
}

fn backup_is_lost(cause: io::Error) -> Error {
    error!(Unavailable, "the journal no longer holds the earlier contents: {cause}").with_source(cause)
}
