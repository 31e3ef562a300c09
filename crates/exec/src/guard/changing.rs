//! Judging each change that a command is about to make, and having it recorded for undo.

use std::io::{self, ErrorKind};
use std::path::Path;

use toolrack_fs::recording::Change;
use toolrack_fs::{Access, Denial, Protection, below, forget_env_files_in};
use toolrack_sandbox::{FileCall, Handled, Layer};

use super::reading::is_device;
use super::{FileGuard, is_nameless};
use crate::Obstacle;

/// What a system call does to one of its paths.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    /// The command writes the contents itself.
    Write,
    /// Another entry, or a link, takes the name.
    Replace,
    /// The entry gets another name, under which it could be read and written.
    Expose,
    Remove,
    MakeFolder,
    SetMode,
}

impl FileGuard {
    pub(super) fn judge_change(&self, call: FileCall) -> io::Result<Handled> {
        if self.change_git_settings(call)? {
            return Ok(Handled::ByFilter);
        }
        match call {
            FileCall::Write(path) if is_device(path) => self.judge_device(path)?,
            FileCall::SetMode(path, _) | FileCall::SetAttributes(path) if is_device(path) => self.judge_device(path)?,
            FileCall::SetAttributes(path) if is_nameless(path) || self.extent.layer_at(path) == Layer::Writable => {}
            FileCall::SetAttributes(path) => self.check(path, Touch::SetMode)?,
            FileCall::Write(path) => self.allow(path, Touch::Write, Change::Write(path))?,
            FileCall::MakeSpecial(path) => self.allow(path, Touch::Replace, Change::Adjust(path))?,
            FileCall::SetMode(path, _) => self.allow(path, Touch::SetMode, Change::Adjust(path))?,
            // A folder that the call needs has been made for it, and its rule needs it to stay.
            FileCall::MakeFolder(path) | FileCall::RemoveFolder(path) if self.extent.is_empty_opened_folder(path) => {
                return Ok(Handled::ByFilter);
            }
            // `mkdir -p` and `rm -f` make these calls without looking, and they change nothing.
            FileCall::MakeFolder(path) if exists(path) && self.extent.shows(path) => {
                return Err(ErrorKind::AlreadyExists.into());
            }
            FileCall::Remove(path) | FileCall::RemoveFolder(path) if is_missing(path) => {
                return Err(ErrorKind::NotFound.into());
            }
            FileCall::MakeFolder(path) => self.allow(path, Touch::MakeFolder, Change::MakeFolder(path))?,
            FileCall::Remove(path) | FileCall::RemoveFolder(path) => {
                self.allow(path, Touch::Remove, Change::Remove(path))?;
            }
            FileCall::Link(source, target) => {
                // A program that links from a read-only place copies instead, if it is told this.
                let is_read_only = !is_nameless(source) && self.extent.layer_at(source) == Layer::ReadOnly;
                if is_read_only && self.extent.scope.root_of(source).is_none() {
                    return Err(ErrorKind::CrossesDevices.into());
                }
                self.allow(source, Touch::Expose, Change::Adjust(source))?;
                self.allow(target, Touch::Replace, Change::Adjust(target))?;
            }
            FileCall::Rename(source, target) => {
                self.check_move(source, target)?;
                self.record(Change::Rename(source, target))?;
            }
            FileCall::Exchange(first, second) => {
                self.check_move(first, second)?;
                self.check_move(second, first)?;
                self.record(Change::Rename(first, second))?;
            }
        }
        Ok(Handled::ByKernel)
    }

    fn allow(&self, path: &Path, touch: Touch, change: Change) -> io::Result<()> {
        self.check(path, touch)?;
        self.record(change)
    }

    pub(super) fn record(&self, change: Change) -> io::Result<()> {
        match &self.recording {
            Some(recording) => recording.before(change),
            None => Ok(()),
        }
    }

    fn check(&self, path: &Path, touch: Touch) -> io::Result<()> {
        let is_folder = touch == Touch::MakeFolder || is_folder(path);
        self.check_entry(path, is_folder, touch)
    }

    fn check_entry(&self, path: &Path, is_folder: bool, touch: Touch) -> io::Result<()> {
        if is_nameless(path) {
            return Ok(());
        }
        let is_env_file = self.check_denial(path, is_folder, touch)?;
        let protection = self.extent.protection(path, is_folder);

        if self.extent.layer_at(path) != Layer::Writable {
            return Err(self.refuse_read_only(path, protection, touch));
        }
        match protection {
            Some(Protection::Git(kind)) => self.check_git_file(kind, path, touch)?,
            Some(_) => return Err(self.refuse(Obstacle::Protected(path.into()), ErrorKind::PermissionDenied)),
            None if touch == Touch::Replace && !is_folder => self.check_link_in_git_folder(path)?,
            None => {}
        }

        let changes_contents = match touch {
            Touch::MakeFolder | Touch::SetMode => false,
            Touch::Remove => !is_folder,
            Touch::Write | Touch::Replace | Touch::Expose => true,
        };
        let is_clients = changes_contents && self.clients.as_ref().is_some_and(|clients| !clients.allows_change(path));
        if is_clients && !self.is_change_of_copy(path, touch) {
            return Err(self.refuse(Obstacle::ClientFile(path.into()), ErrorKind::PermissionDenied));
        }
        if is_env_file && matches!(touch, Touch::Write | Touch::Replace) && !self.extent.has_secrets {
            self.env_files.start(&self.extent.scope, path);
        }
        Ok(())
    }

    /// Says whether `path` is an env file that holds no secret, or will be one.
    fn check_denial(&self, path: &Path, is_folder: bool, touch: Touch) -> io::Result<bool> {
        let extent = &self.extent;
        let obstacle = match extent.denial_of(path, is_folder, Access::Write) {
            None => return Ok(false),
            Some(Denial::EnvFile) if is_missing(path) || extent.scope.holds_no_secret(path) => return Ok(true),
            // Packages ship such files, and must still be removable.
            Some(_) if touch == Touch::Remove && extent.is_in_dependency_folder(path) => return Ok(false),
            Some(Denial::EnvFile) => Obstacle::EnvFileChange(path.into()),
            Some(Denial::Other) => Obstacle::Denied(path.into()),
        };
        Err(self.refuse(obstacle, ErrorKind::PermissionDenied))
    }

    fn refuse_read_only(&self, path: &Path, protection: Option<Protection>, touch: Touch) -> io::Error {
        let path = path.to_owned();
        let is_client_file = self.clients.as_ref().is_some_and(|clients| !clients.allows_change(&path));
        let obstacle = match protection {
            Some(Protection::Git(kind)) => Obstacle::GitFile(path, super::git::describe(kind).into()),
            Some(_) => Obstacle::Protected(path),
            None if is_client_file => Obstacle::ClientFile(path),
            None if touch == Touch::MakeFolder && !exists(&path) => Obstacle::NewFolder(path),
            None => Obstacle::ReadOnly(path),
        };
        self.refuse(obstacle, ErrorKind::ReadOnlyFilesystem)
    }

    fn check_move(&self, source: &Path, target: &Path) -> io::Result<()> {
        if is_missing(source) {
            return Err(ErrorKind::NotFound.into());
        }
        let is_folder = is_folder(source);
        self.check_entry(source, is_folder, Touch::Expose)?;
        self.check_entry(target, is_folder, Touch::Replace)?;
        if is_folder { self.check_contents_moving(source, target) } else { Ok(()) }
    }

    /// What a folder holds must not slip from under its rule, or arrive under one unchecked.
    fn check_contents_moving(&self, source: &Path, target: &Path) -> io::Result<()> {
        if let Some(fixed) = self.extent.first_rule_inside(source) {
            return self.check(fixed, Touch::Expose);
        }
        let refused = self.clients.as_ref().and_then(|clients| clients.refused_in_move(source, target));
        if let Some(path) = refused.or_else(|| self.has_unchecked_copy_in(source)) {
            return Err(self.refuse(Obstacle::ClientFile(path), ErrorKind::PermissionDenied));
        }
        self.env_files.settle_in(&self.extent.scope, source);
        forget_env_files_in(&self.extent.scope, target);
        // Package managers and builds move large folders about.
        let extent = &self.extent;
        let stays_outside = !extent.is_users(source) && !extent.is_users(target);
        let stays_among_packages = extent.is_in_dependency_folder(source) && extent.is_in_dependency_folder(target);
        if stays_outside || (stays_among_packages && !target.iter().any(|name| name == ".git")) {
            return Ok(());
        }

        let mut pending = vec![source.to_owned()];
        while let Some(folder) = pending.pop() {
            for entry in folder.read_dir()? {
                let entry = entry?;
                let is_folder = entry.file_type()?.is_dir();
                let from = entry.path();
                self.check_entry_moving(&from, &target.join(below(source, &from)), is_folder)?;
                if is_folder {
                    pending.push(from);
                }
            }
        }
        Ok(())
    }

    fn check_entry_moving(&self, from: &Path, to: &Path, is_folder: bool) -> io::Result<()> {
        let extent = &self.extent;
        let denial = |path| extent.denial_of(path, is_folder, Access::Write);
        match (denial(from), denial(to)) {
            (Some(_), None) => drop(self.check_denial(from, is_folder, Touch::Expose)?),
            (None, Some(Denial::EnvFile)) if !extent.has_secrets => {
                self.env_files.start_in_moved_folder(&extent.scope, to)
            }
            _ => {}
        }
        match (extent.protection(from, is_folder), extent.protection(to, is_folder)) {
            (Some(Protection::Settings), _) | (_, Some(Protection::Settings)) => {
                Err(self.refuse(Obstacle::Protected(from.into()), ErrorKind::PermissionDenied))
            }
            (None, Some(Protection::Git(kind))) if !is_folder => self.check_arriving_git_file(kind, from, to),
            (Some(_), Some(Protection::Git(kind))) if self.needs_check_when_moved(kind, from, to) => {
                self.check_arriving_git_file(kind, from, to)
            }
            (None, None) if from.is_symlink() => self.check_link_in_git_folder(to),
            _ => Ok(()),
        }
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_missing(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}
