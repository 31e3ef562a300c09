//! SQLite's side of a transaction. FTS5 indexes the terms.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, params, params_from_iter};
use toolrack_ranking::Term;
use toolrack_store::{Value, values};

use crate::store::transaction::{Columns, TakeRow, Transaction};
use crate::store::{EntryVersion, Row, StoreResult};

impl Columns for rusqlite::Row<'_> {
    fn integer(&self, column: usize) -> StoreResult<i64> {
        Ok(self.get(column)?)
    }

    fn flag(&self, column: usize) -> StoreResult<bool> {
        Ok(self.get(column)?)
    }

    fn text(&self, column: usize) -> StoreResult<String> {
        Ok(self.get(column)?)
    }

    fn optional_text(&self, column: usize) -> StoreResult<Option<String>> {
        Ok(self.get(column)?)
    }
}

fn to_sqlite<'a>(value: &Value<'a>) -> ValueRef<'a> {
    match *value {
        Value::Integer(Some(number)) => ValueRef::Integer(number),
        Value::Flag(Some(flag)) => ValueRef::Integer(flag.into()),
        Value::Text(Some(text)) => text.into(),
        Value::Integer(None) | Value::Flag(None) | Value::Text(None) => ValueRef::Null,
    }
}

impl Transaction for Connection {
    fn each_row(&self, sql: &str, values: &[Value], take: TakeRow) -> StoreResult<()> {
        let mut statement = self.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(values.iter().map(to_sqlite)))?;
        while let Some(row) = rows.next()? {
            take(row)?;
        }
        Ok(())
    }

    fn elements_of(&self, json: &str) -> String {
        format!("json_each({json})")
    }

    fn occurrences(&self, term: &Term) -> StoreResult<Vec<Row>> {
        const EACH_USE: &str = "SELECT doc FROM occurrences WHERE term = ?1";
        const MATCHING: &str = "SELECT rowid FROM words WHERE words MATCH ?1";
        const CONTAINING: &str = "SELECT row FROM entries WHERE instr(content, ?1) ORDER BY row";

        // A term is letters and digits, so it cannot close its quotes.
        let (sql, text) = match term {
            Term::Word(word) => (EACH_USE, word.clone()),
            Term::Prefix(start) => (MATCHING, format!("\"{start}\" *")),
            Term::Phrase(words) => (MATCHING, format!("\"{}\"", words.join(" "))),
            Term::Literal(text) => (CONTAINING, text.clone()),
        };
        let mut statement = self.prepare_cached(sql)?;
        let rows = statement.query_map([text], |columns| columns.get(0))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn add_terms(&self, row: Row, terms: &str) -> StoreResult<()> {
        <dyn Transaction>::execute(self, "INSERT INTO words (rowid, terms) VALUES (?1, ?2)", values![row, terms])
    }

    fn remove_terms(&self, row: Row) -> StoreResult<()> {
        <dyn Transaction>::execute(self, "DELETE FROM words WHERE rowid = ?1", values![row])
    }

    fn put_vector(&self, version: EntryVersion, model: &str, data: &[u8]) -> StoreResult<()> {
        let sql = "INSERT OR IGNORE INTO vectors (row, model, data)
                   SELECT row, ?3, ?4 FROM entries WHERE row = ?1 AND revision = ?2";
        self.prepare_cached(sql)?.execute(params![version.row, version.revision, model, data])?;
        Ok(())
    }

    fn vectors_since(&self, serial: i64, model: &str, take: &mut dyn FnMut(Row, Vec<u8>)) -> StoreResult<i64> {
        let sql = "SELECT serial, row, iif(model = ?2, data, NULL) FROM vectors WHERE serial > ?1 ORDER BY serial";
        let mut statement = self.prepare_cached(sql)?;
        let mut vectors = statement.query(params![serial, model])?;

        let mut last_serial = serial;
        while let Some(columns) = vectors.next()? {
            last_serial = columns.get(0)?;
            if let Some(data) = columns.get(2)? {
                take(columns.get(1)?, data);
            }
        }
        Ok(last_serial)
    }

    fn start_epoch(&self, erased: bool) -> StoreResult<()> {
        let sql = "UPDATE state SET epoch = random(), scrubs_due = scrubs_due + ?1";
        <dyn Transaction>::execute(self, sql, values![erased])
    }
}
