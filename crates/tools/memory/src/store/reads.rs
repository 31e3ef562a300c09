//! Entries by id, by thread and by filter.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::{clip, error};
use toolrack_store::{Value, values};

use super::transaction::Columns;
use super::{Filter, Reader, Row, StoreError, StoreResult};
use crate::entry::{Entry, Kind};
use crate::scope::sees_personal;

const ENTRY_COLUMNS: &str =
    "row, id, is_transcript, project, thread, key, title, type, tags, pinned, forgotten, created, updated, content";
/// How much of an unknown id an error repeats.
const SHOWN_ID_BYTES: usize = 80;

/// An entry, and its place in the store.
pub(crate) struct StoredEntry {
    pub row: Row,
    pub entry: Entry,
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    LatestFirst,
    AsSaved,
}

/// One side of an entry in its thread.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Earlier,
    Later,
}

/// What entries can be counted by.
#[derive(Clone, Copy)]
pub(crate) enum Facet {
    Tag,
    Type,
    Thread,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct FacetCount {
    /// The tag, type or thread.
    pub name: String,
    /// How many entries have it.
    pub count: i64,
}

impl Reader<'_> {
    pub fn entry_at(&self, row: Row) -> StoreResult<Option<Entry>> {
        let found = self.select_last("row = ?1", values![row])?;
        Ok(found.map(|stored| stored.entry))
    }

    /// The entry with this id or else this key, forgotten or not, if `project` sees it.
    pub fn find(&self, id: &str, project: &str) -> StoreResult<StoredEntry> {
        let values = values![id.trim(), project, self.personal_seen_by(project)];
        if let Some(found) = self.select_last("id = ?1 AND project IN (?2, ?3)", values)? {
            return Ok(found);
        }
        // The project's own entry sorts last, so it wins over a personal one with the same key.
        if let Some(found) = self.select_last("key = ?1 AND project IN (?2, ?3) ORDER BY project = ?2", values)? {
            return Ok(found);
        }

        let id = clip(id, SHOWN_ID_BYTES);
        Err(error!(NotFound, "no memory has the id {id:?}; memory_search and memory_browse give ids").into())
    }

    /// Like `find`, but a forgotten entry is not found.
    pub fn find_remembered(&self, id: &str, project: &str) -> StoreResult<StoredEntry> {
        let found = self.find(id, project)?;
        if found.entry.forgotten {
            return Err(error!(NotFound, "{} was forgotten", found.entry.id).into());
        }
        Ok(found)
    }

    /// Up to `count` entries on one side of `middle` in its thread, the nearest first.
    pub fn neighbours(&self, middle: &StoredEntry, project: &str, side: Side, count: usize) -> StoreResult<Vec<Entry>> {
        let side = match side {
            Side::Earlier => "row < ?3 ORDER BY row DESC",
            Side::Later => "row > ?3 ORDER BY row",
        };
        let condition = format!("thread = ?1 AND project IN (?2, ?5) AND NOT forgotten AND {side} LIMIT ?4");
        let values = values![&middle.entry.thread, project, middle.row, count as i64, self.personal_seen_by(project)];

        let found = self.select(&condition, values)?;
        Ok(found.into_iter().map(|stored| stored.entry).collect())
    }

    pub fn rows(&self, filter: &Filter, order: Order) -> StoreResult<Vec<Row>> {
        let order = match order {
            Order::LatestFirst => "updated DESC, row DESC",
            Order::AsSaved => "row",
        };
        self.query_filtered("SELECT row FROM entries WHERE", filter, &format!("ORDER BY {order}"), |row| row.integer(0))
    }

    /// Each value with its number of entries: threads with the latest first, the others with the commonest.
    pub fn counts(&self, filter: &Filter, facet: Facet) -> StoreResult<Vec<FacetCount>> {
        let value = match facet {
            Facet::Tag => "tag.value",
            Facet::Type => "type",
            Facet::Thread => "thread",
        };
        let tables = match facet {
            Facet::Tag => format!("entries, {} AS tag", self.transaction.elements_of("tags")),
            Facet::Type | Facet::Thread => "entries".into(),
        };
        let order = match facet {
            Facet::Tag | Facet::Type => "2 DESC, 1",
            Facet::Thread => "max(row) DESC",
        };
        let start = format!("SELECT {value}, count(*) FROM {tables} WHERE {value} != '' AND");
        self.query_filtered(&start, filter, &format!("GROUP BY 1 ORDER BY {order}"), read_count)
    }

    /// The next `count` entries after `row`, of whichever project.
    pub fn entries_after(&self, row: Row, count: usize) -> StoreResult<Vec<StoredEntry>> {
        self.select("row > ?1 ORDER BY row LIMIT ?2", values![row, count as i64])
    }

    /// The entries that meet `condition`, which is the SQL after `WHERE`.
    pub(super) fn select(&self, condition: &str, values: &[Value]) -> StoreResult<Vec<StoredEntry>> {
        let sql = format!("SELECT {ENTRY_COLUMNS} FROM entries WHERE {condition}");
        self.transaction.query(&sql, values, |columns| read_entry(columns, self.personal))
    }

    pub(super) fn select_last(&self, condition: &str, values: &[Value]) -> StoreResult<Option<StoredEntry>> {
        Ok(self.select(condition, values)?.pop())
    }

    /// The value of `project` that finds personal entries. If `project` does not see them it is NULL, which finds none.
    fn personal_seen_by(&self, project: &str) -> Option<&str> {
        sees_personal(project).then_some(self.personal)
    }
}

fn read_count(columns: &dyn Columns) -> StoreResult<FacetCount> {
    Ok(FacetCount { name: columns.text(0)?, count: columns.integer(1)? })
}

/// Reads [`ENTRY_COLUMNS`].
fn read_entry(columns: &dyn Columns, personal: &str) -> StoreResult<StoredEntry> {
    let entry = Entry {
        id: columns.text(1)?,
        kind: if columns.flag(2)? { Kind::Transcript } else { Kind::Fact },
        project: Some(columns.text(3)?).filter(|project| project != personal),
        thread: columns.text(4)?,
        key: columns.optional_text(5)?,
        title: columns.optional_text(6)?,
        category: columns.optional_text(7)?,
        tags: serde_json::from_str(&columns.text(8)?).map_err(|_| unreadable("tags"))?,
        pinned: columns.flag(9)?,
        forgotten: columns.flag(10)?,
        created: read_time(columns, 11)?,
        updated: read_time(columns, 12)?,
        content: columns.text(13)?,
    };
    Ok(StoredEntry { row: columns.integer(0)?, entry })
}

fn read_time(columns: &dyn Columns, column: usize) -> StoreResult<Timestamp> {
    Timestamp::from_millisecond(columns.integer(column)?).map_err(|_| unreadable("times"))
}

fn unreadable(what: &str) -> StoreError {
    StoreError::Damaged(format!("an entry's {what} cannot be read"))
}
