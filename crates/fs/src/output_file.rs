//! Files that hold output too long for a result. They are capped and they expire.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Kind, Roots, create_private_dir, sys};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_TOTAL_BYTES: u64 = 512 << 20;
const KEEP_SECONDS: i64 = 3 * 24 * 3600;

/// A new file in the workspace's own folder below `file_cache_dir/output/`.
#[derive(Debug)]
pub struct OutputFile {
    file: File,
    path: PathBuf,
    room: u64,
    capped: bool,
    is_staging: bool,
}

impl OutputFile {
    /// Creates a file ending in `.extension`, after making room for it.
    pub fn create(roots: &Roots, extension: &str) -> io::Result<Self> {
        Self::open(roots, extension, false)
    }

    /// Like `create`, with these contents.
    pub fn save(roots: &Roots, extension: &str, bytes: &[u8]) -> io::Result<Self> {
        Self::create(roots, extension).and_then(|mut file| file.append(bytes).map(|()| file))
    }

    /// Creates a file with no cap, for a download on its way elsewhere. It is removed when this is dropped.
    pub fn staging(roots: &Roots) -> io::Result<Self> {
        Self::open(roots, "part", true)
    }

    fn open(roots: &Roots, extension: &str, is_staging: bool) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let folder = &roots.outputs;
        create_private_dir(folder)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed());
        make_room(roots, now)?;
        let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = folder.join(format!("{now:x}-{process:x}-{count}.{extension}"));
        let (mode, room) = if is_staging { (0o666, u64::MAX) } else { (0o600, MAX_FILE_BYTES) };
        Ok(Self { file: sys::create_new(&path, mode)?, path, room, capped: false, is_staging })
    }

    /// Adds `bytes`, as far as the cap allows.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let fits = &bytes[..bytes.len().min(usize::try_from(self.room).unwrap_or(usize::MAX))];
        self.capped |= fits.len() < bytes.len();
        self.room -= fits.len() as u64;
        self.file.write_all(fits)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Says where the output is, for a sentence such as "the rest is in ...".
    pub fn describe(&self) -> String {
        format!("{}{}", self.path.display(), if self.capped { " (its first 64 MiB)" } else { "" })
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_staging {
            let _ = sys::remove(&self.path, Kind::File);
        }
    }
}

/// The cap and the time limit hold for all workspaces together. Other processes may be doing the same just now.
fn make_room(roots: &Roots, now: i64) -> io::Result<()> {
    let mut files = Vec::new();
    for (name, meta) in sys::children(&roots.all_outputs)? {
        let path = roots.all_outputs.join(name);
        if meta.kind != Kind::Directory {
            files.push((path, meta));
            continue;
        }
        let inside = sys::children(&path).unwrap_or_default();
        if inside.is_empty() && path != roots.outputs && now - meta.modified.0 > KEEP_SECONDS {
            let _ = sys::remove(&path, Kind::Directory);
        }
        files.extend(inside.into_iter().map(|(name, meta)| (path.join(name), meta)));
    }

    files.sort_unstable_by_key(|(_, meta)| std::cmp::Reverse(meta.modified));
    let mut total = MAX_FILE_BYTES;
    for (path, meta) in files.iter().filter(|(_, meta)| meta.kind == Kind::File) {
        total += meta.size;
        if total > MAX_TOTAL_BYTES || now - meta.modified.0 > KEEP_SECONDS {
            let _ = sys::remove(path, Kind::File);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_surplus_files_go_and_a_new_one_is_capped() {
        let home = tempfile::tempdir().unwrap();
        let roots = Roots::new(None, &[], crate::Folders::locate(Some(home.path())).unwrap(), None).unwrap();
        let aged = |seconds, size| {
            let output = OutputFile::create(&roots, "txt").unwrap();
            output.file.set_len(size).unwrap();
            output.file.set_modified(SystemTime::now() - std::time::Duration::from_secs(seconds)).unwrap();
            output.path.clone()
        };
        let (expired, surplus, recent) = (aged(400_000, 1), aged(100, 300 << 20), aged(10, 300 << 20));
        let mut output = OutputFile::create(&roots, "txt").unwrap();
        assert_eq!([expired.exists(), surplus.exists(), recent.exists()], [false, false, true]);
        output.append(&vec![b'x'; 65 << 20]).unwrap();
        assert_eq!(output.path.metadata().unwrap().len(), MAX_FILE_BYTES);
        assert!(output.describe().contains("first 64 MiB"));
    }
}
