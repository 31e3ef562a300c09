//! Keeping the journal's size bounded.

use super::{Journal, tree};
use toolrack_types::Cancel;

const MAX_CHANGES: usize = 1000;
const MAX_BYTES: u64 = 1 << 30;
/// Measuring the journal takes longer than an edit, so it is done only this often, or after a large change.
const EVERY: u64 = 128;
const LARGE_BYTES: u64 = 8 << 20;

impl Journal {
    fn size_of(&self, number: u64) -> u64 {
        let entries = tree::entries(&self.change(number), &Cancel::default());
        entries.map_or(0, |entries| entries.iter().map(|(_, meta)| meta.size).sum())
    }

    /// Drops the oldest changes past the limits. The newest always stays, however large.
    pub(super) fn prune_after(&self, newest: u64) {
        if !newest.is_multiple_of(EVERY) && self.size_of(newest) < LARGE_BYTES {
            return;
        }
        let mut bytes = 0;
        for (age, number) in self.numbers().into_iter().filter(|&number| number != newest).enumerate() {
            if age < MAX_CHANGES && bytes <= MAX_BYTES {
                bytes += self.size_of(number);
            }
            if age >= MAX_CHANGES || bytes > MAX_BYTES {
                // Out of sight first: half a change must never be offered for undo.
                let dropped = self.0.join("dropped");
                let _ = tree::remove(&dropped)
                    .and_then(|()| std::fs::rename(self.change(number), &dropped))
                    .and_then(|()| tree::remove(&dropped));
            }
        }
    }
}
