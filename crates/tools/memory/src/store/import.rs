//! Merging entries from elsewhere into the store.

use serde::Serialize;

use super::{Row, StoreResult, StoredEntry, Writer};
use crate::entry::{Entry, derived_id};

/// An entry of a file that is being imported.
pub(crate) struct IncomingEntry {
    pub entry: Entry,
    /// Whether the file gave its time.
    pub is_dated: bool,
}

/// What an import did with its entries.
#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// They were new.
    pub created: usize,
    /// They replaced an older version.
    pub updated: usize,
    /// The store had them, or a later version.
    pub unchanged: usize,
}

enum Outcome {
    Created,
    Updated,
    Unchanged,
}

impl Writer<'_> {
    /// Of two versions of an entry the later one stays, and one with no time never replaces what the store had.
    pub fn import(&self, entries: Vec<IncomingEntry>) -> StoreResult<Imported> {
        let sql = "SELECT coalesce(max(row), 0) FROM entries";
        let last_old_row: Row = self.transaction.integers(sql, &[])?.pop().unwrap_or(0);

        let mut imported = Imported::default();
        for incoming in entries {
            match self.import_one(incoming, last_old_row)? {
                Outcome::Created => imported.created += 1,
                Outcome::Updated => imported.updated += 1,
                Outcome::Unchanged => imported.unchanged += 1,
            }
        }

        self.transaction.start_epoch(false)?;
        Ok(imported)
    }

    /// The rows after `last_old_row` come from this import.
    fn import_one(&self, mut incoming: IncomingEntry, last_old_row: Row) -> StoreResult<Outcome> {
        let Some(known) = self.find_other_version(&mut incoming.entry)? else {
            return self.import_unknown(incoming, last_old_row);
        };

        let known_wins =
            if incoming.is_dated { known.entry.updated >= incoming.entry.updated } else { known.row <= last_old_row };
        if known_wins {
            return Ok(Outcome::Unchanged);
        }

        self.replace(known.row, &Entry { id: known.entry.id, ..incoming.entry })?;
        Ok(Outcome::Updated)
    }

    /// The entry that has the key of `entry`, or else its id. If another project has that id, `entry` gets a new one.
    fn find_other_version(&self, entry: &mut Entry) -> StoreResult<Option<StoredEntry>> {
        let mut with_same_id = self.find_by_id(&entry.id)?;
        if with_same_id.as_ref().is_some_and(|known| known.entry.project != entry.project) {
            // The copy's id follows from the original's, so that a second import finds it.
            entry.id = derived_id(&format!("{}\n{:?}", entry.id, entry.project));
            with_same_id = self.find_by_id(&entry.id)?;
        }

        let with_same_key = self.find_by_key_of(entry)?;
        Ok(with_same_key.or(with_same_id))
    }

    /// Imports an entry whose id and key the store does not have. It may still have its content.
    fn import_unknown(&self, incoming: IncomingEntry, last_old_row: Row) -> StoreResult<Outcome> {
        let IncomingEntry { entry, is_dated } = incoming;

        // A dated entry is not merged with another of the same file, so that an export comes back as it was.
        if let Some(duplicate) = self.find_duplicate_of(&entry)?
            && (duplicate.row <= last_old_row || !is_dated)
        {
            if !entry.forgotten && !duplicate.entry.forgotten {
                // This only adds its labels to the duplicate.
                self.save(entry)?;
            }
            return Ok(Outcome::Unchanged);
        }

        self.insert(&entry)?;
        Ok(Outcome::Created)
    }
}
