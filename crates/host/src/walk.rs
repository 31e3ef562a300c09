//! Finding the entries below a folder, as `rg --hidden -g '!.git'` does, less the denied ones.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ignore::{WalkBuilder, WalkState};

use crate::{Access, Files, Kind, Place, Result, lock, sys};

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
#[derive(Debug)]
pub struct Found {
    path: PathBuf,
    /// What it is.
    pub kind: Kind,
}

impl Found {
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

/// One thread's finds, handed over when the thread ends.
struct Batch<'a>(Vec<Found>, &'a Mutex<Vec<Found>>);

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        self.0.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        lock(self.1).append(&mut self.0);
    }
}

impl Files {
    /// The entries below `base` that `wanted` accepts, sorted by path; or `base` itself if it is a file.
    ///
    /// `wanted` gets each path relative to `base`. Refusing a folder skips all below it.
    pub fn walk(&self, base: &Place, walk: Walk, wanted: &(dyn Fn(&Path, Kind) -> bool + Sync)) -> Result<Vec<Found>> {
        self.admit(base, Access::Read)?;
        self.ensure_own_root(base.path())?;
        let kind = sys::meta(base.path()).map_err(self.io_error(base.path()))?.map(|meta| meta.kind);
        if kind != Some(Kind::Directory) {
            self.require_file(base.path(), kind)?;
            return Ok(vec![Found { path: base.path().to_owned(), kind: Kind::File }]);
        }
        sys::open_read(base.path()).map_err(self.io_error(base.path()))?;

        let mut builder = WalkBuilder::new(base.path());
        builder.standard_filters(!walk.no_ignore).hidden(false).max_depth(walk.max_depth);
        builder.current_dir(self.scope.roots().base());
        if !walk.no_ignore {
            builder.add_custom_ignore_filename(".rgignore");
        }
        let all = Mutex::new(Vec::new());
        builder.build_parallel().run(|| {
            let mut batch = Batch(Vec::new(), &all);
            Box::new(move |entry| {
                if self.cancel.is_abandoned() {
                    return WalkState::Quit;
                }
                let Some(entry) = entry.ok().filter(|entry| entry.depth() > 0) else { return WalkState::Continue };
                let kind = entry.file_type().map_or(Kind::Other, Kind::from);
                let path = entry.path();
                if !wanted(below(base.path(), path), kind)
                    || entry.file_name() == ".git"
                    || self.scope.is_denied_entry(path, kind == Kind::Directory)
                    || self.hides(path)
                {
                    return WalkState::Skip;
                }
                if kind == Kind::File || walk.all_kinds {
                    let batch = &mut batch;
                    batch.0.push(Found { path: entry.into_path(), kind });
                }
                WalkState::Continue
            })
        });
        self.cancel.check()?;
        let mut all = std::mem::take(&mut *lock(&all));
        all.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(all)
    }
}

/// `Path::strip_prefix` for a path known to be below `base`, without parsing either.
fn below<'a>(base: &Path, path: &'a Path) -> &'a Path {
    use std::os::unix::ffi::OsStrExt;
    let rest = path.as_os_str().as_bytes().get(base.as_os_str().len()..).unwrap_or_default();
    Path::new(std::ffi::OsStr::from_bytes(rest.strip_prefix(b"/").unwrap_or(rest)))
}
