//! What would be at a path if the change so far had been made.

use std::path::{Path, PathBuf};

use super::{Changes, Op, Source};
use crate::paths::joined;
use crate::sys::{self, Kind};
use toolrack_types::Result;

/// Where the present contents of a path come from.
pub(super) enum Origin<'a> {
    Gone,
    NewFolder,
    /// The entry that is at this path on disk now, if there is one.
    Disk(PathBuf),
    /// The `Add` with this index among the operations.
    Added {
        index: usize,
        source: &'a Source,
    },
    /// Part of a folder that is added, which is at this path on disk now.
    Copied(PathBuf),
}

impl Changes<'_> {
    /// Follows `path` back through the operations, the latest first.
    pub(super) fn origin(&self, path: &Path) -> Origin<'_> {
        let mut path = path.to_owned();
        for (index, op) in self.ops.iter().enumerate().rev() {
            if op.vacated().is_some_and(|vacated| path.starts_with(vacated)) {
                return Origin::Gone;
            }
            match op {
                Op::MakeDir(made) if *made == path => return Origin::NewFolder,
                Op::Add { path: added, source } if *added == path => return Origin::Added { index, source },
                Op::Add { path: added, source } => {
                    if let Some(from) = source.path_on_disk()
                        && let Ok(rest) = path.strip_prefix(added)
                    {
                        return Origin::Copied(from.join(rest));
                    }
                }
                Op::Move { from, to, .. } => {
                    if let Ok(rest) = path.strip_prefix(to) {
                        path = joined(from, rest);
                    }
                }
                Op::MakeDir(_) | Op::Remove(_) => {}
            }
        }
        Origin::Disk(path)
    }

    /// The entry on disk that backs `path`, if one does.
    pub(in crate::journal) fn backing(&self, path: &Path) -> Option<PathBuf> {
        match self.origin(path) {
            Origin::Disk(disk) | Origin::Copied(disk) => Some(disk),
            Origin::Added { source, .. } => source.path_on_disk().map(Path::to_owned),
            Origin::Gone | Origin::NewFolder => None,
        }
    }

    /// Like `backing`, unless this change rewrites that entry.
    pub(super) fn unaltered_backing(&self, path: &Path) -> Option<PathBuf> {
        self.backing(path).filter(|disk| !self.rewrites.contains_key(disk))
    }

    /// What is at `path`, or `None` if nothing is.
    pub fn kind(&self, path: &Path) -> Result<Option<Kind>> {
        if let Some(disk) = self.backing(path) {
            return sys::kind(&disk).map_err(self.files.io_error(path));
        }
        match self.origin(path) {
            Origin::Added { .. } => Ok(Some(Kind::File)),
            Origin::NewFolder => Ok(Some(Kind::Directory)),
            _ => Ok(None),
        }
    }

    /// Whether `path` is a folder with anything in it.
    pub fn holds_anything(&self, path: &Path) -> Result<bool> {
        if self.kind(path)? != Some(Kind::Directory) {
            return Ok(false);
        }
        let Some(disk) = self.backing(path) else { return Ok(false) };

        for (name, _) in sys::children(&disk).map_err(self.files.io_error(path))? {
            if self.kind(&path.join(name))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
