//! A change being described: it reads as if its earlier parts had been made, and touches nothing yet.
//!
//! A change is a set of [`Rewrite`]s of existing files, followed by a list of [`Op`]s on names. `view` works out what
//! is at a path after those, `contents` reads and writes files, and `entries` adds, removes, copies and moves.

mod contents;
mod entries;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use contents::{MAX_FILE_BYTES, Replaced};

use crate::Files;
use crate::sys::Meta;
use toolrack_types::Cancel;

/// The parts of one change. Paths are real paths, as [`Place::path`](crate::Place::path) gives them.
pub struct Changes<'a> {
    pub(super) files: &'a Files,
    /// Copy and write in place, since renaming was refused: the paths are on different mounts.
    pub(super) without_renames: bool,
    pub(super) rewrites: BTreeMap<PathBuf, Rewrite>,
    pub(super) ops: Vec<Op>,
    pub(super) reverts: Option<Reverted>,
    /// It is a tool's own bookkeeping, which a plain `undo` in the workspace passes over.
    pub is_aside: bool,
    /// A file is usually read and then rewritten, which would otherwise read it again.
    last_read: Option<(PathBuf, Snapshot)>,
    /// The size of all the new contents, which are held in memory.
    held_bytes: usize,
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
}

impl Source {
    fn path_on_disk(&self) -> Option<&Path> {
        match self {
            Self::Bytes(_) => None,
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
            Self::MakeDir(path) | Self::Add { path, .. } | Self::Remove(path) => path,
            Self::Move { to, .. } => to,
        }
    }

    /// The path at which it leaves nothing.
    pub fn vacated(&self) -> Option<&Path> {
        match self {
            Self::Remove(path) | Self::Move { from: path, .. } => Some(path),
            Self::MakeDir(_) | Self::Add { .. } => None,
        }
    }
}

/// The finished change that a change takes back.
#[derive(Clone, Copy)]
pub(super) struct Reverted {
    pub number: u64,
    pub was_undo: bool,
}

impl<'a> Changes<'a> {
    pub(super) fn new(files: &'a Files, without_renames: bool) -> Self {
        Self {
            files,
            without_renames,
            rewrites: BTreeMap::new(),
            ops: Vec::new(),
            reverts: None,
            is_aside: false,
            last_read: None,
            held_bytes: 0,
        }
    }

    /// The call's stop signal, for long loops.
    pub fn cancel(&self) -> &'a Cancel {
        &self.files.cancel
    }

    /// Whether there is nothing to do and nothing to record.
    pub(super) fn is_empty(&self) -> bool {
        self.rewrites.is_empty() && self.ops.is_empty() && self.reverts.is_none()
    }

    pub(super) fn show(&self, path: &Path) -> String {
        self.files.scope.show(path)
    }
}
