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
/// A file that grows looks for room again after this much.
const STEP_BYTES: u64 = 2 << 20;
/// A file that was written so lately may still grow, or is about to be read.
const IN_USE_SECONDS: u64 = 5;
const KEEP_SECONDS: i64 = 3 * 24 * 3600;

/// A new file in the workspace's own folder below `file_cache_dir/output/`.
#[derive(Debug)]
pub struct OutputFile {
    file: File,
    path: PathBuf,
    roots: Box<Roots>,
    written: u64,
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
        let now = now();
        if !make_room(roots, now)? {
            return Err(io::Error::other("the output files in use take all of their 512 MiB; try again shortly"));
        }

        let process = std::process::id();
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let path = roots.outputs.join(format!("{now:x}-{process:x}-{count}.{extension}"));

        // A download is copied to its target with its mode, so that must be an ordinary one.
        let mode = if is_staging { sys::DEFAULT_FILE_MODE } else { sys::PRIVATE_FILE_MODE };
        let file = sys::create_new(&path, mode)?;
        Ok(Self { file, path, roots: roots.clone().into(), written: 0, is_truncated: false, is_staging })
    }

    /// Adds `bytes`, as far as the caps allow.
    pub fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        if self.is_staging {
            return self.file.write_all(bytes);
        }
        while !bytes.is_empty() && !self.is_truncated {
            let used_of_step = self.written % STEP_BYTES;
            if used_of_step == 0 && self.written > 0 && !self.may_grow()? {
                self.is_truncated = true;
                break;
            }
            let (part, rest) = bytes.split_at(bytes.len().min((STEP_BYTES - used_of_step) as usize));
            self.file.write_all(part)?;
            self.written += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    /// One that has been removed would go on filling the disk, unseen.
    fn may_grow(&self) -> io::Result<bool> {
        Ok(self.written < MAX_FILE_BYTES && make_room(&self.roots, now())? && self.path.exists())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Says where the output is, for a sentence such as "the rest is in ...".
    pub fn describe(&self) -> String {
        let path = self.path.display();
        if self.is_truncated { format!("{path} (its first {} MiB)", self.written >> 20) } else { path.to_string() }
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_staging {
            let _ = sys::remove(&self.path, Kind::File);
        }
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed()
}

/// Gives whether there is room. The cap and the time limit hold for all workspaces together. Other processes may be
/// doing the same just now.
fn make_room(roots: &Roots, now: i64) -> io::Result<bool> {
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

    // The newest files are kept, after setting aside a step for each of many writers.
    entries.sort_unstable_by_key(|(_, meta)| Reverse(meta.modified));
    let mut total = MAX_FILE_BYTES;
    let mut has_room = true;
    for (path, meta) in entries.iter().filter(|(_, meta)| meta.kind == Kind::File) {
        let is_in_use = now.abs_diff(meta.modified.seconds) <= IN_USE_SECONDS;
        // A download is on its way elsewhere, and has a limit of its own.
        if is_in_use && path.extension().is_some_and(|extension| extension == "part") {
            continue;
        }
        total += meta.size;
        if is_in_use {
            has_room = total <= MAX_TOTAL_BYTES;
        } else if total > MAX_TOTAL_BYTES || has_expired(meta, now) {
            let _ = sys::remove(path, Kind::File);
        }
    }
    Ok(has_room)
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
