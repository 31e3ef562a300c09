//! Letting git change a repository's own files, so long as no hook and no setting that runs a program gets in.
//!
//! git writes new settings to a lock file, and renames that. So they can be read first, and toolrack then writes what it has
//! read. A file that is written in place, as a copy or a new worktree's is, can only be checked afterwards.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use toolrack_fs::git::{
    GitFile, absolute_target_of_pointer, overwrite_git_file, read_git_file, restore_git_file, set_git_file_mode,
};
use toolrack_fs::recording::Change;
use toolrack_fs::{Kind, Protection, sys};
use toolrack_sandbox::{FileCall, Layer, is_within};
use toolrack_types::lock;

use super::changing::Touch;
use super::{FileGuard, SETTLE_TIME};
use crate::Obstacle;

#[derive(Default)]
pub(super) struct GitFiles {
    /// Those that the command may be writing in place.
    unchecked: Mutex<HashMap<PathBuf, Unchecked>>,
    /// Where the `.git` files that it has written point.
    pointed_to: Mutex<HashSet<PathBuf>>,
}

struct Unchecked {
    kind: GitFile,
    /// What it held before, if it existed.
    old: Option<Vec<u8>>,
    since: Instant,
}

pub(super) fn describe(kind: GitFile) -> &'static str {
    match kind {
        GitFile::Hook => "a hook",
        GitFile::Settings => "its settings, other than by git config",
        GitFile::Pointer | GitFile::CommonFolder => "the repository's place",
    }
}

/// git makes these from its templates, and never runs them.
fn is_sample(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "sample")
}

impl FileGuard {
    /// Makes the change if it is one of a repository's settings. False if it is another.
    pub(super) fn change_git_settings(&self, call: FileCall) -> io::Result<bool> {
        let (FileCall::Rename(_, path) | FileCall::SetMode(path, _)) = call else { return Ok(false) };
        let is_writable = |path: &Path| self.extent.layer_at(path) == Layer::Writable;
        let are_settings = self.extent.protection(path, false) == Some(Protection::Git(GitFile::Settings));
        if !are_settings || !path.parent().is_some_and(is_writable) || self.extent.layer_at(path) == Layer::Hidden {
            return Ok(false);
        }

        match call {
            FileCall::Rename(source, _) if *source == path.with_added_extension("lock") => {
                self.commit_settings(source, path)?
            }
            // `git init` tries this to learn whether the file system keeps modes.
            FileCall::SetMode(_, mode) => {
                self.record(Change::Adjust(path))?;
                set_git_file_mode(path, mode)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn commit_settings(&self, lock_file: &Path, path: &Path) -> io::Result<()> {
        let new = read_git_file(lock_file)?.ok_or(ErrorKind::NotFound)?;
        let old = read_git_file(path)?;
        let objection = GitFile::Settings.objection(path, old.as_deref().unwrap_or_default(), &new, &self.extent.scope);
        if let Some(objection) = objection {
            return Err(self.refuse(Obstacle::GitFile(path.into(), objection), ErrorKind::PermissionDenied));
        }

        self.record(Change::Write(path))?;
        self.record(Change::Remove(lock_file))?;
        overwrite_git_file(path, old.as_deref(), &new)?;
        sys::remove(lock_file, Kind::File)
    }

    /// For a repository that is not at the top of a root, or a file that the top one did not have.
    pub(super) fn check_git_file(&self, kind: GitFile, path: &Path, touch: Touch) -> io::Result<()> {
        let is_harmless = match (kind, touch) {
            (_, Touch::Remove) => true,
            (GitFile::Hook, Touch::MakeFolder) => true,
            (GitFile::Hook, Touch::SetMode) => is_sample(path) || path.is_dir(),
            (GitFile::Hook, _) => is_sample(path),
            (_, Touch::SetMode) => true,
            (_, Touch::Write) => return self.check_later(kind, path),
            _ => false,
        };
        if is_harmless { Ok(()) } else { Err(self.refuse_git_file(path, describe(kind).into())) }
    }

    fn check_later(&self, kind: GitFile, path: &Path) -> io::Result<()> {
        let mut unchecked = lock(&self.git_files.unchecked);
        if let Some(known) = unchecked.get_mut(path) {
            known.since = Instant::now();
            return Ok(());
        }
        let old = read_git_file(path)?;
        // git itself has no need of these, and a person may well be using such a repository at this moment.
        let is_in_use = match kind {
            GitFile::Settings => old.as_ref().is_some_and(|old| !old.is_empty()),
            GitFile::CommonFolder => kind.objection(path, b"", b"../..", &self.extent.scope).is_some(),
            _ => false,
        };
        if is_in_use {
            return Err(self.refuse_git_file(path, describe(kind).into()));
        }
        unchecked.insert(path.to_owned(), Unchecked { kind, old, since: Instant::now() });
        Ok(())
    }

    /// For a file that comes under protection because its folder is moved.
    pub(super) fn check_arriving_git_file(&self, kind: GitFile, from: &Path, to: &Path) -> io::Result<()> {
        if kind == GitFile::Hook {
            return if is_sample(to) { Ok(()) } else { Err(self.refuse_git_file(to, describe(kind).into())) };
        }
        let objection = match read_git_file(from) {
            Ok(Some(new)) if !has_other_names(from) => kind.objection(to, b"", &new, &self.extent.scope),
            _ => Some(describe(kind).into()),
        };
        if let Some(objection) = objection {
            return Err(self.refuse_git_file(to, objection));
        }
        // The command may still have it open.
        lock(&self.git_files.unchecked).insert(to.to_owned(), Unchecked { kind, old: None, since: Instant::now() });
        Ok(())
    }

    /// A link on the way to a submodule's or a worktree's folder would lead to settings that no pattern protects.
    pub(super) fn check_link_in_git_folder(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let could_hold_settings = path.ends_with("modules")
            || path.ends_with("worktrees")
            || folder.ends_with("worktrees")
            || (folder.iter().any(|name| name == "modules") && !folder.ancestors().any(is_own_git_folder_of_module));
        let settings = path.join(if path.ends_with("worktrees") { "any/config" } else { "config" });
        let is_inside =
            could_hold_settings && matches!(self.extent.protection(&settings, false), Some(Protection::Git(_)));
        let written = lock(&self.git_files.pointed_to);
        let is_on_the_way = self.extent.pointed_to.iter().chain(&*written).any(|target| is_within(target, path));
        if is_inside || is_on_the_way {
            return Err(self.refuse_git_file(path, describe(GitFile::Pointer).into()));
        }
        Ok(())
    }

    /// Takes back what is not harmless in the files that were written in place.
    pub(super) fn check_git_files(&self, has_ended: bool) {
        lock(&self.git_files.unchecked).retain(|path, file| {
            let is_settled = has_ended || (file.since.elapsed() >= SETTLE_TIME && !sys::may_be_open_for_writing(path));
            let objection = match read_git_file(path) {
                Ok(Some(new)) => {
                    file.kind.objection(path, file.old.as_deref().unwrap_or_default(), &new, &self.extent.scope)
                }
                Ok(None) => None,
                Err(_) => Some(describe(file.kind).into()),
            };
            if let Some(objection) = objection {
                let _ = restore_git_file(path, file.old.as_deref());
                self.obstacles.add(Obstacle::GitFile(path.clone(), objection));
            } else if file.kind == GitFile::Pointer {
                lock(&self.git_files.pointed_to).extend(absolute_target_of_pointer(path));
            }
            !is_settled
        });
    }

    /// For a file that is protected both where it is and where it goes.
    pub(super) fn needs_check_when_moved(&self, kind: GitFile, from: &Path, to: &Path) -> bool {
        // No scan has seen where such a one points.
        let is_unknown_pointer = kind == GitFile::Pointer
            && self.extent.is_in_dependency_folder(from)
            && !self.extent.is_in_dependency_folder(to);
        is_unknown_pointer || lock(&self.git_files.unchecked).contains_key(from)
    }

    fn refuse_git_file(&self, path: &Path, objection: String) -> io::Error {
        self.refuse(Obstacle::GitFile(path.into(), objection), ErrorKind::PermissionDenied)
    }
}

/// git renames files all the time inside such a folder.
fn is_own_git_folder_of_module(folder: &Path) -> bool {
    !folder.ends_with(".git") && (folder.join("HEAD").exists() || folder.join("hooks").exists())
}

#[cfg(unix)]
fn has_other_names(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.symlink_metadata().is_ok_and(|meta| meta.nlink() > 1)
}

#[cfg(not(unix))]
fn has_other_names(_: &Path) -> bool {
    false
}
