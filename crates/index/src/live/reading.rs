//! Reading the files that have no signature. The lock is not held meanwhile, so searches go on.

use std::io::Read;
use std::os::unix::fs::MetadataExt;

use toolrack_fs::Found;

use super::Keeper;
use super::list::Content;
use crate::grams::{Signature, Signer, start_of_binary};

/// A larger file is a candidate for every search.
const MAX_FILE_BYTES: u64 = 32 << 20;
const HEAD_BYTES: u64 = 16 << 10;
const KEPT_BUFFER_BYTES: usize = 1 << 20;
/// Events are taken in after this many files, so that their queue does not overflow.
const FILES_BETWEEN_EVENTS: usize = 64;

#[derive(Default)]
struct Reader {
    bytes: Vec<u8>,
    signer: Signer,
}

impl Reader {
    /// Fails with what the list should say instead.
    fn read(&mut self, found: &Found) -> Result<Signature, Content> {
        match found.open().and_then(|file| Ok((file.metadata()?, file))) {
            Ok((meta, _)) if meta.nlink() > 1 => Err(Content::Linked),
            Ok((meta, file)) if meta.is_file() => self.sign(file, meta.len()).ok_or(Content::Unknown),
            _ => Err(Content::Unknown),
        }
    }

    fn sign(&mut self, file: std::fs::File, size: u64) -> Option<Signature> {
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BUFFER_BYTES);
        (&file).take(HEAD_BYTES).read_to_end(&mut self.bytes).ok()?;
        if let Some(start) = start_of_binary(&self.bytes) {
            return self.signer.sign(start, true);
        }
        if self.bytes.len() as u64 == HEAD_BYTES {
            self.bytes.try_reserve_exact(Some(size).filter(|&size| size < MAX_FILE_BYTES)? as usize).ok()?;
            file.take(MAX_FILE_BYTES)
                .read_to_end(&mut self.bytes)
                .ok()
                .filter(|&read| (read as u64) < MAX_FILE_BYTES)?;
        }
        self.signer.sign(&self.bytes, false)
    }
}

impl Keeper {
    /// Gives how many there were, or `None` if the index is gone.
    pub(super) fn read_all(&self) -> Option<usize> {
        let unread = self.with_tree(|tree| Ok(tree.list.start_reading()))?;
        let (mut reader, max_bytes) = (Reader::default(), self.settings.index_max_mib.saturating_mul(1 << 20));
        for batch in unread.chunks(FILES_BETWEEN_EVENTS) {
            self.with_tree(|tree| {
                batch.iter().try_for_each(|(found, _)| tree.watches.watch_links(found, tree.list.entries.len()))?;
                tree.take_events()
            })?;
            for (found, was) in batch {
                let signature = reader.read(found);
                // A change since the file was listed has given it another stamp, or is in the queue and will undo this.
                self.with_tree(|tree| {
                    if let Some(entry) = tree.list.get_mut(found.path()).filter(|entry| entry.content == *was) {
                        let shelve = |signature| {
                            tree.shelves.add(&signature, max_bytes).map_or(Content::Unknown, Content::Signed)
                        };
                        entry.content = signature.map_or_else(|content| content, shelve);
                    }
                    Ok(())
                })?;
            }
        }
        Some(unread.len())
    }
}
