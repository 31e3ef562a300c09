//! Reading one file for its signature.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use toolrack_fs::Found;

use crate::signature::{Signature, SignatureBuilder, start_of_binary};

/// A larger file is a candidate for every search.
const MAX_FILE_BYTES: u64 = 32 << 20;
/// Enough to tell a binary file, of which no more is read.
const HEAD_BYTES: u64 = 16 << 10;
/// One large file must not leave the buffer large.
const KEPT_BUFFER_BYTES: usize = 1 << 20;

pub(super) enum ReadOutcome {
    Signature(Signature),
    HardLinked,
    /// It is unreadable, too large, UTF-16, open for writing, or no longer a file.
    NotIndexable,
}

/// Keeps its buffers from one file to the next.
#[derive(Default)]
pub(super) struct FileReader {
    bytes: Vec<u8>,
    builder: SignatureBuilder,
}

impl FileReader {
    pub fn read(&mut self, found: &Found) -> ReadOutcome {
        let Ok(file) = found.open() else { return ReadOutcome::NotIndexable };
        let Ok(meta) = file.metadata() else { return ReadOutcome::NotIndexable };
        if meta.nlink() > 1 {
            return ReadOutcome::HardLinked;
        }

        // It could be written through a memory map at any time. Closing it sends an event, and it is then read again.
        if toolrack_fs::sys::has_writers(&file) == Some(true) {
            return ReadOutcome::NotIndexable;
        }

        if meta.is_file()
            && let Some(signature) = self.signature_of(&file, meta.len())
        {
            return ReadOutcome::Signature(signature);
        }
        ReadOutcome::NotIndexable
    }

    fn signature_of(&mut self, file: &File, size: u64) -> Option<Signature> {
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BUFFER_BYTES);

        let head_length = file.take(HEAD_BYTES).read_to_end(&mut self.bytes).ok()?;
        if let Some(start) = start_of_binary(&self.bytes) {
            return self.builder.build(start, true);
        }
        if head_length as u64 == HEAD_BYTES {
            self.read_rest(file, size)?;
        }
        self.builder.build(&self.bytes, false)
    }

    /// `None` if the file is too large or cannot be read.
    fn read_rest(&mut self, file: &File, size: u64) -> Option<()> {
        if size >= MAX_FILE_BYTES {
            return None;
        }
        self.bytes.try_reserve_exact(size as usize).ok()?;

        // It may have grown since its size was taken.
        let length = file.take(MAX_FILE_BYTES).read_to_end(&mut self.bytes).ok()?;
        if length as u64 >= MAX_FILE_BYTES {
            return None;
        }
        Some(())
    }
}
