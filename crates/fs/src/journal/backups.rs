//! The contents that a finished change keeps beside its record.
//!
//! A file tool leaves them as plain files, which is quickest. They are packed into chunks later, several changes at a
//! time. The file `packed` then maps each name to its chunks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::chunks::{ChunkStore, ChunkWriter, Packed};
use super::record::{Record, Step};
use super::{Journal, flush};

const INDEX_FILE: &str = "packed";
/// One round of packing reads no more, so that no call waits long for it.
const MAX_PACKED_AT_ONCE: u64 = 128 << 20;

/// The name of what was at a step's path before.
pub(crate) fn old_name(step: usize) -> String {
    step.to_string()
}

/// The name of what a step wrote.
pub(crate) fn new_name(step: usize) -> String {
    format!("{step}.new")
}

pub(crate) type Index = BTreeMap<String, Packed>;

/// Empty if the change has nothing packed.
pub(super) fn read_index(folder: &Path) -> io::Result<Index> {
    match fs::read(folder.join(INDEX_FILE)) {
        // A power cut can leave it empty. What it named is then reported as lost.
        Ok(bytes) => Ok(serde_json::from_slice(&bytes).unwrap_or_default()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Index::new()),
        Err(error) => Err(error),
    }
}

/// Gives the file that it has written.
pub(crate) fn write_index(folder: &Path, index: &Index) -> io::Result<PathBuf> {
    let file = folder.join(INDEX_FILE);
    let staged = file.with_extension("part");
    fs::write(&staged, serde_json::to_vec(index)?)?;
    fs::rename(staged, &file)?;
    Ok(file)
}

/// The contents of one file, wherever the journal has them.
#[derive(Debug, Clone)]
pub(super) enum Backup {
    Plain { path: PathBuf, size: u64 },
    Packed { store: ChunkStore, packed: Packed },
}

impl Backup {
    pub fn size(&self) -> u64 {
        match self {
            Self::Plain { size, .. } => *size,
            Self::Packed { packed, .. } => packed.size,
        }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        match self {
            Self::Plain { path, .. } => Ok(Box::new(File::open(path)?)),
            Self::Packed { store, packed } => Ok(Box::new(store.open(packed))),
        }
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Those of one change.
pub(super) struct Backups {
    folder: PathBuf,
    store: ChunkStore,
    index: Index,
}

impl Backups {
    pub fn of(journal: &Journal, record: &Record) -> io::Result<Self> {
        let index = read_index(&record.folder)?;
        Ok(Self { folder: record.folder.clone(), store: ChunkStore::of(journal), index })
    }

    /// `None` if no file's contents are kept under this name.
    pub fn get(&self, name: &str) -> Option<Backup> {
        let path = self.folder.join(name);
        if let Ok(meta) = path.symlink_metadata() {
            return meta.is_file().then_some(Backup::Plain { path, size: meta.len() });
        }
        let packed = self.index.get(name)?.clone();
        Some(Backup::Packed { store: self.store.clone(), packed })
    }
}

/// One round of packing.
struct Packing {
    writer: ChunkWriter,
    read_bytes: u64,
    indexes: Vec<PathBuf>,
    /// The plain files that are no longer needed, once the disk has their chunks.
    replaced: Vec<PathBuf>,
}

impl Journal {
    /// The caller holds the lock.
    pub(super) fn pack(&self) -> io::Result<()> {
        let writer = ChunkStore::of(self).writer()?;
        let mut packing = Packing { writer, read_bytes: 0, indexes: Vec::new(), replaced: Vec::new() };
        for number in self.numbers() {
            let folder = self.change(number);
            if packing.read_bytes < MAX_PACKED_AT_ONCE
                && !folder.join(INDEX_FILE).exists()
                && let Ok(Some(record)) = Record::load(&folder)
            {
                packing.add(&record)?;
            }
        }

        let mut written = packing.indexes;
        written.append(&mut packing.writer.added);
        flush::with_their_folders(&written)?;
        for file in packing.replaced {
            fs::remove_file(file)?;
        }
        Ok(())
    }
}

impl Packing {
    fn add(&mut self, record: &Record) -> io::Result<()> {
        let mut index = Index::new();
        for (at, step) in record.steps.iter().enumerate() {
            // What was removed stays as it is, and so comes back with its owner, times and attributes.
            let names = match step {
                Step::Rewrite(_) => vec![old_name(at), new_name(at)],
                Step::Add { .. } => vec![new_name(at)],
                _ => continue,
            };
            for name in names {
                let path = record.folder.join(&name);
                let Ok(file) = File::open(&path) else { continue };
                let packed = self.writer.put(file)?;
                self.read_bytes += packed.size;
                index.insert(name, packed);
                self.replaced.push(path);
            }
        }
        self.indexes.push(write_index(&record.folder, &index)?);
        Ok(())
    }
}
