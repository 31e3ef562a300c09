//! Keeping the journal's size bounded.

use std::{fs, io};

use super::{Journal, tree};
use toolrack_types::Cancel;

const MAX_CHANGES: usize = 1000;
const MAX_BYTES: u64 = 1 << 30;
/// Measuring the journal takes longer than an edit, so it is done only this often, or after a large change.
const CHANGES_BETWEEN_PRUNES: u64 = 128;
const LARGE_CHANGE_BYTES: u64 = 8 << 20;

impl Journal {
    /// Drops the oldest changes past the limits. The newest always stays, however large.
    pub(super) fn prune_after(&self, newest: u64) {
        let is_due = newest.is_multiple_of(CHANGES_BETWEEN_PRUNES) || self.size_of(newest) >= LARGE_CHANGE_BYTES;
        if !is_due {
            return;
        }

        let mut total_bytes = 0;
        let older = self.numbers().into_iter().filter(|&number| number != newest);
        for (age, number) in older.enumerate() {
            if age < MAX_CHANGES && total_bytes <= MAX_BYTES {
                total_bytes += self.size_of(number);
            }
            if age >= MAX_CHANGES || total_bytes > MAX_BYTES {
                let _ = self.drop_change(number);
            }
        }
    }

    fn size_of(&self, number: u64) -> u64 {
        let entries = tree::entries(&self.change(number), &Cancel::default()).unwrap_or_default();
        entries.iter().map(|(_, meta)| meta.size).sum()
    }

    /// Renames it before removing it, since half a change must never be offered for undo.
    fn drop_change(&self, number: u64) -> io::Result<()> {
        let dropped = self.folder.join("dropped");
        tree::remove(&dropped)?;
        fs::rename(self.change(number), &dropped)?;
        tree::remove(&dropped)
    }
}
