//! Reading and writing the contents of files, as part of a change.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Changes, Contents, Op, Origin, Rewrite, Snapshot, Source};
use crate::{Access, Kind, sys};
use toolrack_types::{Result, bail, sha256};

/// The largest file whose contents can be changed.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_CHANGE_BYTES: usize = 512 << 20;

/// An existing file to which a change gives other contents.
pub struct Replaced {
    /// Its path as results give it.
    pub shown: String,
    /// Its contents now.
    pub before: Arc<Vec<u8>>,
    /// Its contents after the change.
    pub after: Arc<Vec<u8>>,
}

impl Changes<'_> {
    /// The bytes of a regular file of up to 64 MiB.
    pub fn read(&mut self, path: &Path) -> Result<Arc<Vec<u8>>> {
        Ok(self.load(path)?.bytes)
    }

    /// The permission bits of a regular file, unless it is new and takes the default.
    pub fn mode(&mut self, path: &Path) -> Result<Option<u32>> {
        Ok(self.load(path)?.mode)
    }

    pub(super) fn load(&mut self, path: &Path) -> Result<Contents> {
        self.admit(path, false, Access::Read)?;
        self.files.require_file(path, self.kind(path)?)?;

        match self.view.origin(path) {
            Origin::Added { source: Source::Bytes(contents), .. } => return Ok(contents.clone()),
            Origin::Added { source: Source::Kept(kept), .. } => {
                self.require_size(path, kept.contents.size())?;
                let bytes = kept.contents.read().map_err(self.files.io_error(path))?;
                return Ok(Contents { bytes: Arc::new(bytes), mode: Some(kept.mode) });
            }
            _ => {}
        }
        let Some(disk) = self.view.backing(path) else { return Err(self.files.not_found(path)) };
        if let Some(rewrite) = self.view.rewrites.get(&disk) {
            return Ok(Contents { bytes: rewrite.after.clone(), mode: Some(rewrite.mode) });
        }
        let snapshot = self.read_disk(&disk)?;
        Ok(Contents { bytes: snapshot.bytes, mode: Some(snapshot.meta.mode) })
    }

    fn read_disk(&mut self, disk: &Path) -> Result<Snapshot> {
        if let Some((last_path, snapshot)) = &self.last_read
            && last_path == disk
        {
            return Ok(snapshot.clone());
        }
        self.files.cancel.check()?;

        let io_error = self.files.io_error(disk);
        let file = sys::open_read(disk).map_err(&io_error)?;
        let meta = sys::meta_of(&file).map_err(&io_error)?;
        self.files.require_file(disk, Some(meta.kind))?;
        self.require_size(disk, meta.size)?;

        // The spare byte lets the read find the end without growing the buffer.
        let mut bytes = Vec::with_capacity(meta.size as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(&io_error)?;

        let snapshot = Snapshot { meta, bytes: Arc::new(bytes) };
        self.last_read = Some((disk.to_owned(), snapshot.clone()));
        Ok(snapshot)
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
        for (path, rewrite) in &self.view.rewrites {
            if wanted(path) {
                let before = rewrite.before.bytes.clone();
                replaced.push(Replaced { shown: self.show(path), before, after: rewrite.after.clone() });
            }
        }

        let mut added = Vec::new();
        for op in self.view.ops() {
            if let Op::Add { path, .. } | Op::Move { to: path, .. } = op
                && wanted(path)
            {
                added.push(path.clone());
            }
        }
        for path in added {
            if let Ok(before) = self.read_disk(&path)
                && let Ok(after) = self.read(&path)
            {
                replaced.push(Replaced { shown: self.show(&path), before: before.bytes, after });
            }
        }
        replaced
    }

    /// Whether `path` is another name, by a hard link, of a file that this change already rewrites.
    pub fn is_twin_of_rewritten(&self, path: &Path) -> bool {
        self.twin_on_disk(path).is_some()
    }

    /// The name on disk under which this change rewrites the file at `path`, if that is another one.
    pub(in crate::journal) fn rewritten_twin(&self, path: &Path) -> Option<PathBuf> {
        match self.view.origin(path) {
            Origin::Disk(disk) => self.twin_on_disk(&disk).cloned(),
            _ => None,
        }
    }

    fn twin_on_disk(&self, disk: &Path) -> Option<&PathBuf> {
        let meta = sys::meta(disk).ok()?.filter(|meta| meta.kind == Kind::File && meta.links > 1)?;
        let mut rewrites = self.view.rewrites.iter();
        let (twin, _) = rewrites.find(|(other, rewrite)| rewrite.before.meta.id == meta.id && *other != disk)?;
        Some(twin)
    }

    /// Gives the file new contents, creating it and its folders if need be. Gives their SHA-256.
    pub fn write(&mut self, path: &Path, bytes: Vec<u8>) -> Result<String> {
        let exists = self.kind(path)?.is_some();
        let mode = if exists { self.mode(path)? } else { None };
        self.write_with_mode(path, Arc::new(bytes), mode)
    }

    /// Like [`write`](Self::write), and sets the permission bits if given.
    pub fn write_with_mode(&mut self, path: &Path, bytes: Arc<Vec<u8>>, mode: Option<u32>) -> Result<String> {
        let hash = sha256(&bytes);
        self.put(path, Contents { bytes, mode }, &hash)?;
        Ok(hash)
    }

    fn put(&mut self, path: &Path, contents: Contents, hash: &str) -> Result<()> {
        self.admit(path, false, Access::Write)?;
        self.require_size(path, contents.bytes.len() as u64)?;
        self.held_bytes += contents.bytes.len();
        if self.held_bytes > MAX_CHANGE_BYTES {
            bail!(TooLarge, "one call can rewrite up to 512 MiB; split the change");
        }

        let Some(kind) = self.kind(path)? else { return self.add(path, Source::Bytes(contents)) };
        self.files.require_file(path, Some(kind))?;
        match self.view.origin(path) {
            Origin::Disk(disk) => self.rewrite(disk, contents, hash),
            Origin::Added { index, .. } => {
                self.view.replace_source(index, Source::Bytes(contents));
                Ok(())
            }
            _ => bail!(Unsupported, "{} cannot be changed in the call that adds its folder", self.show(path)),
        }
    }

    pub(in crate::journal) fn rewrite(&mut self, disk: PathBuf, contents: Contents, hash: &str) -> Result<()> {
        let before = match self.view.rewrites.remove(&disk) {
            Some(earlier) => earlier.before,
            None => self.read_disk(&disk)?,
        };
        let mode = contents.mode.unwrap_or(before.meta.mode);
        if before.bytes == contents.bytes && mode == before.meta.mode {
            return Ok(());
        }

        if self.is_twin_of_rewritten(&disk) {
            bail!(Conflict, "{} is a hard link to another file of this change; change only one", self.show(&disk));
        }
        if !sys::may_write(&disk) {
            bail!(Denied, "{} is read-only; its owner must make it writable first", self.show(&disk));
        }

        let rewrite = Rewrite { before, after: contents.bytes, after_sha256: hash.to_owned(), mode };
        self.view.rewrites.insert(disk, rewrite);
        Ok(())
    }
}
