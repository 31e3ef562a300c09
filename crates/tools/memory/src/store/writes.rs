//! Saving, changing and erasing entries.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::util::sha256;
use toolrack_ranking::{terms_in, words};
use toolrack_store::values;

use super::filter::tags_as_json;
use super::{EntryVersion, Row, StoreResult, StoredEntry, Writer};
use crate::entry::{Entry, Kind, now, random_id};

/// As many as always fit a positive `i64`.
const FINGERPRINT_HEX_DIGITS: usize = 15;
/// A new pin or label makes an entry this much later. An import then takes it for a later version, and its date stays.
const LABEL_STEP_MILLISECONDS: i64 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SaveAction {
    Created,
    Updated,
    Duplicate,
}

/// What a save did.
pub(crate) struct Saved {
    pub id: String,
    pub action: SaveAction,
}

impl Writer<'_> {
    /// Saves a new entry, unless its key or its content is known. A forgotten one that it matches comes back.
    pub fn save(&self, new: Entry) -> StoreResult<Saved> {
        if let Some(known) = self.find_by_key_of(&new)? {
            let merged = merge_same_key(&known.entry, new);
            return self.save_over(known, merged, SaveAction::Updated);
        }
        if let Some(known) = self.find_duplicate_of(&new)? {
            let merged = merge_duplicate(&known.entry, new);
            return self.save_over(known, merged, SaveAction::Duplicate);
        }
        self.create(new)
    }

    fn save_over(&self, known: StoredEntry, merged: Entry, action: SaveAction) -> StoreResult<Saved> {
        if merged != known.entry {
            self.replace(known.row, &merged)?;
        }
        // To the caller, an entry that comes back is new.
        let action = if known.entry.forgotten { SaveAction::Created } else { action };
        Ok(Saved { id: merged.id, action })
    }

    fn create(&self, mut entry: Entry) -> StoreResult<Saved> {
        // `insert` would fail on an entry that has the same id.
        while self.find_by_id(&entry.id)?.is_some() {
            entry.id = random_id();
        }
        self.insert(&entry)?;
        Ok(Saved { id: entry.id, action: SaveAction::Created })
    }

    /// Writes the entry in a new row.
    pub(super) fn insert(&self, entry: &Entry) -> StoreResult<()> {
        self.write_and_index(None, entry)
    }

    /// Writes the entry over the one in `row`.
    pub fn replace(&self, row: Row, entry: &Entry) -> StoreResult<()> {
        self.remove_from_index(row)?;
        self.write_and_index(Some(row), entry)
    }

    pub fn pin(&self, row: Row, pinned: bool) -> StoreResult<()> {
        let sql = "UPDATE entries SET pinned = ?2, updated = updated + ?3 WHERE row = ?1 AND pinned <> ?2";
        self.transaction.execute(sql, values![row, pinned, LABEL_STEP_MILLISECONDS])
    }

    /// Deletes an entry. Its bytes stay in the files until they are scrubbed.
    pub fn erase(&self, row: Row) -> StoreResult<()> {
        self.remove_from_index(row)?;
        self.transaction.execute("DELETE FROM entries WHERE row = ?1", values![row])?;
        self.transaction.start_epoch(true)
    }

    /// Keeps an entry's embedding, unless the entry has changed since `version`.
    pub fn put_vector(&self, version: EntryVersion, model: &str, data: &[u8]) -> StoreResult<()> {
        self.transaction.put_vector(version, model, data)
    }

    /// The entry with this id, of whichever project.
    pub(super) fn find_by_id(&self, id: &str) -> StoreResult<Option<StoredEntry>> {
        self.select_last("id = ?1", values![id])
    }

    /// The entry with the same key in the same project.
    pub(super) fn find_by_key_of(&self, entry: &Entry) -> StoreResult<Option<StoredEntry>> {
        self.select_last("project = ?1 AND key = ?2", values![self.project_column(entry), entry.key.as_deref()])
    }

    /// The same fact in the same project, and one that is not forgotten if there is a choice.
    pub(super) fn find_duplicate_of(&self, entry: &Entry) -> StoreResult<Option<StoredEntry>> {
        // Many keys may have one value, and none of them is a duplicate of another.
        let condition = match entry.key {
            Some(_) => "fingerprint = ?1 AND key IS NULL ORDER BY forgotten",
            None => "fingerprint = ?1 ORDER BY forgotten",
        };
        let alike = self.select(condition, values![fingerprint(entry)])?;
        Ok(alike.into_iter().find(|known| is_same_fact(&known.entry, entry)))
    }

    fn write_and_index(&self, row: Option<Row>, entry: &Entry) -> StoreResult<()> {
        const COLUMNS: &str = "(revision, length, speaker, fingerprint, id, is_transcript, project, thread, key, title,
            type, tags, pinned, forgotten, created, updated, content)";
        const VALUES: &str = "((SELECT coalesce(max(revision), 0) + 1 FROM entries),
            ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)";
        let sql = match row {
            Some(_) => format!("UPDATE entries SET {COLUMNS} = {VALUES} WHERE row = ?1 RETURNING row"),
            None => format!("INSERT INTO entries {COLUMNS} VALUES {VALUES} RETURNING row"),
        };

        let (terms, speaker, tags) = (terms_of(entry), speaker_term(entry), tags_as_json(&entry.tags));
        let values = values![
            row,
            terms.len() as i64,
            speaker.as_deref(),
            fingerprint(entry),
            &entry.id,
            entry.kind == Kind::Transcript,
            self.project_column(entry),
            &entry.thread,
            entry.key.as_deref(),
            entry.title.as_deref(),
            entry.category.as_deref(),
            &tags,
            entry.pinned,
            entry.forgotten,
            entry.created.as_millisecond(),
            entry.updated.as_millisecond(),
            &entry.content,
        ];
        match self.transaction.integers(&sql, values)?.pop() {
            Some(row) if !entry.forgotten => self.transaction.add_terms(row, &terms.join(" ")),
            _ => Ok(()),
        }
    }

    fn remove_from_index(&self, row: Row) -> StoreResult<()> {
        self.transaction.remove_terms(row)?;
        self.transaction.execute("DELETE FROM vectors WHERE row = ?1", values![row])
    }

    fn project_column<'a>(&'a self, entry: &'a Entry) -> &'a str {
        entry.project.as_deref().unwrap_or(self.personal)
    }
}

/// `new` takes the place of `known`. Its pin stays, and so do the labels that `new` lacks, unless they are of a
/// forgotten fact that `new` does not repeat.
fn merge_same_key(known: &Entry, new: Entry) -> Entry {
    let mut merged = Entry { id: known.id.clone(), thread: known.thread.clone(), created: known.created, ..new };
    if known.forgotten && known.normalized_content() != merged.normalized_content() {
        return merged;
    }

    let mut inherited = known.clone();
    if !merged.tags.is_empty() {
        // New tags replace the old ones.
        inherited.tags.clear();
    }
    merged.adopt_labels(inherited);
    merged.pinned = known.pinned;
    merged
}

/// `known` stays, and takes the labels of `new`.
fn merge_duplicate(known: &Entry, new: Entry) -> Entry {
    let mut merged = known.clone();
    if merged.forgotten {
        merged.forgotten = false;
        merged.updated = now();
    }
    merged.title = new.title.clone().or(merged.title);
    merged.category = new.category.clone().or(merged.category);
    merged.adopt_labels(new);
    if merged != *known {
        let later = merged.updated.checked_add(SignedDuration::from_millis(LABEL_STEP_MILLISECONDS));
        merged.updated = later.unwrap_or(merged.updated);
    }
    merged
}

fn is_same_fact(a: &Entry, b: &Entry) -> bool {
    // Two keys name two things, whatever their values.
    let both_have_keys = a.key.is_some() && b.key.is_some();
    a.project == b.project && !both_have_keys && a.normalized_content() == b.normalized_content()
}

/// A hash by which a fact's duplicates are found. A turn has none, since it may well be said twice.
fn fingerprint(entry: &Entry) -> Option<i64> {
    if entry.kind != Kind::Fact {
        return None;
    }
    let hash = sha256(entry.normalized_content().as_bytes());
    i64::from_str_radix(&hash[..FINGERPRINT_HEX_DIGITS], 16).ok()
}

/// The first term of the name of a turn's speaker.
fn speaker_term(entry: &Entry) -> Option<String> {
    let name = entry.speech().speaker?;
    let first_word = words(name).into_iter().next()?;
    Some(first_word.term)
}

/// The terms that find an entry. The title counts twice.
fn terms_of(entry: &Entry) -> Vec<String> {
    let labels = [&entry.title, &entry.title, &entry.key, &entry.category];
    let mut texts: Vec<&String> = labels.into_iter().flatten().collect();
    texts.extend(&entry.tags);
    texts.push(&entry.content);
    terms_in(&texts)
}
