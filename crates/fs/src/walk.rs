//! Finding the entries below a folder, as `rg --hidden -g '!.git'` does, less the denied ones.

use std::cmp::Ordering;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::{Access, Files, Kind, Place, Scope, sys};
use toolrack_types::{Result, lock};

/// How to walk.
#[derive(Debug, Clone, Copy, Default)]
pub struct Walk {
    /// Also take what ignore files exclude.
    pub no_ignore: bool,
    /// Go no deeper than this; 1 is the folder's own entries.
    pub max_depth: Option<usize>,
    /// Report folders, links and special files too.
    pub all_kinds: bool,
}

impl Walk {
    /// The rules of such a walk.
    pub fn builder(self, base: &Path, scope: &Scope) -> WalkBuilder {
        let mut builder = WalkBuilder::new(base);
        builder.standard_filters(!self.no_ignore).hidden(false).max_depth(self.max_depth);
        builder.current_dir(scope.roots().base());
        if !self.no_ignore {
            builder.add_custom_ignore_filename(".rgignore");
        }
        builder
    }
}

/// Up to four bytes at the end of a name, packed so that one comparison tests them.
#[derive(Debug, Clone, Copy)]
pub struct Ending {
    bytes: u32,
    /// Has all bits set in each byte that is in use.
    mask: u32,
}

impl Ending {
    /// The ending of `text`.
    pub fn of(text: &[u8]) -> Self {
        let start = text.len().saturating_sub(size_of::<u32>());
        let mut ending = Self { bytes: 0, mask: 0 };
        for &byte in &text[start..] {
            ending.bytes = (ending.bytes << 8) | u32::from(byte);
            ending.mask = (ending.mask << 8) | 0xff;
        }
        ending
    }
}

/// An entry that a walk found and that the call may read.
#[derive(Debug, Clone)]
pub struct Found {
    path: Arc<Path>,
    /// The path's last bytes. Most names fail a glob by these, and the path then need not be loaded from memory.
    tail: u32,
    /// What it is.
    pub kind: Kind,
}

/// Makes a [`Found`] with no check of the path. It is for the index, which leaves out what [`Files::walk`] does.
///
/// A `Found` can be opened, so this is no method of that type, which tools can name.
pub fn found_unchecked(path: &Path, kind: Kind) -> Found {
    let tail = Ending::of(path.as_os_str().as_encoded_bytes()).bytes;
    Found { path: path.into(), tail, kind }
}

impl Found {
    /// False only if the path does not end so.
    #[inline]
    pub fn may_end_in(&self, ending: Ending) -> bool {
        self.tail & ending.mask == ending.bytes
    }

    /// The real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size, if it is a regular file.
    pub fn size(&self) -> Option<u64> {
        sys::file_size(&self.path)
    }

    /// Opens it for reading.
    pub fn open(&self) -> io::Result<File> {
        sys::open_read(&self.path)
    }
}

/// By bytes, which is faster than by components.
fn by_path(a: &Found, b: &Found) -> Ordering {
    a.path.as_os_str().cmp(b.path.as_os_str())
}

#[derive(Default)]
struct Results {
    found: Vec<Found>,
    /// Counts the entries that were left out too.
    visited: usize,
}

/// One thread's part of a walk. It adds its results to the shared ones when it is dropped.
struct Visitor<'a> {
    files: &'a Files,
    base: &'a Path,
    all_kinds: bool,
    wanted: &'a (dyn Fn(&Path, Kind) -> bool + Sync),
    own: Results,
    shared: &'a Mutex<Results>,
}

impl Visitor<'_> {
    fn visit(&mut self, entry: Result<DirEntry, ignore::Error>) -> WalkState {
        if self.files.cancel.is_abandoned() {
            return WalkState::Quit;
        }
        let Ok(entry) = entry else { return WalkState::Continue };
        if entry.depth() == 0 {
            return WalkState::Continue;
        }
        self.own.visited += 1;

        let path = entry.path();
        let kind = entry.file_type().map_or(Kind::Other, Kind::from);
        let is_left_out = !(self.wanted)(below(self.base, path), kind)
            || self.files.scope.is_never_walked(path, kind == Kind::Directory)
            || self.files.hides(path);
        if is_left_out {
            return WalkState::Skip;
        }

        if kind == Kind::File || self.all_kinds {
            self.own.found.push(found_unchecked(path, kind));
        }
        WalkState::Continue
    }
}

impl Drop for Visitor<'_> {
    fn drop(&mut self) {
        // Each thread sorts its own part, so that the final sort only has to merge.
        self.own.found.sort_unstable_by(by_path);
        let mut shared = lock(self.shared);
        shared.found.append(&mut self.own.found);
        shared.visited += self.own.visited;
    }
}

impl Files {
    /// Fails unless the call can walk `base`. Gives whether that is a folder, rather than a file.
    pub fn enter(&self, base: &Place) -> Result<bool> {
        let path = base.path();
        self.admit(base, Access::Read)?;
        self.ensure_own_root(path)?;

        let kind = sys::kind(path).map_err(self.io_error(path))?;
        if kind == Some(Kind::Directory) {
            // A walk passes over folders that it cannot open, so it would not report this.
            sys::open_read(path).map_err(self.io_error(path))?;
            return Ok(true);
        }
        self.require_file(path, kind)?;
        Ok(false)
    }

    /// The entries below `base` that `wanted` accepts, sorted by path, or `base` itself if it is a file; and how many
    /// entries were met.
    ///
    /// `wanted` gets each path relative to `base`. Refusing a folder skips all below it.
    pub fn walk(
        &self,
        base: &Place,
        walk: Walk,
        wanted: &(dyn Fn(&Path, Kind) -> bool + Sync),
    ) -> Result<(Vec<Found>, usize)> {
        let is_folder = self.enter(base)?;
        if !is_folder {
            return Ok((vec![found_unchecked(base.path(), Kind::File)], 1));
        }

        let shared = Mutex::default();
        let new_visitor = || Visitor {
            files: self,
            base: base.path(),
            all_kinds: walk.all_kinds,
            wanted,
            own: Results::default(),
            shared: &shared,
        };
        let builder = walk.builder(base.path(), &self.scope);
        if walk.max_depth == Some(1) || is_small_tree(base.path()) {
            // Threads would take longer to start and stop than this takes to read.
            let mut visitor = new_visitor();
            let mut skipped: Option<PathBuf> = None;
            for entry in builder.build().flatten() {
                let path = entry.path().to_owned();
                let is_below_skipped = skipped.as_ref().is_some_and(|folder| path.starts_with(folder));
                if !is_below_skipped && visitor.visit(Ok(entry)) == WalkState::Skip {
                    skipped = Some(path);
                }
            }
        } else {
            builder.build_parallel().run(|| {
                let mut visitor = new_visitor();
                Box::new(move |entry| visitor.visit(entry))
            });
        }
        self.cancel.check()?;

        let mut results = std::mem::take(&mut *lock(&shared));
        results.found.sort_by(by_path);
        Ok((results.found, results.visited))
    }
}

/// Whether there are only a few entries below `base`, ignored or not.
fn is_small_tree(base: &Path) -> bool {
    const FEW: usize = 100;
    let mut count = 0;
    let mut folders = vec![base.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > FEW {
                return false;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }
    true
}

/// `Path::strip_prefix` for a path known to be below `base`, without looking at either's bytes.
#[cfg(unix)]
#[inline]
pub fn below<'a>(base: &Path, path: &'a Path) -> &'a Path {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let base_length = base.as_os_str().len();
    // A slash follows the base, unless that is `/` itself.
    let start = if base_length > 1 { base_length + 1 } else { 1 };
    let rest = path.as_os_str().as_bytes().get(start..).unwrap_or_default();
    Path::new(OsStr::from_bytes(rest))
}

/// `Path::strip_prefix` for a path known to be below `base`.
#[cfg(not(unix))]
pub fn below<'a>(base: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(base).unwrap_or(path)
}
