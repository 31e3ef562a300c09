//! Moving the entries of one project into another.

use rusqlite::params;

use super::{Reader, StoreResult, Writer};
use crate::entry::Entry;

impl Reader<'_> {
    /// All that have entries.
    pub fn projects(&self) -> StoreResult<Vec<String>> {
        let mut statement = self.connection.prepare("SELECT DISTINCT project FROM entries")?;
        let projects = statement.query_map([], |columns| columns.get(0))?;
        Ok(projects.collect::<rusqlite::Result<_>>()?)
    }
}

impl Writer<'_> {
    /// Nothing is lost. Of two entries with one key, the one that was changed last keeps it, and the other has none.
    pub fn move_project(&self, from: &str, to: &str) -> StoreResult<()> {
        for moving in self.select("project = ?1 AND key IS NOT NULL", [from])? {
            let moved = Entry { project: Some(to.into()), ..moving.entry.clone() };
            let Some(rival) = self.find_by_key_of(&moved)? else { continue };
            let claim = |entry: &Entry| (!entry.forgotten, entry.updated);
            let loser = if claim(&moved) > claim(&rival.entry) { rival } else { moving };
            let title = loser.entry.title.clone().or(loser.entry.key.clone());
            self.replace(loser.row, &Entry { key: None, title, ..loser.entry })?;
        }
        self.execute("UPDATE entries SET project = ?2 WHERE project = ?1", params![from, to])?;
        self.execute("UPDATE state SET epoch = random()", [])
    }
}
