//! Storing contents once. A file is cut where its bytes say, so that an edit changes only the chunks around it. Each
//! chunk is a compressed file, named by the hash of what it holds.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::path::PathBuf;

use fastcdc::v2020::FastCDC;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Journal;
use super::lock::{Lock, Sharing};
use crate::create_private_dir;
use toolrack_types::sha256;

const MIN_CHUNK_BYTES: usize = 16 << 10;
const USUAL_CHUNK_BYTES: usize = 64 << 10;
const MAX_CHUNK_BYTES: usize = 256 << 10;
/// How much of a file is held in memory at once.
const WINDOW_BYTES: usize = 4 << 20;

/// The contents of one file, in the store.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Packed {
    pub size: u64,
    pub sha256: String,
    pub chunks: Vec<String>,
}

/// One journal's chunks.
#[derive(Debug, Clone)]
pub(crate) struct ChunkStore {
    pub folder: PathBuf,
}

/// Adds chunks. While it exists none is swept away, so whatever refers to them must be written before it is dropped.
pub(crate) struct ChunkWriter {
    store: ChunkStore,
    /// The files that it has made.
    pub added: Vec<PathBuf>,
    pub added_bytes: u64,
    _lock: Lock,
}

impl ChunkStore {
    pub fn of(journal: &Journal) -> Self {
        Self { folder: journal.folder.join("chunks") }
    }

    pub fn lock_file(&self) -> PathBuf {
        self.folder.with_extension("lock")
    }

    pub fn writer(&self) -> io::Result<ChunkWriter> {
        if !self.folder.is_dir() {
            create_private_dir(&self.folder)?;
        }
        let lock = Lock::on(&self.lock_file(), Sharing::Shared)?;
        Ok(ChunkWriter { store: self.clone(), added: Vec::new(), added_bytes: 0, _lock: lock })
    }

    /// Reading fails if a chunk is missing or damaged.
    pub fn open(&self, packed: &Packed) -> impl Read + use<> {
        ChunkReader { store: self.clone(), unread: packed.chunks.iter().cloned().collect(), current: Cursor::default() }
    }

    fn decompress(&self, name: &str) -> io::Result<Vec<u8>> {
        let compressed = fs::read(self.folder.join(name))?;
        let mut bytes = vec![0; MAX_CHUNK_BYTES.min(compressed.len().saturating_mul(u8::MAX.into()))];
        let length = lz4_flex::block::decompress_into(&compressed, &mut bytes).map_err(io::Error::other)?;
        bytes.truncate(length);
        Ok(bytes)
    }
}

impl ChunkWriter {
    /// Stores all that `source` gives.
    pub fn put(&mut self, mut source: impl Read) -> io::Result<Packed> {
        let mut whole = Sha256::new();
        let mut size = 0;
        let mut chunks = Vec::new();

        let mut window = Vec::new();
        loop {
            let room = WINDOW_BYTES - window.len();
            let is_last = source.by_ref().take(room as u64).read_to_end(&mut window)? < room;

            let mut used = 0;
            for chunk in FastCDC::new(&window, MIN_CHUNK_BYTES, USUAL_CHUNK_BYTES, MAX_CHUNK_BYTES) {
                let end = chunk.offset + chunk.length;
                // The window's end is not a cut that the bytes have chosen.
                if end == window.len() && !is_last {
                    break;
                }
                let bytes = &window[chunk.offset..end];
                whole.update(bytes);
                chunks.push(self.put_chunk(bytes)?);
                used = end;
            }
            window.drain(..used);
            size += used as u64;

            if is_last {
                return Ok(Packed { size, sha256: hex::encode(whole.finalize()), chunks });
            }
        }
    }

    fn put_chunk(&mut self, bytes: &[u8]) -> io::Result<String> {
        let name = sha256(bytes);
        // A power cut can leave a file empty, so one that exists is not taken on trust.
        if self.store.decompress(&name).is_ok_and(|stored| stored == bytes) {
            return Ok(name);
        }

        let compressed = lz4_flex::block::compress(bytes);
        let mut staged = tempfile::NamedTempFile::new_in(&self.store.folder)?;
        staged.as_file_mut().write_all(&compressed)?;
        let path = self.store.folder.join(&name);
        staged.persist(&path)?;

        self.added.push(path);
        self.added_bytes += compressed.len() as u64;
        Ok(name)
    }
}

struct ChunkReader {
    store: ChunkStore,
    unread: VecDeque<String>,
    current: Cursor<Vec<u8>>,
}

impl Read for ChunkReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_used_up = self.current.position() == self.current.get_ref().len() as u64;
        if is_used_up && let Some(name) = self.unread.pop_front() {
            match self.store.decompress(&name) {
                Ok(bytes) if sha256(&bytes) == name => self.current = Cursor::new(bytes),
                _ => return Err(io::Error::other("the journal's copy of the earlier contents is lost or damaged")),
            }
        }
        self.current.read(buffer)
    }
}

/// The SHA-256 of all that `source` gives, in hexadecimal.
pub(crate) fn sha256_of(mut source: impl Read) -> io::Result<String> {
    let mut hash = Sha256::new();
    let mut buffer = Vec::new();
    while source.by_ref().take(MAX_CHUNK_BYTES as u64).read_to_end(&mut buffer)? > 0 {
        hash.update(&buffer);
        buffer.clear();
    }
    Ok(hex::encode(hash.finalize()))
}
