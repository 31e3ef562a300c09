//! Files that hold output too long for a result. They are capped and they expire.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::sys::Meta;
use crate::{Kind, Roots, create_private_dir, sys};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_TOTAL_BYTES: u64 = 512 << 20;
const KEEP_SECONDS: i64 = 3 * 24 * 3600;

/// A new file in the workspace's own folder below `file_cache_dir/output/`.
#[derive(Debug)]
pub struct OutputFile {
    file: File,
    path: PathBuf,
    bytes_left: u64,
    /// Some of the output did not fit.
    is_truncated: bool,
    is_staging: bool,
}

impl OutputFile {
    /// Creates a file ending in `.extension`, after making room for it.
    pub fn create(roots: &Roots, extension: &str) -> io::Result<Self> {
        Self::open(roots, extension, false)
    }

    /// Like `create`, with these contents.
    pub fn save(roots: &Roots, extension: &str, bytes: &[u8]) -> io::Result<Self> {
        let mut file = Self::create(roots, extension)?;
        file.append(bytes)?;
        Ok(file)
    }

    /// Creates a file with no cap, for a download on its way elsewhere. It is removed when this is dropped.
    pub fn staging(roots: &Roots) -> io::Result<Self> {
        Self::open(roots, "part", true)
    }

    fn open(roots: &Roots, extension: &str, is_staging: bool) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);

        create_private_dir(&roots.outputs)?;
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let now = since_epoch.as_secs().cast_signed();
        make_room(roots, now)?;

        let process = std::process::id();
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let path = roots.outputs.join(format!("{now:x}-{process:x}-{count}.{extension}"));

        // A download is copied to its target with its mode, so that must be an ordinary one.
        let mode = if is_staging { sys::DEFAULT_FILE_MODE } else { sys::PRIVATE_FILE_MODE };
        let bytes_left = if is_staging { u64::MAX } else { MAX_FILE_BYTES };
        let file = sys::create_new(&path, mode)?;
        Ok(Self { file, path, bytes_left, is_truncated: false, is_staging })
    }

    /// Adds `bytes`, as far as the cap allows.
    pub fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let room = usize::try_from(self.bytes_left).unwrap_or(usize::MAX);
        if bytes.len() > room {
            bytes = &bytes[..room];
            self.is_truncated = true;
        }
        self.bytes_left -= bytes.len() as u64;
        self.file.write_all(bytes)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Says where the output is, for a sentence such as "the rest is in ...".
    pub fn describe(&self) -> String {
        let path = self.path.display();
        if self.is_truncated { format!("{path} (its first 64 MiB)") } else { path.to_string() }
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
    let mut entries = Vec::new();
    for (name, meta) in sys::children(&roots.all_outputs)? {
        let path = roots.all_outputs.join(name);
        if meta.kind != Kind::Directory {
            entries.push((path, meta));
            continue;
        }

        let inside = sys::children(&path).unwrap_or_default();
        if inside.is_empty() && path != roots.outputs && has_expired(&meta, now) {
            let _ = sys::remove(&path, Kind::Directory);
        }
        for (name, meta) in inside {
            entries.push((path.join(name), meta));
        }
    }

    // The newest files are kept, after setting aside as much as the new one may take.
    entries.sort_unstable_by_key(|(_, meta)| Reverse(meta.modified));
    let mut total = MAX_FILE_BYTES;
    for (path, meta) in entries.iter().filter(|(_, meta)| meta.kind == Kind::File) {
        total += meta.size;
        if total > MAX_TOTAL_BYTES || has_expired(meta, now) {
            let _ = sys::remove(path, Kind::File);
        }
    }
    Ok(())
}

fn has_expired(meta: &Meta, now: i64) -> bool {
    now - meta.modified.seconds > KEEP_SECONDS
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
        let expired = aged(400_000, 1);
        let surplus = aged(100, 300 << 20);
        let recent = aged(10, 300 << 20);

        let mut output = OutputFile::create(&roots, "txt").unwrap();
        assert_eq!([expired.exists(), surplus.exists(), recent.exists()], [false, false, true]);
        output.append(&vec![b'x'; 65 << 20]).unwrap();
        assert_eq!(output.path.metadata().unwrap().len(), MAX_FILE_BYTES);
        assert!(output.describe().contains("first 64 MiB"));
    }
}
