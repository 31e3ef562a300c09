//! A change being described: it reads as if its earlier parts had been made, and touches nothing yet.
//!
//! A change is a set of [`Rewrite`]s of existing files, followed by a list of [`Op`]s on names. `view` works out what
//! is at a path after those, `contents` reads and writes files, and `entries` adds, removes, copies and moves.

mod contents;
mod entries;
mod fingerprint;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use contents::{MAX_FILE_BYTES, Replaced};

pub(crate) use fingerprint::fingerprint;
pub(super) use view::{Entry, Origin, View};

use super::backups::Backup;
use super::record::{Maker, Undone};
use crate::sys::{Meta, Owner, Timestamp};
use crate::{Access, Files, Kind, git};
use toolrack_types::{Cancel, Result};

/// What it takes to fill or empty a folder.
pub(super) const OWNER_ALL: u32 = 0o700;

/// The parts of one change. Paths are real paths, as [`Place::path`](crate::Place::path) gives them.
pub struct Changes<'a> {
    pub(super) files: &'a Files,
    /// Copy and write in place, since renaming was refused: the paths are on different mounts.
    pub(super) without_renames: bool,
    pub(super) view: View,
    pub(super) undoing: Option<Undoing>,
    /// A file is usually read and then rewritten, which would otherwise read it again.
    last_read: Option<(PathBuf, Snapshot)>,
    /// The size of all the new contents, which are held in memory.
    pub(super) held_bytes: usize,
}

/// A file on disk, as it was when it was read.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub meta: Meta,
    pub bytes: Arc<Vec<u8>>,
}

/// New contents or a new mode for an existing file. All rewrites are made first, so they use the paths of before.
pub(super) struct Rewrite {
    pub before: Snapshot,
    pub after: Arc<Vec<u8>>,
    pub after_sha256: String,
    pub mode: u32,
}

/// What a file is to hold.
#[derive(Clone)]
pub(super) struct Contents {
    pub bytes: Arc<Vec<u8>>,
    /// Without one, a new file takes the default and an existing file keeps its own.
    pub mode: Option<u32>,
}

/// Where an added entry comes from.
pub(super) enum Source {
    Bytes(Contents),
    /// A copy. With `keep_identity` it is half of a move between file systems, and keeps the owner and times.
    Copy {
        from: PathBuf,
        keep_identity: bool,
    },
    /// What an earlier change removed and the journal kept.
    Backup(PathBuf),
    /// A file that is made anew from contents in the journal.
    Kept(KeptFile),
    /// A symbolic link to this path.
    Link(PathBuf),
}

#[derive(Clone)]
pub(super) struct KeptFile {
    pub contents: Backup,
    pub mode: u32,
    pub owner: Option<Owner>,
    pub modified: Option<Timestamp>,
}

impl Source {
    fn path_on_disk(&self) -> Option<&Path> {
        match self {
            Self::Bytes(_) | Self::Kept(_) | Self::Link(_) => None,
            Self::Copy { from, .. } | Self::Backup(from) => Some(from),
        }
    }
}

/// A change to which names exist.
pub(super) enum Op {
    MakeDir(PathBuf),
    Add {
        path: PathBuf,
        source: Source,
    },
    Remove(PathBuf),
    SetMode {
        path: PathBuf,
        before: u32,
        after: u32,
    },
    /// `unaltered` is where the moved entry is on disk now, unless this change gives it other contents.
    Move {
        from: PathBuf,
        to: PathBuf,
        unaltered: Option<PathBuf>,
    },
}

impl Op {
    /// The path that it makes or removes.
    pub fn target(&self) -> &Path {
        match self {
            Self::MakeDir(path) | Self::Add { path, .. } | Self::Remove(path) | Self::SetMode { path, .. } => path,
            Self::Move { to, .. } => to,
        }
    }

    /// The path at which it leaves nothing.
    pub fn vacated(&self) -> Option<&Path> {
        match self {
            Self::Remove(path) | Self::Move { from: path, .. } => Some(path),
            Self::MakeDir(_) | Self::Add { .. } | Self::SetMode { .. } => None,
        }
    }

    /// The path below which nothing can be staged, since it goes away or may not be writable all along.
    pub fn unsettles(&self) -> Option<&Path> {
        match self {
            Self::SetMode { path, .. } => Some(path),
            _ => self.vacated(),
        }
    }
}

/// What a change takes back.
pub(super) struct Undoing {
    pub changes: Vec<Undone>,
    /// It takes back an undo.
    pub is_redo: bool,
    pub maker: Maker,
    /// The change that is being reverted now may have its denied and protected paths put back.
    pub restores_barred_paths: bool,
}

impl<'a> Changes<'a> {
    pub(super) fn new(files: &'a Files, without_renames: bool) -> Self {
        Self { files, without_renames, view: View::default(), undoing: None, last_read: None, held_bytes: 0 }
    }

    /// The call's stop signal, for long loops.
    pub fn cancel(&self) -> &'a Cancel {
        &self.files.cancel
    }

    /// Whether there is nothing to do and nothing to record.
    pub(super) fn is_empty(&self) -> bool {
        self.view.rewrites.is_empty() && self.view.ops().is_empty() && self.undoing.is_none()
    }

    /// What is at `path`, or `None` if nothing is.
    pub fn kind(&self, path: &Path) -> Result<Option<Kind>> {
        Ok(self.entry(path)?.map(|entry| entry.kind))
    }

    pub(super) fn entry(&self, path: &Path) -> Result<Option<Entry>> {
        self.view.entry(path).map_err(self.files.io_error(path))
    }

    /// Whether `path` is a folder with anything in it.
    pub fn holds_anything(&self, path: &Path) -> Result<bool> {
        Ok(self.kind(path)? == Some(Kind::Directory) && !self.children(path)?.is_empty())
    }

    /// Whether `path` is a folder that holds nothing but empty folders.
    pub fn holds_only_folders(&self, path: &Path) -> Result<bool> {
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            if self.kind(&path)? != Some(Kind::Directory) {
                return Ok(false);
            }
            pending.append(&mut self.children(&path)?);
        }
        Ok(true)
    }

    /// What the folder at `path` holds.
    pub(super) fn children(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let mut children = Vec::new();
        for name in self.view.possible_names(path).map_err(self.files.io_error(path))? {
            let child = path.join(name);
            if self.kind(&child)?.is_some() {
                children.push(child);
            }
        }
        Ok(children)
    }

    /// Fails unless the call may use `path` so.
    pub(super) fn admit(&self, path: &Path, is_folder: bool, access: Access) -> Result<()> {
        let restores_barred_paths = self.undoing.as_ref().is_some_and(|undoing| undoing.restores_barred_paths);
        let scope = &self.files.scope;
        // The objects of a repository that is taken away have no steps, and so no plan names them.
        let is_in_git = || git::part_of(path, scope.roots()).is_some() && scope.root_of(path).is_some();
        if restores_barred_paths && (is_in_git() || scope.is_barred_by_pattern(path)) {
            return Ok(());
        }
        self.files.admit_path(path, is_folder, access)
    }

    pub(super) fn show(&self, path: &Path) -> String {
        self.files.scope.show(path)
    }
}
