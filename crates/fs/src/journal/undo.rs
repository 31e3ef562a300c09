//! Taking a finished change back, as a new change.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::changes::{Changes, Source};
use super::record::{Record, Step, kept, undone_mark};
use super::{Journal, change_id, tree};
use crate::{Access, Files, Kind, Place, sys};
use toolrack_types::{Result, bail, error, sha256};

/// A finished change.
#[derive(Debug)]
pub struct Past(Record);

impl Past {
    /// Its id.
    pub fn id(&self) -> String {
        change_id(self.0.header.number)
    }

    /// Whether it has been taken back.
    pub fn is_undone(&self) -> bool {
        undone_mark(&self.0.folder).exists()
    }

    /// When it was made or undone, in seconds.
    pub fn unix_time(&self) -> Option<u64> {
        Some(self.0.folder.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs())
    }

    /// What it touched, less the folders that it made on the way to something else.
    pub fn places(&self, files: &Files) -> Vec<Place> {
        let mut paths: Vec<&Path> = self.0.steps.iter().flat_map(Step::paths).collect();
        paths.sort_unstable();
        paths.dedup();
        let is_leaf = |at: &usize| !paths.get(at + 1).is_some_and(|next| next.starts_with(paths[*at]));
        let kind = |path| sys::meta(path).ok().flatten().map(|meta| meta.kind);
        (0..paths.len()).filter(is_leaf).map(|at| files.scope.place(paths[at].to_owned(), kind(paths[at]))).collect()
    }
}

impl Files {
    /// The change with this id, or else the workspace's latest that has not been undone.
    pub fn past_change(&self, id: Option<&str>) -> Result<Past> {
        let Some(id) = id else {
            let latest = self.past_changes().find(|past| !past.as_ref().is_ok_and(Past::is_undone));
            return latest.unwrap_or_else(|| Err(error!(NotFound, "there is no change to undo in this workspace")));
        };
        let journal = Journal::of(&self.scope.roots().folders);
        let load = |number| Record::load(&journal.change(number)).map_err(journal.error());
        id.trim().trim_start_matches('c').parse().ok().map(load).transpose()?.flatten().map(Past).ok_or_else(|| {
            error!(NotFound, "there is no change {id:?}; pass the change_id of a result, or none for the latest")
        })
    }

    /// The workspace's changes, the latest first, less those that were undos.
    pub fn past_changes(&self) -> impl Iterator<Item = Result<Past>> {
        let (roots, journal) = (self.scope.roots(), Journal::of(&self.scope.roots().folders));
        let is_wanted = |record: &Record| *record.header.workspace == *roots.base() && !record.header.is_undo;
        journal.numbers().into_iter().filter_map(move |number| {
            Record::load(&journal.change(number))
                .map(|record| record.filter(is_wanted).map(Past))
                .map_err(journal.error())
                .transpose()
        })
    }
}

impl Changes<'_> {
    /// Takes `past` back. It is a `conflict` if anything that it touched has changed since.
    pub fn revert(&mut self, past: &Past) -> Result<()> {
        let Past(record) = past;
        if undone_mark(&record.folder).exists() {
            bail!(Conflict, "{} has been undone already", past.id());
        }
        self.reverts = Some((record.header.number, record.header.is_undo));
        for (index, step) in record.steps.iter().enumerate().rev() {
            let kept = kept(&record.folder, index);
            if let Some(changed) = self.revert_step(step, &kept, index + 1 == record.steps.len())? {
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

    /// Gives the path that stands in the way, if one does.
    fn revert_step<'s>(&mut self, step: &'s Step, kept: &Path, is_last: bool) -> Result<Option<&'s Path>> {
        let lost = |error| error!(Unavailable, "the journal no longer holds the earlier contents: {error}");
        match step {
            Step::Rewrite { path, after_sha256, mode_before, mode_after, .. } => {
                if self.kind(path)? != Some(Kind::File) || sha256(&self.read(path)?) != *after_sha256 {
                    return Ok(Some(path));
                }
                let mode = if mode_before == mode_after { self.mode(path)? } else { Some(*mode_before) };
                self.write_with_mode(path, Arc::new(fs::read(kept).map_err(lost)?), mode)?;
            }
            Step::MakeDir { path } if self.kind(path)? == Some(Kind::Directory) && !self.holds_anything(path)? => {
                self.remove(path)?
            }
            // A folder that was made only as a parent may stay; one that was the point of the change may not.
            Step::MakeDir { path } => return Ok(is_last.then_some(path)),
            Step::Add { path, fingerprint, .. } if self.fingerprint(path)? == *fingerprint => self.remove(path)?,
            Step::Add { path, .. } => return Ok(Some(path)),
            Step::Remove { path } | Step::Move { from: path, .. } if self.kind(path)?.is_some() => {
                return Ok(Some(path));
            }
            Step::Remove { path } => {
                let was_folder = kept.symlink_metadata().map_err(lost)?.is_dir();
                self.files.admit_path(path, was_folder, Access::Write)?;
                self.add(path, Source::Kept(kept.to_owned()))?;
            }
            Step::Move { from, to, fingerprint } => {
                if self.kind(to)?.is_none() || (fingerprint.is_some() && self.fingerprint(to)? != *fingerprint) {
                    return Ok(Some(to));
                }
                self.rename(to, from)?;
            }
        }
        Ok(None)
    }

    fn fingerprint(&self, path: &Path) -> Result<Option<String>> {
        let Some(disk) = self.backing(path) else { return Ok(None) };
        tree::fingerprint(&disk, &self.files.cancel).map_err(self.files.io_error(path))
    }
}
