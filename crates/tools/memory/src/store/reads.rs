//! Entries by id, by thread and by filter.

use jiff::Timestamp;
use rusqlite::types::{FromSqlError, Type};
use rusqlite::{OptionalExtension, Params, params};
use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::{clip, error};

use super::filter::FILTER_CONDITION;
use super::{Filter, PERSONAL, Reader, Row, StoreResult};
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
        let found = self.select_last("row = ?1", [row])?;
        Ok(found.map(|stored| stored.entry))
    }

    /// The entry with this id or else this key, forgotten or not, if `project` sees it.
    pub fn find(&self, id: &str, project: &str) -> StoreResult<StoredEntry> {
        let values = params![id.trim(), project, personal_project(project)];
        if let Some(found) = self.select_last("id = ?1 AND project IN (?2, ?3)", values)? {
            return Ok(found);
        }
        // The project's own entry sorts last, so it wins over a personal one with the same key.
        if let Some(found) = self.select_last("key = ?1 AND project IN (?2, ?3) ORDER BY project", values)? {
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
        let values = params![middle.entry.thread, project, middle.row, count as i64, personal_project(project)];

        let found = self.select(&condition, values)?;
        Ok(found.into_iter().map(|stored| stored.entry).collect())
    }

    pub fn rows(&self, filter: &Filter, order: Order) -> StoreResult<Vec<Row>> {
        let order = match order {
            Order::LatestFirst => "updated DESC, row DESC",
            Order::AsSaved => "row",
        };
        let sql = format!("SELECT row FROM entries WHERE {FILTER_CONDITION} ORDER BY {order}");
        self.select_rows(&sql, filter.parameters())
    }

    /// Each value with its number of entries: threads with the latest first, the others with the commonest.
    pub fn counts(&self, filter: &Filter, facet: Facet) -> StoreResult<Vec<FacetCount>> {
        let value = match facet {
            Facet::Tag => "tag.value",
            Facet::Type => "type",
            Facet::Thread => "thread",
        };
        let tables = match facet {
            Facet::Tag => "entries, json_each(tags) AS tag",
            Facet::Type | Facet::Thread => "entries",
        };
        let order = match facet {
            Facet::Tag | Facet::Type => "2 DESC, 1",
            Facet::Thread => "max(row) DESC",
        };
        let sql = format!(
            "SELECT {value}, count(*) FROM {tables}
             WHERE {value} != '' AND {FILTER_CONDITION}
             GROUP BY 1 ORDER BY {order}"
        );

        let mut statement = self.connection.prepare(&sql)?;
        let counts = statement.query_map(filter.parameters(), read_count)?;
        Ok(counts.collect::<Result<_, _>>()?)
    }

    /// The row that comes next after `row`, of whichever project.
    pub fn row_after(&self, row: Row) -> StoreResult<Option<Row>> {
        let sql = "SELECT row FROM entries WHERE row > ?1 ORDER BY row LIMIT 1";
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_row([row], |columns| columns.get(0)).optional()?)
    }

    /// The entries that meet `condition`, which is the SQL after `WHERE`.
    pub(super) fn select(&self, condition: &str, values: impl Params) -> StoreResult<Vec<StoredEntry>> {
        let sql = format!("SELECT {ENTRY_COLUMNS} FROM entries WHERE {condition}");
        let mut statement = self.connection.prepare_cached(&sql)?;
        let entries = statement.query_map(values, read_entry)?;
        Ok(entries.collect::<Result<_, _>>()?)
    }

    pub(super) fn select_last(&self, condition: &str, values: impl Params) -> StoreResult<Option<StoredEntry>> {
        Ok(self.select(condition, values)?.pop())
    }

    /// Runs a query whose one column is an entry's row.
    pub(super) fn select_rows(&self, sql: &str, values: impl Params) -> StoreResult<Vec<Row>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(values, |columns| columns.get(0))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

/// The value of `project` that finds personal entries. If `project` does not see them it is NULL, which finds none.
fn personal_project(project: &str) -> Option<&'static str> {
    sees_personal(project).then_some(PERSONAL)
}

fn read_count(columns: &rusqlite::Row) -> rusqlite::Result<FacetCount> {
    Ok(FacetCount { name: columns.get(0)?, count: columns.get(1)? })
}

/// Reads [`ENTRY_COLUMNS`].
fn read_entry(columns: &rusqlite::Row) -> rusqlite::Result<StoredEntry> {
    let entry = Entry {
        id: columns.get(1)?,
        kind: if columns.get(2)? { Kind::Transcript } else { Kind::Fact },
        project: read_project(columns, 3)?,
        thread: columns.get(4)?,
        key: columns.get(5)?,
        title: columns.get(6)?,
        category: columns.get(7)?,
        tags: read_tags(columns, 8)?,
        pinned: columns.get(9)?,
        forgotten: columns.get(10)?,
        created: read_time(columns, 11)?,
        updated: read_time(columns, 12)?,
        content: columns.get(13)?,
    };
    Ok(StoredEntry { row: columns.get(0)?, entry })
}

fn read_project(columns: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<String>> {
    let project: String = columns.get(column)?;
    Ok(if project == PERSONAL { None } else { Some(project) })
}

fn read_tags(columns: &rusqlite::Row, column: usize) -> rusqlite::Result<Vec<String>> {
    let json: String = columns.get(column)?;
    serde_json::from_str(&json).map_err(|_| unreadable(column))
}

fn read_time(columns: &rusqlite::Row, column: usize) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(columns.get(column)?).map_err(|_| unreadable(column))
}

fn unreadable(column: usize) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, FromSqlError::InvalidType.into())
}
