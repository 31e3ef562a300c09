//! Moving the entries of one project into another.

use toolrack_store::values;

use super::{Reader, StoreResult, Writer};
use crate::entry::Entry;

impl Reader<'_> {
    /// All that have entries.
    pub fn projects(&self) -> StoreResult<Vec<String>> {
        self.transaction.query("SELECT DISTINCT project FROM entries", &[], |columns| columns.text(0))
    }
}

impl Writer<'_> {
    /// Nothing is lost. Of two entries with one key, the one that was changed last keeps it, and the other has none.
    pub fn move_project(&self, from: &str, to: &str) -> StoreResult<()> {
        for moving in self.select("project = ?1 AND key IS NOT NULL", values![from])? {
            let moved = Entry { project: Some(to.into()), ..moving.entry.clone() };
            let Some(rival) = self.find_by_key_of(&moved)? else { continue };
            let claim = |entry: &Entry| (!entry.forgotten, entry.updated);
            let loser = if claim(&moved) > claim(&rival.entry) { rival } else { moving };
            let title = loser.entry.title.clone().or(loser.entry.key.clone());
            self.replace(loser.row, &Entry { key: None, title, ..loser.entry })?;
        }
        self.transaction.execute("UPDATE entries SET project = ?2 WHERE project = ?1", values![from, to])?;
        self.transaction.start_epoch(false)
    }
}
