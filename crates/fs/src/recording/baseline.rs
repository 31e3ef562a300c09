//! The roots as the last scan saw them, with where the contents of each file can be had.
//!
//! All processes of a workspace share it. On disk it is a list of updates that each scan appends to: blocks of compressed
//! JSON, each after its length. It is a cache, so one that cannot be read is made anew.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::original::{Original, Saved};
use crate::journal::layout::Journal;
use crate::journal::record::StoredPath;
use crate::sys;

const UPDATES_IN_A_BLOCK: usize = 2000;
/// The file is written anew once it has this many updates more than twice its entries.
const SPARE_UPDATES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Known {
    pub original: Original,
    /// For a file: it was read so soon after a write that another write might not have changed its times.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_recent: bool,
    /// For a folder: some of what it holds is left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

/// What is now at a path.
pub(super) type Update = (StoredPath, Option<Known>);

#[derive(Default)]
pub(super) struct Baseline {
    folders: HashMap<PathBuf, BTreeMap<OsString, Known>>,
    entry_count: usize,
    /// The file that these were read from, how far, and how many updates that was.
    file: Option<File>,
    length: u64,
    update_count: usize,
}

fn file_of(journal: &Journal) -> PathBuf {
    journal.folder.join("baseline")
}

pub(super) fn lock_file(journal: &Journal) -> PathBuf {
    journal.folder.join("baseline.lock")
}

pub(super) fn chunks_in_use(journal: &Journal) -> io::Result<HashSet<String>> {
    let mut chunks = HashSet::new();
    if !file_of(journal).exists() {
        return Ok(chunks);
    }
    let mut baseline = Baseline::default();
    baseline.catch_up(journal)?;
    for known in baseline.folders.into_values().flat_map(BTreeMap::into_values) {
        if let Saved::Packed(packed) = known.original.contents {
            chunks.extend(packed.chunks);
        }
    }
    Ok(chunks)
}

impl Baseline {
    pub fn get(&self, path: &Path) -> Option<&Known> {
        self.folders.get(path.parent()?)?.get(path.file_name()?)
    }

    /// The entries of `folder`, by name.
    pub fn children(&self, folder: &Path) -> Option<&BTreeMap<OsString, Known>> {
        self.folders.get(folder)
    }

    /// Reads what other processes have added.
    pub fn catch_up(&mut self, journal: &Journal) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(file_of(journal))?;
        let id = sys::meta_of(&file)?.id;
        if !self.file.as_ref().is_some_and(|read| sys::meta_of(read).is_ok_and(|meta| meta.id == id)) {
            *self = Self::default();
        }

        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(self.length))?;
        file.read_to_end(&mut bytes)?;
        let mut rest = &bytes[..];
        // A block that a kill has torn ends the list, and the next is written over it.
        while let Some((updates, after)) = decode_block(rest) {
            self.length += (rest.len() - after.len()) as u64;
            rest = after;
            self.apply(updates);
        }
        self.file = Some(file);
        Ok(())
    }

    /// The caller holds the lock, and has caught up.
    pub fn update(&mut self, updates: Vec<Update>, journal: &Journal) -> io::Result<()> {
        let Some(mut file) = self.file.as_ref().filter(|_| !updates.is_empty()) else { return Ok(()) };
        let bytes = encode(&updates)?;
        file.seek(SeekFrom::Start(self.length))?;
        file.write_all(&bytes)?;
        self.length += bytes.len() as u64;
        file.set_len(self.length)?;
        self.apply(updates);

        if self.update_count > self.entry_count * 2 + SPARE_UPDATES {
            // If this fails, the file is only longer than it need be.
            let _ = self.compact(journal);
        }
        Ok(())
    }

    fn compact(&self, journal: &Journal) -> io::Result<()> {
        let mut updates = Vec::new();
        for (folder, entries) in &self.folders {
            updates.extend(entries.iter().map(|(name, known)| (folder.join(name).into(), Some(known.clone()))));
        }
        let staged = file_of(journal).with_extension("part");
        fs::write(&staged, encode(&updates)?)?;
        fs::rename(staged, file_of(journal))
    }

    fn apply(&mut self, updates: Vec<Update>) {
        self.update_count += updates.len();
        for (path, known) in updates {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { continue };
            let entries = self.folders.entry(folder.to_owned()).or_default();
            self.entry_count -= entries.len();
            match known {
                Some(known) => entries.insert(name.to_owned(), known),
                None => entries.remove(name),
            };
            self.entry_count += entries.len();
            if entries.is_empty() {
                self.folders.remove(folder);
            }
        }
    }
}

fn encode(updates: &[Update]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in updates.chunks(UPDATES_IN_A_BLOCK) {
        let compressed = lz4_flex::block::compress_prepend_size(&serde_json::to_vec(block)?);
        bytes.extend((compressed.len() as u64).to_le_bytes());
        bytes.extend(compressed);
    }
    Ok(bytes)
}

/// The first block's updates, and what follows it.
fn decode_block(bytes: &[u8]) -> Option<(Vec<Update>, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (block, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    let json = lz4_flex::block::decompress_size_prepended(block).ok()?;
    Some((serde_json::from_slice(&json).ok()?, rest))
}
