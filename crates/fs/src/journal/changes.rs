//! A change being described: it reads as if its earlier parts had been made, and touches nothing yet.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tree;
use crate::paths::joined;
use crate::sys::{self, Kind, Meta};
use crate::{Access, Files};
use toolrack_types::{Cancel, Result, bail, sha256};

/// The largest file whose contents can be changed.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_CHANGE_BYTES: usize = 512 << 20;

/// New contents or a new mode for an existing file. All rewrites are made first, so they use the paths of before.
pub(super) struct Rewrite {
    pub seen: Meta,
    pub before: Arc<Vec<u8>>,
    pub after: Arc<Vec<u8>>,
    pub after_sha256: String,
    pub mode: u32,
}

pub(super) enum Source {
    Bytes(Arc<Vec<u8>>, Option<u32>),
    /// A copy; of a move between file systems if `keep_identity`.
    Copy {
        from: PathBuf,
        keep_identity: bool,
    },
    /// What an earlier change removed and the journal kept.
    Kept(PathBuf),
}

pub(super) enum Op {
    MakeDir(PathBuf),
    Add(PathBuf, Source),
    Remove(PathBuf),
    Move { from: PathBuf, to: PathBuf, unaltered: Option<PathBuf> },
}

/// Where the present contents of a path come from.
pub(super) enum Origin {
    Gone,
    NewFolder,
    /// The entry that is at this path now.
    Disk(PathBuf),
    /// The `Add` with this index.
    Added(usize),
    /// Part of a folder that is added from this path.
    Copied(PathBuf),
}

/// An existing file to which a change gives other contents.
pub struct Replaced {
    /// Its path as results give it.
    pub shown: String,
    /// Its contents now.
    pub before: Arc<Vec<u8>>,
    /// Its contents after the change.
    pub after: Arc<Vec<u8>>,
}

/// The parts of one change. Paths are real paths, as [`Place::path`](crate::Place::path) gives them.
pub struct Changes<'a> {
    pub(super) files: &'a Files,
    /// Copy and write in place, since renaming was refused: the paths are on different mounts.
    pub(super) without_renames: bool,
    pub(super) rewrites: BTreeMap<PathBuf, Rewrite>,
    pub(super) ops: Vec<Op>,
    pub(super) reverts: Option<(u64, bool)>,
    /// It is a tool's own bookkeeping, which a plain `undo` in the workspace passes over.
    pub is_aside: bool,
    last_read: Option<(PathBuf, Meta, Arc<Vec<u8>>)>,
    held_bytes: usize,
}

impl<'a> Changes<'a> {
    pub(super) fn new(files: &'a Files, without_renames: bool) -> Self {
        let (rewrites, ops) = Default::default();
        Self { files, without_renames, rewrites, ops, reverts: None, is_aside: false, last_read: None, held_bytes: 0 }
    }

    /// The call's stop signal, for long loops.
    pub fn cancel(&self) -> &'a Cancel {
        &self.files.cancel
    }

    pub(super) fn show(&self, path: &Path) -> String {
        self.files.scope.show(path)
    }

    pub(super) fn origin(&self, path: &Path) -> Origin {
        let mut path = path.to_owned();
        for (index, op) in self.ops.iter().enumerate().rev() {
            match op {
                Op::MakeDir(made) if *made == path => return Origin::NewFolder,
                Op::Add(added, _) if *added == path => return Origin::Added(index),
                Op::Add(added, Source::Copy { from, .. } | Source::Kept(from)) => {
                    if let Ok(rest) = path.strip_prefix(added) {
                        return Origin::Copied(from.join(rest));
                    }
                }
                Op::Remove(gone) | Op::Move { from: gone, .. } if path.starts_with(gone) => return Origin::Gone,
                Op::Move { from, to, .. } => {
                    path = path.strip_prefix(to).map_or(path.clone(), |rest| joined(from, rest))
                }
                _ => {}
            }
        }
        Origin::Disk(path)
    }

    /// The entry on disk that backs `path`, if one does.
    pub(super) fn backing(&self, path: &Path) -> Option<PathBuf> {
        match self.origin(path) {
            Origin::Disk(disk) | Origin::Copied(disk) => Some(disk),
            Origin::Added(index) => match &self.ops[index] {
                Op::Add(_, Source::Copy { from, .. } | Source::Kept(from)) => Some(from.clone()),
                _ => None,
            },
            Origin::Gone | Origin::NewFolder => None,
        }
    }

    /// What is at `path`, or `None` if nothing is.
    pub fn kind(&self, path: &Path) -> Result<Option<Kind>> {
        Ok(match (self.backing(path), self.origin(path)) {
            (Some(disk), _) => sys::meta(&disk).map_err(self.files.io_error(path))?.map(|meta| meta.kind),
            (None, Origin::Added(_)) => Some(Kind::File),
            (None, Origin::NewFolder) => Some(Kind::Directory),
            (None, _) => None,
        })
    }

    /// Whether `path` is a folder with anything in it.
    pub fn holds_anything(&self, path: &Path) -> Result<bool> {
        let (Some(disk), Some(Kind::Directory)) = (self.backing(path), self.kind(path)?) else { return Ok(false) };
        for (name, _) in sys::children(&disk).map_err(self.files.io_error(path))? {
            if self.kind(&path.join(name))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The bytes of a regular file of up to 64 MiB.
    pub fn read(&mut self, path: &Path) -> Result<Arc<Vec<u8>>> {
        self.load(path).map(|(bytes, _)| bytes)
    }

    /// The permission bits of a regular file, unless it is new and takes the default.
    pub fn mode(&mut self, path: &Path) -> Result<Option<u32>> {
        self.load(path).map(|(_, mode)| mode)
    }

    fn load(&mut self, path: &Path) -> Result<(Arc<Vec<u8>>, Option<u32>)> {
        self.files.admit_path(path, false, Access::Read)?;
        self.files.require_file(path, self.kind(path)?)?;
        if let Origin::Added(index) = self.origin(path)
            && let Op::Add(_, Source::Bytes(bytes, mode)) = &self.ops[index]
        {
            return Ok((bytes.clone(), *mode));
        }
        let disk = self.backing(path).ok_or_else(|| self.files.not_found(path))?;
        if let Some(rewrite) = self.rewrites.get(&disk) {
            return Ok((rewrite.after.clone(), Some(rewrite.mode)));
        }
        self.read_disk(&disk).map(|(meta, bytes)| (bytes, Some(meta.mode)))
    }

    fn read_disk(&mut self, disk: &Path) -> Result<(Meta, Arc<Vec<u8>>)> {
        if let Some((_, meta, bytes)) = self.last_read.as_ref().filter(|(last, ..)| last == disk) {
            return Ok((*meta, bytes.clone()));
        }
        self.files.cancel.check()?;
        let failed = self.files.io_error(disk);
        let file = sys::open_read(disk).map_err(&failed)?;
        let meta = sys::meta_of(&file).map_err(&failed)?;
        self.files.require_file(disk, Some(meta.kind))?;
        self.require_size(disk, meta.size)?;
        let mut bytes = Vec::with_capacity(meta.size as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(&failed)?;
        let bytes = Arc::new(bytes);
        self.last_read = Some((disk.to_owned(), meta, bytes.clone()));
        Ok((meta, bytes))
    }

    fn require_size(&self, path: &Path, size: u64) -> Result<()> {
        if size > MAX_FILE_BYTES {
            bail!(TooLarge, "{} takes {size} bytes; files up to 64 MiB can be changed", self.show(path));
        }
        Ok(())
    }

    /// The `wanted` files that the change so far rewrites, or puts another file in the place of.
    pub fn replaced_files(&mut self, wanted: impl Fn(&Path) -> bool) -> Vec<Replaced> {
        let mut replaced = Vec::new();
        for (path, rewrite) in self.rewrites.iter().filter(|(path, _)| wanted(path)) {
            replaced.push(Replaced {
                shown: self.show(path),
                before: rewrite.before.clone(),
                after: rewrite.after.clone(),
            });
        }
        let mut added = Vec::new();
        for op in &self.ops {
            if let Op::Add(path, _) | Op::Move { to: path, .. } = op
                && wanted(path)
            {
                added.push(path.clone());
            }
        }
        for path in added {
            if let Ok((_, before)) = self.read_disk(&path)
                && let Ok(after) = self.read(&path)
            {
                replaced.push(Replaced { shown: self.show(&path), before, after });
            }
        }
        replaced
    }

    /// Whether `path` is another name, by a hard link, of a file that this change already rewrites.
    pub fn is_twin_of_rewritten(&self, path: &Path) -> bool {
        let twin_of =
            |meta: Meta| self.rewrites.iter().any(|(other, done)| done.seen.inode == meta.inode && other != path);
        sys::meta(path).ok().flatten().is_some_and(|meta| meta.links > 1 && twin_of(meta))
    }

    /// Gives the file new contents, creating it and its folders if need be. Gives their SHA-256.
    pub fn write(&mut self, path: &Path, bytes: Vec<u8>) -> Result<String> {
        let mode = if self.kind(path)?.is_some() { self.mode(path)? } else { None };
        self.write_with_mode(path, Arc::new(bytes), mode)
    }

    /// Like [`write`](Self::write), and sets the permission bits if given.
    pub fn write_with_mode(&mut self, path: &Path, bytes: Arc<Vec<u8>>, mode: Option<u32>) -> Result<String> {
        let hash = sha256(&bytes);
        self.put(path, bytes, hash.clone(), mode).map(|()| hash)
    }

    fn put(&mut self, path: &Path, bytes: Arc<Vec<u8>>, hash: String, mode: Option<u32>) -> Result<()> {
        self.files.admit_path(path, false, Access::Write)?;
        self.require_size(path, bytes.len() as u64)?;
        self.held_bytes += bytes.len();
        if self.held_bytes > MAX_CHANGE_BYTES {
            bail!(TooLarge, "one call can rewrite up to 512 MiB; split the change");
        }
        let Some(kind) = self.kind(path)? else { return self.add(path, Source::Bytes(bytes, mode)) };
        self.files.require_file(path, Some(kind))?;
        match self.origin(path) {
            Origin::Disk(disk) => self.rewrite(disk, bytes, hash, mode),
            Origin::Added(index) => {
                if let Op::Add(_, source) = &mut self.ops[index] {
                    *source = Source::Bytes(bytes, mode);
                }
                Ok(())
            }
            _ => bail!(Unsupported, "{} cannot be changed in the call that adds its folder", self.show(path)),
        }
    }

    fn rewrite(&mut self, disk: PathBuf, after: Arc<Vec<u8>>, after_sha256: String, mode: Option<u32>) -> Result<()> {
        let (seen, before) = match self.rewrites.remove(&disk) {
            Some(earlier) => (earlier.seen, earlier.before),
            None => self.read_disk(&disk)?,
        };
        let mode = mode.unwrap_or(seen.mode);
        if before == after && mode == seen.mode {
            return Ok(());
        }
        if self.is_twin_of_rewritten(&disk) {
            bail!(Conflict, "{} is a hard link to another file of this change; change only one", self.show(&disk));
        }
        if !sys::may_write(&disk) {
            bail!(Denied, "{} is read-only; its owner must make it writable first", self.show(&disk));
        }
        self.rewrites.insert(disk, Rewrite { seen, before, after, after_sha256, mode });
        Ok(())
    }

    pub(super) fn add(&mut self, path: &Path, source: Source) -> Result<()> {
        self.make_room(path)?;
        self.ops.push(Op::Add(path.to_owned(), source));
        Ok(())
    }

    fn make_room(&mut self, path: &Path) -> Result<()> {
        if self.kind(path)?.is_some() {
            bail!(Conflict, "{} already exists", self.show(path));
        }
        path.parent().map_or(Ok(()), |parent| self.make_folders(parent))
    }

    fn make_folders(&mut self, path: &Path) -> Result<()> {
        self.files.ensure_own_root(path)?;
        let mut missing = Vec::new();
        for folder in path.ancestors() {
            match self.kind(folder)? {
                None => missing.push(Op::MakeDir(folder.to_owned())),
                Some(Kind::Directory) => break,
                Some(_) => bail!(Conflict, "{} is a file, so it cannot be a folder", self.show(folder)),
            }
        }
        self.ops.extend(missing.into_iter().rev());
        Ok(())
    }

    /// Creates a folder and its parents, unless it exists.
    pub fn make_dir(&mut self, path: &Path) -> Result<()> {
        self.files.admit_path(path, true, Access::Write)?;
        self.make_folders(path)
    }

    /// Checks all that `path` holds, under each of the names in `uses`.
    fn admit_tree(&self, path: &Path, uses: &[(&Path, Access)]) -> Result<()> {
        let kind = self.kind(path)?.ok_or_else(|| self.files.not_found(path))?;
        let admit = |rest: &Path, kind| {
            uses.iter().try_for_each(|(base, access)| {
                self.files.admit_path(&joined(base, rest), kind == Kind::Directory, *access)
            })
        };
        admit(Path::new(""), kind)?;
        let Some(disk) = self.backing(path).filter(|_| kind == Kind::Directory) else { return Ok(()) };
        let entries = tree::entries(&disk, &self.files.cancel).map_err(self.files.io_error(path))?;
        entries.iter().try_for_each(|(rest, meta)| admit(rest, meta.kind))
    }

    fn require_not_root(&self, path: &Path) -> Result<()> {
        if self.files.scope.writable_roots().iter().any(|root| root.starts_with(path)) {
            bail!(
                Denied,
                "{} is a root, or holds one, and cannot be removed or moved; name what is in it",
                self.show(path)
            );
        }
        Ok(())
    }

    /// Removes a file, a link, or a folder with all that it holds.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.require_not_root(path)?;
        self.admit_tree(path, &[(path, Access::Write)])?;
        if let Origin::Disk(disk) = self.origin(path) {
            self.rewrites.remove(&disk);
        }
        self.ops.push(Op::Remove(path.to_owned()));
        Ok(())
    }

    /// Copies to a path where nothing is.
    pub fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.admit_pair(from, to, Access::Read)?;
        self.add_copy(from, to, false)
    }

    /// Gives `to` the contents of the file `from`. An existing file keeps its links, owner and mode, unless one of the
    /// two is too large to rewrite.
    pub fn install(&mut self, from: &Path, to: &Path) -> Result<()> {
        if self.kind(to)?.is_some() {
            if let Ok(bytes) = self.read(to).and_then(|_| self.read(from)) {
                return self.write_with_mode(to, bytes, None).map(drop);
            }
            self.remove(to)?;
        }
        self.copy(from, to)
    }

    /// Moves to a path where nothing is.
    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.require_not_root(from)?;
        self.admit_pair(from, to, Access::Write)?;
        if self.without_renames {
            self.add_copy(from, to, true)?;
            return self.remove(from);
        }
        let unaltered = self.unaltered(from);
        self.make_room(to)?;
        self.ops.push(Op::Move { from: from.to_owned(), to: to.to_owned(), unaltered });
        Ok(())
    }

    fn admit_pair(&self, from: &Path, to: &Path, access: Access) -> Result<()> {
        if to.starts_with(from) {
            bail!(InvalidArguments, "the destination {} is the source or lies inside it", self.show(to));
        }
        self.admit_tree(from, &[(from, access), (to, Access::Write)])
    }

    fn unaltered(&self, path: &Path) -> Option<PathBuf> {
        self.backing(path).filter(|disk| !self.rewrites.contains_key(disk))
    }

    fn add_copy(&mut self, from: &Path, to: &Path, keep_identity: bool) -> Result<()> {
        if self.kind(from)? == Some(Kind::Other) {
            return self.files.require_file(from, Some(Kind::Other));
        }
        let source = match self.unaltered(from) {
            Some(from) => Source::Copy { from, keep_identity },
            None => self.load(from).map(|(bytes, mode)| Source::Bytes(bytes, mode))?,
        };
        self.add(to, source)
    }
}
