//! Finding the entries below a folder, as `rg --hidden -g '!.git'` does, less the denied ones.

use std::fs::File;
use std::io;
use std::path::Path;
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

/// An entry that a walk found and that the call may read.
#[derive(Debug, Clone)]
pub struct Found {
    path: Arc<Path>,
    /// The path's last bytes. Most names fail a glob by these, and the path then need not be loaded from memory.
    tail: u32,
    /// What it is.
    pub kind: Kind,
}

/// Up to four bytes at the end of a name.
#[derive(Debug, Clone, Copy)]
pub struct Ending {
    bytes: u32,
    mask: u32,
}

impl Ending {
    /// That of `text`.
    pub fn of(text: &[u8]) -> Self {
        let add = |Self { bytes, mask }, &byte| Self { bytes: bytes << 8 | u32::from(byte), mask: mask << 8 | 0xff };
        text[text.len().saturating_sub(4)..].iter().fold(Self { bytes: 0, mask: 0 }, add)
    }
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

impl Found {
    /// For another kind of walk, which must leave out what [`Files::walk`] does.
    pub fn new(path: &Path, kind: Kind) -> Self {
        Self { path: path.into(), tail: Ending::of(path.as_os_str().as_encoded_bytes()).bytes, kind }
    }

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

/// One thread's finds and how many entries it met, handed over when the thread ends.
struct Batch<'a>(Vec<Found>, usize, &'a Mutex<(Vec<Found>, usize)>);

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        self.0.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let mut all = lock(self.2);
        all.0.append(&mut self.0);
        all.1 += self.1;
    }
}

impl Files {
    /// Fails unless the call can walk `base`. Gives whether that is a folder, rather than a file.
    pub fn enter(&self, base: &Place) -> Result<bool> {
        self.admit(base, Access::Read)?;
        self.ensure_own_root(base.path())?;
        match sys::meta(base.path()).map_err(self.io_error(base.path()))?.map(|meta| meta.kind) {
            Some(Kind::Directory) => sys::open_read(base.path()).map(|_| true).map_err(self.io_error(base.path())),
            kind => self.require_file(base.path(), kind).map(|()| false),
        }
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
        if !self.enter(base)? {
            return Ok((vec![Found::new(base.path(), Kind::File)], 1));
        }
        let visit = |batch: &mut Batch, entry: Result<DirEntry, ignore::Error>| {
            if self.cancel.is_abandoned() {
                return WalkState::Quit;
            }
            let Some(entry) = entry.ok().filter(|entry| entry.depth() > 0) else { return WalkState::Continue };
            let (path, kind) = (entry.path(), entry.file_type().map_or(Kind::Other, Kind::from));
            batch.1 += 1;
            if !wanted(below(base.path(), path), kind)
                || self.scope.is_never_walked(path, kind == Kind::Directory)
                || self.hides(path)
            {
                return WalkState::Skip;
            }
            batch.0.extend((kind == Kind::File || walk.all_kinds).then(|| Found::new(path, kind)));
            WalkState::Continue
        };
        let (builder, all) = (walk.builder(base.path(), &self.scope), Mutex::default());
        // Threads would take longer to start and stop than one folder takes to read.
        if walk.max_depth == Some(1) {
            let mut batch = Batch(Vec::new(), 0, &all);
            builder.build().for_each(|entry| _ = visit(&mut batch, entry));
        } else {
            builder.build_parallel().run(|| {
                let (mut batch, visit) = (Batch(Vec::new(), 0, &all), &visit);
                Box::new(move |entry| visit(&mut batch, entry))
            });
        }
        self.cancel.check()?;
        let (mut all, met) = std::mem::take(&mut *lock(&all));
        all.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok((all, met))
    }
}

/// `Path::strip_prefix` for a path known to be below `base`, without looking at either's bytes.
#[cfg(unix)]
#[inline]
pub fn below<'a>(base: &Path, path: &'a Path) -> &'a Path {
    use std::os::unix::ffi::OsStrExt;
    let start = if base.as_os_str().len() > 1 { base.as_os_str().len() + 1 } else { 1 };
    Path::new(std::ffi::OsStr::from_bytes(path.as_os_str().as_bytes().get(start..).unwrap_or_default()))
}

/// `Path::strip_prefix` for a path known to be below `base`.
#[cfg(not(unix))]
pub fn below<'a>(base: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(base).unwrap_or(path)
}
