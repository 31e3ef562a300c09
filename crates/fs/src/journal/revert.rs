//! Taking the steps of one finished change back, the last first.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::backups::{Backup, Backups, new_name, old_name};
use super::changes::{Changes, Contents, KeptFile, MAX_FILE_BYTES, OWNER_ALL, Origin, Source};
use super::chunks::sha256_of;
use super::record::{Maker, Removed, RewriteStep, Step, backup_path};
use super::selection::{Selection, Share};
use super::{Past, tree};
use crate::git::{self, GitPart};
use crate::paths::joined;
use crate::{Access, Kind, sys};
use toolrack_types::{Error, Result, Standing, bail, error, sha256};

/// Rewriting holds contents in memory. Past this much, files are made anew straight from the journal.
const MAX_HELD_BYTES: usize = 128 << 20;

impl Changes<'_> {
    /// It is a `conflict` if anything that the selected steps touched has changed since.
    pub(super) fn revert(&mut self, past: &Past, selection: &Selection) -> Result<()> {
        if past.is_damaged() {
            bail!(
                Unavailable,
                "the record of {} was lost, as in a power cut; name an earlier change by its change_id",
                past.id()
            );
        }
        let backups = Backups::of(&past.journal, &past.record).map_err(past.journal.error())?;
        let mut reverting = Reverting { changes: self, past, selection, backups, last_modes: Vec::new() };
        for (index, step) in past.record.steps.iter().enumerate().rev() {
            reverting.changes.cancel().check()?;
            reverting.step(index, step)?;
        }

        for (path, mode) in reverting.last_modes.into_iter().rev() {
            // An earlier step may have made the folder, which is then gone.
            if self.kind(&path)? == Some(Kind::Directory) {
                self.set_mode(&path, mode)?;
            }
        }
        Ok(())
    }
}

struct Reverting<'a, 'c> {
    changes: &'a mut Changes<'c>,
    past: &'a Past,
    selection: &'a Selection,
    backups: Backups,
    /// The modes of folders that could not be filled once they had them.
    last_modes: Vec<(PathBuf, u32)>,
}

impl Reverting<'_, '_> {
    fn step(&mut self, index: usize, step: &Step) -> Result<()> {
        let share = self.selection.share_of_step(step);
        match step {
            _ if share == Share::Nothing => Ok(()),
            Step::MakeDir { path } => self.make_dir(path, index, share),
            Step::Remove { path, was: None } => self.put_back(path, &backup_path(&self.past.record.folder, index)),
            Step::Remove { path, was: Some(Removed::Folder { mode }) } => self.restore_folder(path, *mode),
            Step::SetMode { .. } if share == Share::Part => Ok(()),
            _ if share == Share::Part => {
                let shown = self.changes.show(step.path());
                bail!(InvalidArguments, "{} made or moved {shown} as a whole; name {shown} in paths", self.past.id())
            }
            Step::Rewrite(rewrite) => self.rewrite(index, rewrite),
            Step::Add { path, fingerprint, sha256, .. } => {
                self.add(index, path, fingerprint.as_deref(), sha256.as_deref())
            }
            Step::Remove { path, was: Some(removed) } => self.restore(index, path, removed),
            Step::SetMode { path, before, after } => self.set_mode(path, *before, *after),
            Step::Move { to, holds: Some(name), .. } if self.changes.kind(&to.join(&**name))?.is_none() => {
                Err(self.conflict(to))
            }
            Step::Move { from, to, fingerprint, .. } => self.move_back(from, to, fingerprint.as_deref()),
        }
    }

    fn rewrite(&mut self, index: usize, step: &RewriteStep) -> Result<()> {
        let path = &*step.path;
        if let Some(twin) = self.changes.rewritten_twin(path) {
            return self.rewrite_through(twin, index, step);
        }
        if !self.has_contents(path, &step.after_sha256, index)? {
            return Err(self.conflict(path));
        }
        let Some(now) = self.changes.entry(path)? else { return Err(self.conflict(path)) };
        let contents = self.backup(index)?;
        // If the step left the mode alone, so does its undo.
        let mode = match now.mode {
            Some(present) if step.mode_before == step.mode_after => present,
            _ => step.mode_before,
        };

        let fits_in_memory =
            contents.size().max(now.size) <= MAX_FILE_BYTES && self.changes.held_bytes < MAX_HELD_BYTES;
        let can_rewrite = matches!(self.changes.view.origin(path), Origin::Disk(disk) if sys::may_write(&disk));
        if fits_in_memory && can_rewrite {
            let before = contents.read().map_err(|cause| self.lost(path).with_source(cause))?;
            self.changes.write_with_mode(path, Arc::new(before), Some(mode))?;
            // An operation that comes after the rewrites may have set another.
            return self.changes.set_mode(path, mode);
        }
        self.changes.remove(path)?;
        self.changes.add(path, Source::Kept(KeptFile { contents, mode, owner: None, modified: None }))
    }

    /// For a file that this undo already rewrites under another name, by a hard link.
    fn rewrite_through(&mut self, twin: PathBuf, index: usize, step: &RewriteStep) -> Result<()> {
        let before = self.backup(index)?.read().map_err(|cause| self.lost(&step.path).with_source(cause))?;
        if let Origin::Disk(disk) = self.changes.view.origin(&step.path) {
            self.changes.view.other_names.insert(twin.clone(), disk);
        }

        let so_far = &self.changes.view.rewrites[&twin];
        if *so_far.after == before {
            return Ok(());
        }
        if so_far.after_sha256 != step.after_sha256 {
            return Err(self.conflict(&step.path));
        }

        let hash = sha256(&before);
        let contents = Contents { bytes: Arc::new(before), mode: Some(so_far.mode) };
        self.changes.rewrite(twin, contents, &hash)
    }

    fn make_dir(&mut self, path: &Path, index: usize, share: Share) -> Result<()> {
        let is_folder = self.changes.kind(path)? == Some(Kind::Directory);
        if is_folder && !self.changes.holds_anything(path)? {
            return self.changes.remove(path);
        }
        if share == Share::Part {
            return Ok(());
        }

        if self.is_by_command() && is_folder && path.ends_with(".git") {
            // Its objects have no steps. Anything else in it is a sign of commits that someone has made since.
            if let Some(newer) = self.first_lasting_file(path)? {
                return Err(self.conflict(&newer));
            }
            return self.changes.remove(path);
        }
        // A folder that was made only as a parent may stay; one that was the point of the change may not.
        if !self.is_by_command() && index + 1 == self.past.record.steps.len() {
            return Err(self.conflict(path));
        }
        Ok(())
    }

    /// A file below `path` that git would miss.
    fn first_lasting_file(&self, path: &Path) -> Result<Option<PathBuf>> {
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            match self.changes.kind(&path)? {
                _ if self.git_part(&path) == Some(GitPart::Store) => {}
                Some(Kind::Directory) => pending.append(&mut self.changes.children(&path)?),
                _ => return Ok(Some(path)),
            }
        }
        Ok(None)
    }

    fn add(&mut self, index: usize, path: &Path, fingerprint: Option<&str>, sha256: Option<&str>) -> Result<()> {
        if self.is_by_command() {
            let part = self.git_part(path);
            // Someone may have used the same object since.
            if part == Some(GitPart::Store) {
                return Ok(());
            }
            // A missing reference may only have been packed, and so would still be there.
            if part.is_none() && self.changes.kind(path)?.is_none() {
                return Ok(());
            }
        }

        let is_unchanged = match (sha256, fingerprint) {
            (Some(sha256), _) => self.has_contents(path, sha256, index)?,
            (None, Some(fingerprint)) => self.has_fingerprint(path, fingerprint)?,
            (None, None) => self.changes.kind(path)?.is_some(),
        };
        if !is_unchanged {
            return Err(self.conflict(path));
        }
        self.changes.remove(path)
    }

    /// Puts back an entry that the journal holds as it was, or the selected part of it.
    fn put_back(&mut self, path: &Path, backup: &Path) -> Result<()> {
        let share = self.selection.share_of(path);
        if share == Share::Nothing {
            return Ok(());
        }
        let Ok(Some(meta)) = sys::meta(backup) else { return Err(self.lost(path)) };
        let is_folder = meta.kind == Kind::Directory;

        if share == Share::Part && is_folder {
            self.restore_folder(path, meta.mode)?;
            for (name, _) in sys::children(backup).map_err(self.changes.files.io_error(path))? {
                self.put_back(&path.join(&name), &backup.join(&name))?;
            }
        } else if share == Share::All && self.is_vacant(path)? {
            self.changes.admit(path, is_folder, Access::Write)?;
            self.changes.add(path, Source::Backup(backup.to_owned()))?;
        }
        Ok(())
    }

    fn restore(&mut self, index: usize, path: &Path, removed: &Removed) -> Result<()> {
        if !self.is_vacant(path)? {
            return Ok(());
        }
        let source = match *removed {
            Removed::File { mode, owner, modified } => {
                let contents = self.backup(index)?;
                Source::Kept(KeptFile { contents, mode, owner: Some(owner), modified: Some(modified) })
            }
            Removed::Link { ref target } => Source::Link(target.to_path_buf()),
            Removed::Folder { mode } => return self.restore_folder(path, mode),
        };
        self.changes.admit(path, false, Access::Write)?;
        self.changes.add(path, source)
    }

    /// False if git has made the same object again. Anything else that is in the way is a conflict.
    fn is_vacant(&self, path: &Path) -> Result<bool> {
        match self.changes.kind(path)? {
            None => Ok(true),
            Some(Kind::File) if self.git_part(path) == Some(GitPart::Store) => Ok(false),
            Some(_) => Err(self.conflict(path)),
        }
    }

    fn restore_folder(&mut self, path: &Path, mode: u32) -> Result<()> {
        match self.changes.kind(path)? {
            Some(Kind::Directory) => Ok(()),
            Some(_) => Err(self.conflict(path)),
            None => {
                self.changes.make_dir(path)?;
                self.set_folder_mode(path, mode)
            }
        }
    }

    fn set_mode(&mut self, path: &Path, before: u32, after: u32) -> Result<()> {
        let Some(now) = self.changes.entry(path)? else { return Err(self.conflict(path)) };
        if now.kind == Kind::Symlink || now.mode.is_some_and(|mode| mode != after && mode != before) {
            return Err(self.conflict(path));
        }
        if now.kind == Kind::Directory {
            self.set_folder_mode(path, before)
        } else {
            self.changes.set_mode(path, before)
        }
    }

    fn set_folder_mode(&mut self, path: &Path, mode: u32) -> Result<()> {
        if mode & OWNER_ALL == OWNER_ALL {
            return self.changes.set_mode(path, mode);
        }
        self.last_modes.push((path.to_owned(), mode));
        Ok(())
    }

    fn move_back(&mut self, from: &Path, to: &Path, fingerprint: Option<&str>) -> Result<()> {
        if self.changes.kind(from)?.is_some() {
            return Err(self.conflict(from));
        }
        let is_unchanged = match fingerprint {
            Some(fingerprint) => self.has_fingerprint(to, fingerprint)?,
            None => self.changes.kind(to)?.is_some() && !self.would_cross_a_rule(from, to)?,
        };
        if !is_unchanged {
            return Err(self.conflict(to));
        }
        self.changes.rename(to, from)
    }

    /// Whether moving `to` back would take something from under the pattern that denies it, or put something under one
    /// that protects it. Either may have been written since.
    fn would_cross_a_rule(&self, from: &Path, to: &Path) -> Result<bool> {
        let files = self.changes.files;
        let Some(disk) = self.changes.view.backing(to) else { return Ok(false) };
        for (relative, meta) in tree::entries(&disk, &files.cancel).map_err(files.io_error(to))? {
            let is_barred = |base: &Path, access| {
                let standing = files.scope.standing_of(&joined(base, &relative), meta.kind == Kind::Directory, access);
                matches!(standing, Standing::Barred(_))
            };
            let reveals = is_barred(to, Access::Read) && !is_barred(from, Access::Read);
            let plants = is_barred(from, Access::Write) && !is_barred(to, Access::Write);
            if reveals || (plants && Some(meta.modified.seconds.cast_unsigned()) >= self.past.unix_time()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `path` is a file that holds what the step with this index wrote.
    fn has_contents(&self, path: &Path, sha256: &str, index: usize) -> Result<bool> {
        if self.changes.kind(path)? != Some(Kind::File) {
            return Ok(false);
        }
        if let Some(twin) = self.changes.rewritten_twin(path) {
            return Ok(self.changes.view.rewrites[&twin].after_sha256 == sha256);
        }
        let io_error = self.changes.files.io_error(path);
        let open = || self.changes.view.open(path).map_err(&io_error);
        if sha256_of(open()?).map_err(&io_error)? == sha256 {
            return Ok(true);
        }

        // Even `git status` writes the index anew.
        if self.git_part(path) == Some(GitPart::Index)
            && let Some(Ok(written)) = self.backups.get(&new_name(index)).map(|backup| backup.read())
        {
            let mut now = Vec::new();
            open()?.read_to_end(&mut now).map_err(&io_error)?;
            return Ok(git::stage_the_same(&written, &now));
        }
        Ok(false)
    }

    fn has_fingerprint(&self, path: &Path, fingerprint: &str) -> Result<bool> {
        let now = self.changes.view.fingerprint(path, self.changes.cancel());
        Ok(now.map_err(self.changes.files.io_error(path))?.as_deref() == Some(fingerprint))
    }

    fn backup(&self, index: usize) -> Result<Backup> {
        self.backups.get(&old_name(index)).ok_or_else(|| self.lost(self.past.record.steps[index].path()))
    }

    fn is_by_command(&self) -> bool {
        self.past.record.header.maker != Maker::FileTool
    }

    fn git_part(&self, path: &Path) -> Option<GitPart> {
        git::part_of(path, self.changes.files.scope.roots())
    }

    fn conflict(&self, path: &Path) -> Error {
        error!(
            Conflict,
            "{} has changed since {}, so nothing was undone; undo the later changes first, or name the other files in paths",
            self.changes.show(path),
            self.past.id()
        )
    }

    fn lost(&self, path: &Path) -> Error {
        error!(Unavailable, "the journal no longer holds the earlier contents of {}", self.changes.show(path))
    }
}
