//! Entries by id, by thread and by filter.

use jiff::Timestamp;
use rusqlite::types::{FromSqlError, Type};
use rusqlite::{OptionalExtension, Params, ToSql, params};
use toolrack_api::{clip, error};

use super::{Reader, Row, StoreResult};
use crate::entry::{Entry, Kind, Scope};

const COLUMNS: &str =
    "row, id, is_transcript, project, thread, key, title, type, tags, pinned, forgotten, created, updated, content";

/// Which of the entries that a project sees.
#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    pub project: String,
    pub scope: Option<Scope>,
    pub kind: Option<Kind>,
    pub category: Option<String>,
    /// An entry must have them all.
    pub tags: Vec<String>,
    pub thread: Option<String>,
    pub pinned: Option<bool>,
    /// The forgotten ones in place of the others.
    pub forgotten: bool,
}

const FILTERED: &str = "project IN (?1, ?2) AND forgotten = ?3 AND (?4 IS NULL OR is_transcript = ?4)
    AND (?5 IS NULL OR entries.type = ?5) AND (?6 IS NULL OR thread = ?6) AND (?7 IS NULL OR pinned = ?7)
    AND (?8 = '[]' OR tags != '[]' AND NOT EXISTS (
        SELECT value FROM json_each(?8) EXCEPT SELECT value FROM json_each(tags)))";

/// What personal entries have for a project, if `project` sees them.
fn personal(project: &str) -> Option<&'static str> {
    crate::entry::sees_personal(project).then_some("")
}

impl Filter {
    pub fn all_in(project: &str) -> Self {
        Self { project: project.into(), ..Self::default() }
    }

    fn parameters(&self) -> impl Params + '_ {
        let owner = |unless: Scope, name| (self.scope != Some(unless)).then_some(name);
        let values: [Box<dyn ToSql + '_>; 8] = [
            Box::new(owner(Scope::Personal, self.project.as_str())),
            Box::new(owner(Scope::Project, "").and(personal(&self.project))),
            Box::new(self.forgotten),
            Box::new(self.kind.map(|kind| kind == Kind::Transcript)),
            Box::new(&self.category),
            Box::new(&self.thread),
            Box::new(self.pinned),
            Box::new(serde_json::json!(self.tags).to_string()),
        ];
        rusqlite::params_from_iter(values)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    LatestFirst,
    AsSaved,
}

/// What entries can be counted by.
#[derive(Clone, Copy)]
pub(crate) enum Facet {
    Tag,
    Type,
    Thread,
}

fn entry(row: &rusqlite::Row) -> rusqlite::Result<(Row, Entry)> {
    let unreadable =
        |column| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, FromSqlError::InvalidType.into());
    let time = |column| Timestamp::from_millisecond(row.get(column)?).map_err(|_| unreadable(column));
    let entry = Entry {
        id: row.get(1)?,
        kind: if row.get(2)? { Kind::Transcript } else { Kind::Fact },
        project: Some(row.get::<_, String>(3)?).filter(|project| !project.is_empty()),
        thread: row.get(4)?,
        key: row.get(5)?,
        title: row.get(6)?,
        category: row.get(7)?,
        tags: serde_json::from_str(&row.get::<_, String>(8)?).map_err(|_| unreadable(8))?,
        pinned: row.get(9)?,
        forgotten: row.get(10)?,
        created: time(11)?,
        updated: time(12)?,
        content: row.get(13)?,
    };
    Ok((row.get(0)?, entry))
}

impl Reader<'_> {
    pub(super) fn select(&self, condition: &str, values: impl Params) -> StoreResult<Vec<(Row, Entry)>> {
        let mut statement = self.0.prepare_cached(&format!("SELECT {COLUMNS} FROM entries WHERE {condition}"))?;
        Ok(statement.query_map(values, entry)?.collect::<Result<_, _>>()?)
    }

    pub fn at(&self, row: Row) -> StoreResult<Option<Entry>> {
        Ok(self.select("row = ?1", [row])?.pop().map(|(_, entry)| entry))
    }

    /// The entry with this id, forgotten or not, if `project` sees it.
    pub fn by_id(&self, id: &str, project: &str) -> StoreResult<(Row, Entry)> {
        let seen = (id.trim(), project, personal(project));
        let found = self.select("id = ?1 AND project IN (?2, ?3)", seen)?.pop();
        let keyed = || self.select("key = ?1 AND project IN (?2, ?3) ORDER BY project", seen);
        let found = if found.is_none() { keyed()?.pop() } else { found };
        Ok(found.ok_or_else(|| {
            error!(NotFound, "no memory has the id {:?}; memory_search and memory_browse give ids", clip(id, 80))
        })?)
    }

    /// Like `by_id`, but a forgotten entry is not found.
    pub fn remembered(&self, id: &str, project: &str) -> StoreResult<(Row, Entry)> {
        match self.by_id(id, project)? {
            (_, entry) if entry.forgotten => Err(error!(NotFound, "{} was forgotten", entry.id).into()),
            found => Ok(found),
        }
    }

    /// Up to `count` entries of the thread on one side of `row`, the nearest first.
    pub fn beside(&self, row: Row, thread: &str, project: &str, later: bool, count: usize) -> StoreResult<Vec<Entry>> {
        let side = if later { "row > ?3 ORDER BY row" } else { "row < ?3 ORDER BY row DESC" };
        let condition = format!("thread = ?1 AND project IN (?2, ?5) AND NOT forgotten AND {side} LIMIT ?4");
        let found = self.select(&condition, params![thread, project, row, count as i64, personal(project)])?;
        Ok(found.into_iter().map(|(_, entry)| entry).collect())
    }

    pub fn rows(&self, filter: &Filter, order: Order) -> StoreResult<Vec<Row>> {
        let order = match order {
            Order::LatestFirst => "updated DESC, row DESC",
            Order::AsSaved => "row",
        };
        let mut statement =
            self.0.prepare_cached(&format!("SELECT row FROM entries WHERE {FILTERED} ORDER BY {order}"))?;
        Ok(statement.query_map(filter.parameters(), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Each value with its number of entries: threads with the latest first, the others with the commonest.
    pub fn counts(&self, filter: &Filter, facet: Facet) -> StoreResult<Vec<(String, i64)>> {
        let (name, source, order) = match facet {
            Facet::Tag => ("tag.value", "entries, json_each(tags) AS tag", "2 DESC, 1"),
            Facet::Type => ("type", "entries", "2 DESC, 1"),
            Facet::Thread => ("thread", "entries", "max(row) DESC"),
        };
        let sql = format!(
            "SELECT {name}, count(*) FROM {source} WHERE {name} != '' AND {FILTERED} GROUP BY 1 ORDER BY {order}"
        );
        Ok(self.0.prepare(&sql)?.query_map(filter.parameters(), |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// The row that comes next after `row`, of whichever project.
    pub fn row_after(&self, row: Row) -> StoreResult<Option<Row>> {
        let mut statement = self.0.prepare_cached("SELECT row FROM entries WHERE row > ?1 ORDER BY row LIMIT 1")?;
        Ok(statement.query_row([row], |row| row.get(0)).optional()?)
    }
}
