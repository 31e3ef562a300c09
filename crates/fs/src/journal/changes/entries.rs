//! Adding, removing, copying and moving files and folders, as part of a change.

use std::path::Path;

use super::{Changes, OWNER_ALL, Op, Origin, Source};
use crate::journal::tree;
use crate::paths::joined;
use crate::{Access, Kind};
use toolrack_types::{Result, bail};

impl Changes<'_> {
    /// Creates a folder and its parents, unless it exists.
    pub fn make_dir(&mut self, path: &Path) -> Result<()> {
        self.admit(path, true, Access::Write)?;
        self.make_folders(path)
    }

    /// Removes a file, a link, or a folder with all that it holds.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.require_not_root(path)?;
        self.admit_tree(path, &[(path, Access::Write)])?;

        if let Origin::Disk(disk) = self.view.origin(path)
            && let Some(rewrite) = self.view.rewrites.remove(&disk)
            && rewrite.before.meta.links > 1
        {
            // The file's other names still need its new contents.
            let name = self.view.other_names.remove(&disk).unwrap_or(disk);
            self.view.rewrites.insert(name, rewrite);
        }
        self.view.push(Op::Remove(path.to_owned()));
        Ok(())
    }

    /// Copies to a path where nothing is.
    pub fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.admit_transfer(from, to, Access::Read)?;
        self.add_copy(from, to, false)
    }

    /// Gives `to` the contents of the file `from`. An existing file keeps its links, owner and mode, unless one of the
    /// two is too large to rewrite.
    pub fn install(&mut self, from: &Path, to: &Path) -> Result<()> {
        if self.kind(to)?.is_none() {
            return self.copy(from, to);
        }

        if self.read(to).is_ok()
            && let Ok(bytes) = self.read(from)
        {
            self.write_with_mode(to, bytes, None)?;
            return Ok(());
        }
        self.remove(to)?;
        self.copy(from, to)
    }

    /// Moves to a path where nothing is.
    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.require_not_root(from)?;
        self.admit_transfer(from, to, Access::Write)?;
        if self.without_renames {
            self.add_copy(from, to, true)?;
            return self.remove(from);
        }

        // An undo may go on to change what is inside, so no fingerprint would hold.
        let unaltered = if self.undoing.is_some() { None } else { self.view.unaltered_backing(from) };
        self.prepare_target(to)?;
        self.view.push(Op::Move { from: from.to_owned(), to: to.to_owned(), unaltered });
        Ok(())
    }

    /// Sets the permission bits of a file or a folder that exists.
    pub(in crate::journal) fn set_mode(&mut self, path: &Path, mode: u32) -> Result<()> {
        let Some(entry) = self.entry(path)? else { return Err(self.files.not_found(path)) };
        if entry.mode == Some(mode) {
            return Ok(());
        }
        self.admit(path, entry.kind == Kind::Directory, Access::Write)?;
        // Taking this back must let a new folder be emptied again.
        let mode_if_new = if entry.kind == Kind::Directory { mode | OWNER_ALL } else { mode };
        self.view.push(Op::SetMode { path: path.to_owned(), before: entry.mode.unwrap_or(mode_if_new), after: mode });
        Ok(())
    }

    pub(in crate::journal) fn add(&mut self, path: &Path, source: Source) -> Result<()> {
        self.prepare_target(path)?;
        self.view.push(Op::Add { path: path.to_owned(), source });
        Ok(())
    }

    fn add_copy(&mut self, from: &Path, to: &Path, keep_identity: bool) -> Result<()> {
        if self.kind(from)? == Some(Kind::Other) {
            // This fails, and says that a pipe, socket or device is not a regular file.
            return self.files.require_file(from, Some(Kind::Other));
        }
        let mode = self.entry(from)?.and_then(|entry| entry.mode);
        // An undo may have changed what the folder holds, so the folder on disk cannot stand for it.
        if self.undoing.is_some() && self.kind(from)? == Some(Kind::Directory) {
            self.make_folders(to)?;
            for child in self.children(from)? {
                if self.kind(&child)? != Some(Kind::Other) {
                    self.add_copy(&child, &to.join(crate::below(from, &child)), keep_identity)?;
                }
            }
        } else {
            let source = self.source_of_copy(from, keep_identity)?;
            self.add(to, source)?;
        }

        match mode {
            Some(mode) if self.undoing.is_some() => self.set_mode(to, mode),
            _ => Ok(()),
        }
    }

    fn source_of_copy(&mut self, from: &Path, keep_identity: bool) -> Result<Source> {
        if let Some(disk) = self.view.unaltered_backing(from) {
            return Ok(Source::Copy { from: disk, keep_identity });
        }
        match self.view.origin(from) {
            Origin::Added { source: Source::Kept(kept), .. } => Ok(Source::Kept(kept.clone())),
            Origin::Added { source: Source::Link(target), .. } => Ok(Source::Link(target.clone())),
            _ => Ok(Source::Bytes(self.load(from)?)),
        }
    }

    /// Checks that nothing is at `path`, and makes the folders above it.
    fn prepare_target(&mut self, path: &Path) -> Result<()> {
        if self.kind(path)?.is_some() {
            bail!(Conflict, "{} already exists", self.show(path));
        }
        if let Some(parent) = path.parent() {
            self.make_folders(parent)?;
        }
        Ok(())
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
        for op in missing.into_iter().rev() {
            self.view.push(op);
        }
        Ok(())
    }

    fn require_not_root(&self, path: &Path) -> Result<()> {
        let holds_root = self.files.scope.writable_roots().iter().any(|root| root.starts_with(path));
        if holds_root {
            let shown = self.show(path);
            bail!(Denied, "{shown} is a root, or holds one, and cannot be removed or moved; name what is in it");
        }
        Ok(())
    }

    /// Checks both ends of a copy or a move.
    fn admit_transfer(&self, from: &Path, to: &Path, source_access: Access) -> Result<()> {
        if to.starts_with(from) {
            bail!(InvalidArguments, "the destination {} is the source or lies inside it", self.show(to));
        }
        self.admit_tree(from, &[(from, source_access), (to, Access::Write)])
    }

    /// Checks `path` and all that it holds, under each of the names in `uses`.
    fn admit_tree(&self, path: &Path, uses: &[(&Path, Access)]) -> Result<()> {
        let Some(kind) = self.kind(path)? else { return Err(self.files.not_found(path)) };
        self.admit_entry(Path::new(""), kind, uses)?;

        if kind == Kind::Directory
            && let Some(disk) = self.view.backing(path)
        {
            for (relative, meta) in tree::entries(&disk, &self.files.cancel).map_err(self.files.io_error(path))? {
                self.admit_entry(&relative, meta.kind, uses)?;
            }
        }
        Ok(())
    }

    fn admit_entry(&self, relative: &Path, kind: Kind, uses: &[(&Path, Access)]) -> Result<()> {
        for &(base, access) in uses {
            self.admit(&joined(base, relative), kind == Kind::Directory, access)?;
        }
        Ok(())
    }
}
