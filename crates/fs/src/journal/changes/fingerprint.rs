//! A hash of the names and contents at a path, by which an undo tells that nothing there has changed.
//!
//! Records store it, so the way it is computed must not change.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::view::View;
use crate::Kind;
use crate::journal::tree::check_cancelled;
use crate::paths::joined;
use toolrack_types::Cancel;

/// A fingerprint reads this much content. Past it, a file's size and time stand in.
const FINGERPRINT_BYTES: u64 = 64 << 20;

/// Of what is on disk. `None` if there is nothing.
pub(crate) fn fingerprint(root: &Path, cancel: &Cancel) -> io::Result<Option<String>> {
    View::default().fingerprint(root, cancel)
}

impl View {
    /// `None` if there is nothing at `root`.
    pub fn fingerprint(&self, root: &Path, cancel: &Cancel) -> io::Result<Option<String>> {
        if self.entry(root)?.is_none() {
            return Ok(None);
        }

        let mut hash = Sha256::new();
        let mut budget = FINGERPRINT_BYTES;
        let mut contents = Vec::new();
        let mut pending = VecDeque::from([PathBuf::new()]);
        while let Some(relative) = pending.pop_front() {
            check_cancelled(cancel)?;
            let path = joined(root, &relative);
            let Some(entry) = self.entry(&path)? else { continue };

            contents.clear();
            let tag = match entry.kind {
                Kind::Other => continue,
                Kind::File if entry.size <= budget => {
                    budget -= entry.size;
                    self.open(&path)?.take(entry.size).read_to_end(&mut contents)?;
                    b'f'
                }
                Kind::File => {
                    let seconds = entry.modified.map_or(0, |time| time.seconds);
                    contents.extend(format!("{} {seconds}", entry.size).bytes());
                    b's'
                }
                Kind::Symlink => {
                    contents.extend(self.link_target(&path)?.as_os_str().as_encoded_bytes());
                    b'l'
                }
                Kind::Directory => {
                    pending.extend(self.possible_names(&path)?.into_iter().map(|name| relative.join(name)));
                    b'd'
                }
            };

            hash.update(relative.as_os_str().as_encoded_bytes());
            hash.update([0, tag]);
            hash.update((contents.len() as u64).to_le_bytes());
            hash.update(&contents);
        }
        Ok(Some(hex::encode(hash.finalize())))
    }
}
