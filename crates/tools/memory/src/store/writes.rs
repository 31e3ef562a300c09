//! Saving, changing and erasing entries.

use rusqlite::{Connection, params};
use serde::Serialize;
use toolrack_api::error;
use toolrack_api::util::sha256;

use super::{Row, StoreResult, Writer};
use crate::entry::{Entry, Kind, id_from, now};
use crate::words::{terms_of, words};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Created,
    Updated,
    Duplicate,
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

fn fingerprint(entry: &Entry) -> Option<i64> {
    let hash = (entry.kind == Kind::Fact).then(|| sha256(entry.essence().as_bytes()))?;
    i64::from_str_radix(&hash[..15], 16).ok()
}

impl Writer<'_> {
    fn run(&self, sql: &str, values: impl rusqlite::Params) -> StoreResult<usize> {
        Ok(self.0.0.prepare_cached(sql)?.execute(values)?)
    }

    /// Writes the entry over `row`, or as a new one, and indexes it.
    pub fn put(&self, row: Option<Row>, entry: &Entry) -> StoreResult<()> {
        let terms = terms_of(entry);
        let speaker = entry.speech().0.and_then(|name| words(name).into_iter().next()).map(|word| word.term);
        if let Some(row) = row {
            self.unindex(row)?;
        }
        self.run(
            "REPLACE INTO entries VALUES (?1, (SELECT coalesce(max(revision), 0) + 1 FROM entries),
                ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)",
            params![
                row,
                terms.len() as i64,
                speaker,
                fingerprint(entry),
                entry.id,
                entry.kind == Kind::Transcript,
                entry.project.as_deref().unwrap_or_default(),
                entry.thread,
                entry.key,
                entry.title,
                entry.category,
                serde_json::json!(entry.tags).to_string(),
                entry.pinned,
                entry.forgotten,
                entry.created.as_millisecond(),
                entry.updated.as_millisecond(),
                entry.content,
            ],
        )?;
        if !entry.forgotten {
            let row = self.0.0.last_insert_rowid();
            self.run("INSERT INTO words (rowid, terms) VALUES (?1, ?2)", params![row, terms.join(" ")])?;
        }
        Ok(())
    }

    fn unindex(&self, row: Row) -> StoreResult<()> {
        self.run("DELETE FROM words WHERE rowid = ?1", [row])?;
        self.run("DELETE FROM vectors WHERE row = ?1", [row]).map(drop)
    }

    fn with_key(&self, entry: &Entry) -> StoreResult<Option<(Row, Entry)>> {
        let project = entry.project.as_deref().unwrap_or_default();
        Ok(self.select("project = ?1 AND key = ?2", params![project, entry.key])?.pop())
    }

    /// The same fact in the same scope. Two keys name two things, whatever their values.
    fn twin(&self, entry: &Entry) -> StoreResult<Option<(Row, Entry)>> {
        let mut alike = self.select("fingerprint = ?1 ORDER BY forgotten", [fingerprint(entry)])?.into_iter();
        Ok(alike.find(|(_, known)| {
            known.project == entry.project
                && (known.key.is_none() || entry.key.is_none())
                && known.essence() == entry.essence()
        }))
    }

    /// `REPLACE` would overwrite the entry that has the id, so a new one gets an id that is free.
    fn create(&self, mut entry: Entry) -> StoreResult<String> {
        while !self.select("id = ?1", [&entry.id])?.is_empty() {
            entry.id = toolrack_api::util::random_name('m');
        }
        self.put(None, &entry).map(|()| entry.id)
    }

    /// Saves a new entry, unless its key or its content is known. A forgotten one that it matches comes back.
    pub fn save(&self, mut new: Entry) -> StoreResult<(String, Action)> {
        let (row, known, merged, action) = if let Some((row, known)) = self.with_key(&new)? {
            (new.id, new.thread, new.created) = (known.id.clone(), known.thread.clone(), known.created);
            if !known.forgotten {
                let tags = if new.tags.is_empty() { known.tags.clone() } else { Vec::new() };
                new.adopt_labels(Entry { tags, ..known.clone() });
                new.pinned = known.pinned;
            }
            (row, known, new, Action::Updated)
        } else if let Some((row, known)) = self.twin(&new)? {
            let updated = if known.forgotten { now() } else { known.updated };
            let mut merged = Entry { forgotten: false, updated, ..known.clone() };
            merged.adopt_labels(new);
            (row, known, merged, Action::Duplicate)
        } else {
            return Ok((self.create(new)?, Action::Created));
        };
        if merged != known {
            self.put(Some(row), &merged)?;
        }
        Ok((merged.id, if known.forgotten { Action::Created } else { action }))
    }

    pub fn pin(&self, row: Row, pinned: bool) -> StoreResult<()> {
        self.run("UPDATE entries SET pinned = ?2 WHERE row = ?1", params![row, pinned]).map(drop)
    }

    /// Deletes an entry. Its bytes stay in the files until they are scrubbed.
    pub fn erase(&self, row: Row) -> StoreResult<()> {
        self.unindex(row)?;
        self.run("DELETE FROM entries WHERE row = ?1", [row])?;
        self.run("UPDATE state SET epoch = random(), scrubs_due = scrubs_due + 1", []).map(drop)
    }

    /// Merges entries from elsewhere, each with whether it came with its time. Of two versions the later one stays, and
    /// one with no time never replaces what the store had.
    pub fn import(&self, entries: Vec<(Entry, bool)>) -> StoreResult<Imported> {
        let mut imported = Imported::default();
        let last_own: Row = self.0.0.query_row("SELECT coalesce(max(row), 0) FROM entries", [], |row| row.get(0))?;
        for (mut entry, is_dated) in entries {
            let mut same = self.select("id = ?1", [&entry.id])?.pop();
            if same.as_ref().is_some_and(|(_, known)| known.project != entry.project) {
                // A copy for another project. Its id follows from the original's, so that a second import finds it.
                entry.id = id_from(&format!("{}\n{:?}", entry.id, entry.project));
                same = self.select("id = ?1", [&entry.id])?.pop();
            }
            match self.with_key(&entry)?.or(same) {
                None => match self.twin(&entry)?.filter(|(row, _)| *row <= last_own || !is_dated) {
                    Some((_, twin)) if entry.forgotten || twin.forgotten => imported.unchanged += 1,
                    Some(_) => imported.unchanged += self.save(entry).map(|_| 1)?,
                    None => imported.created += self.put(None, &entry).map(|()| 1)?,
                },
                Some((row, known)) if if is_dated { known.updated >= entry.updated } else { row <= last_own } => {
                    imported.unchanged += 1
                }
                Some((row, known)) => {
                    imported.updated += self.put(Some(row), &Entry { id: known.id, ..entry }).map(|()| 1)?
                }
            }
        }
        self.run("UPDATE state SET epoch = random()", [])?;
        Ok(imported)
    }

    /// Keeps an entry's embedding, unless the entry has changed since `revision`.
    pub fn put_vector(&self, row: Row, revision: i64, model: &str, data: &[u8]) -> StoreResult<()> {
        let sql = "INSERT OR IGNORE INTO vectors (row, model, data)
                   SELECT row, ?3, ?4 FROM entries WHERE row = ?1 AND revision = ?2";
        self.run(sql, params![row, revision, model, data]).map(drop)
    }
}

/// Erased text lingers in the index's old segments, in free pages and in the log, so all three are written anew.
pub(super) fn scrub(store: &Connection) -> StoreResult<()> {
    let due: i64 = store.query_row("SELECT scrubs_due FROM state", [], |row| row.get(0))?;
    if due == 0 {
        return Ok(());
    }
    store.execute_batch("INSERT INTO words (words) VALUES ('rebuild'); VACUUM")?;
    if store.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        return Err(error!(Timeout, "another program is still reading the store").into());
    }
    store.execute("UPDATE state SET scrubs_due = 0 WHERE scrubs_due = ?1", [due])?;
    Ok(())
}
