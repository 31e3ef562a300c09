//! What would be at a path if the change so far had been made. An empty view is the disk itself.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Op, Rewrite, Source};
use crate::paths::joined;
use crate::sys::{self, Kind, Timestamp};

/// A set of rewrites, and the operations that follow them.
#[derive(Default)]
pub(in crate::journal) struct View {
    pub rewrites: BTreeMap<PathBuf, Rewrite>,
    /// For a file in `rewrites`, a hard link to it that the change has met too.
    pub other_names: HashMap<PathBuf, PathBuf>,
    ops: Vec<Op>,
    /// The indexes of the operations that name each path, in order. With it, a look-up need not read them all.
    ops_by_path: HashMap<PathBuf, Vec<usize>>,
    /// The names that operations have put in each folder.
    added_names: HashMap<PathBuf, BTreeSet<OsString>>,
}

/// Where the present contents of a path come from.
pub(in crate::journal) enum Origin<'a> {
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

/// The way of a path back through the operations.
struct Trace<'a> {
    origin: Origin<'a>,
    /// Each path that the entry has had.
    names: Vec<PathBuf>,
    /// The last mode that an operation has given it.
    mode: Option<u32>,
}

/// What is at a path.
pub(in crate::journal) struct Entry {
    pub kind: Kind,
    pub size: u64,
    /// `None` if it is new and takes the default.
    pub mode: Option<u32>,
    /// `None` if it is yet to be written.
    pub modified: Option<Timestamp>,
}

impl Entry {
    fn unwritten(kind: Kind, size: u64, mode: Option<u32>) -> Self {
        Self { kind, size, mode, modified: None }
    }
}

impl Origin<'_> {
    fn backing(&self) -> Option<&Path> {
        match self {
            Self::Disk(disk) | Self::Copied(disk) => Some(disk),
            Self::Added { source, .. } => source.path_on_disk(),
            Self::Gone | Self::NewFolder => None,
        }
    }
}

impl View {
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub fn push(&mut self, op: Op) {
        let target = op.target();
        self.ops_by_path.entry(target.to_owned()).or_default().push(self.ops.len());
        if let Op::Move { from, .. } = &op {
            self.ops_by_path.entry(from.clone()).or_default().push(self.ops.len());
        }
        if let (Some(folder), Some(name)) = (target.parent(), target.file_name()) {
            self.added_names.entry(folder.to_owned()).or_default().insert(name.to_owned());
        }
        self.ops.push(op);
    }

    /// Gives the `Add` with this index another source.
    pub fn replace_source(&mut self, index: usize, new: Source) {
        if let Some(Op::Add { source, .. }) = self.ops.get_mut(index) {
            *source = new;
        }
    }

    pub fn origin(&self, path: &Path) -> Origin<'_> {
        self.trace(path).origin
    }

    /// Follows `path` back through the operations, the latest first.
    fn trace(&self, path: &Path) -> Trace<'_> {
        let mut trace = Trace { origin: Origin::Gone, names: vec![path.to_owned()], mode: None };
        let mut path = path.to_owned();
        let mut end = self.ops.len();

        while let Some(index) = self.last_op_at_or_above(&path, end) {
            end = index;
            let op = &self.ops[index];
            if op.vacated().is_some_and(|vacated| path.starts_with(vacated)) {
                return trace;
            }
            let Ok(rest) = path.strip_prefix(op.target()) else { continue };
            let is_target = rest.as_os_str().is_empty();

            trace.origin = match op {
                Op::MakeDir(_) if is_target => Origin::NewFolder,
                Op::MakeDir(_) | Op::Remove(_) => Origin::Gone,
                Op::Add { source, .. } if is_target => Origin::Added { index, source },
                Op::Add { source, .. } => match source.path_on_disk() {
                    Some(from) => Origin::Copied(from.join(rest)),
                    None => Origin::Gone,
                },
                Op::Move { from, .. } => {
                    path = joined(from, rest);
                    trace.names.push(path.clone());
                    continue;
                }
                Op::SetMode { after, .. } => {
                    if is_target && trace.mode.is_none() {
                        trace.mode = Some(*after);
                    }
                    continue;
                }
            };
            return trace;
        }
        trace.origin = Origin::Disk(path);
        trace
    }

    /// Among the first `end` operations, the last that names `path` or a folder above it.
    fn last_op_at_or_above(&self, path: &Path, end: usize) -> Option<usize> {
        let mut last = None;
        for above in path.ancestors() {
            if let Some(indexes) = self.ops_by_path.get(above) {
                let earlier = &indexes[..indexes.partition_point(|&index| index < end)];
                last = last.max(earlier.last().copied());
            }
        }
        last
    }

    /// The entry on disk that backs `path`, if one does.
    pub fn backing(&self, path: &Path) -> Option<PathBuf> {
        self.origin(path).backing().map(Path::to_owned)
    }

    /// Like `backing`, unless this change rewrites that entry.
    pub fn unaltered_backing(&self, path: &Path) -> Option<PathBuf> {
        self.backing(path).filter(|disk| !self.rewrites.contains_key(disk))
    }

    /// `None` if nothing is at `path`.
    pub fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        let trace = self.trace(path);
        let mut entry = match &trace.origin {
            Origin::NewFolder => Entry::unwritten(Kind::Directory, 0, None),
            Origin::Added { source: Source::Link(_), .. } => Entry::unwritten(Kind::Symlink, 0, None),
            Origin::Added { source: Source::Bytes(contents), .. } => {
                Entry::unwritten(Kind::File, contents.bytes.len() as u64, contents.mode)
            }
            Origin::Added { source: Source::Kept(kept), .. } => {
                Entry { kind: Kind::File, size: kept.contents.size(), mode: Some(kept.mode), modified: kept.modified }
            }
            origin => {
                let Some(disk) = origin.backing() else { return Ok(None) };
                if let Some(rewrite) = self.rewrites.get(disk) {
                    Entry::unwritten(Kind::File, rewrite.after.len() as u64, Some(rewrite.mode))
                } else {
                    let Some(meta) = sys::meta(disk)? else { return Ok(None) };
                    Entry { kind: meta.kind, size: meta.size, mode: Some(meta.mode), modified: Some(meta.modified) }
                }
            }
        };
        entry.mode = trace.mode.or(entry.mode);
        Ok(Some(entry))
    }

    /// The names that the folder at `path` may hold, sorted. Some may be gone.
    pub fn possible_names(&self, path: &Path) -> io::Result<BTreeSet<OsString>> {
        let trace = self.trace(path);
        let mut names = BTreeSet::new();
        if let Some(disk) = trace.origin.backing() {
            names.extend(sys::children(disk)?.into_iter().map(|(name, _)| name));
        }
        for added in trace.names.iter().filter_map(|folder| self.added_names.get(folder)) {
            names.extend(added.iter().cloned());
        }
        Ok(names)
    }

    /// The contents of the regular file at `path`.
    pub fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        match self.origin(path) {
            Origin::Added { source: Source::Bytes(contents), .. } => Ok(Box::new(contents.bytes.as_slice())),
            Origin::Added { source: Source::Kept(kept), .. } => kept.contents.open(),
            origin => {
                let disk = origin.backing().ok_or(io::ErrorKind::NotFound)?;
                match self.rewrites.get(disk) {
                    Some(rewrite) => Ok(Box::new(rewrite.after.as_slice())),
                    None => Ok(Box::new(sys::open_read(disk)?)),
                }
            }
        }
    }

    /// Where the link at `path` points.
    pub fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        match self.origin(path) {
            Origin::Added { source: Source::Link(target), .. } => Ok(target.clone()),
            origin => sys::read_link(origin.backing().ok_or(io::ErrorKind::NotFound)?),
        }
    }
}
