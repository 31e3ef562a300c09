//! What the store needs of a database.

use toolrack_ranking::Term;
use toolrack_store::Value;

use super::{EntryVersion, Row, StoreResult};

/// One row of an answer.
pub(super) trait Columns {
    fn integer(&self, column: usize) -> StoreResult<i64>;
    fn flag(&self, column: usize) -> StoreResult<bool>;
    fn text(&self, column: usize) -> StoreResult<String>;
    fn optional_text(&self, column: usize) -> StoreResult<Option<String>>;
}

pub(super) type TakeRow<'a> = &'a mut dyn FnMut(&dyn Columns) -> StoreResult<()>;

pub(super) trait Transaction {
    /// Runs one statement, whose parameters are `?1` and so on.
    fn each_row(&self, sql: &str, values: &[Value], take: TakeRow) -> StoreResult<()>;

    /// SQL for a table whose column `value` has the texts of a JSON array.
    fn elements_of(&self, json: &str) -> String;

    /// A row for each time that `term` occurs, in order. Only a word is counted more than once in an entry.
    fn occurrences(&self, term: &Term) -> StoreResult<Vec<Row>>;

    /// `terms` are parted by spaces.
    fn add_terms(&self, row: Row, terms: &str) -> StoreResult<()>;

    fn remove_terms(&self, row: Row) -> StoreResult<()>;

    /// Keeps an entry's embedding, unless the entry has changed since `version`.
    fn put_vector(&self, version: EntryVersion, model: &str, data: &[u8]) -> StoreResult<()>;

    /// Hands over the embeddings by `model` that were stored after `serial`, and gives the last serial of any model.
    fn vectors_since(&self, serial: i64, model: &str, take: &mut dyn FnMut(Row, Vec<u8>)) -> StoreResult<i64>;

    /// Has every process read the entries anew. `erased` says that a scrub is due.
    fn start_epoch(&self, erased: bool) -> StoreResult<()>;
}

impl dyn Transaction + '_ {
    pub fn query<T>(
        &self,
        sql: &str,
        values: &[Value],
        read: impl Fn(&dyn Columns) -> StoreResult<T>,
    ) -> StoreResult<Vec<T>> {
        let mut found = Vec::new();
        self.each_row(sql, values, &mut |columns| {
            found.push(read(columns)?);
            Ok(())
        })?;
        Ok(found)
    }

    /// Runs a query whose one column is a number.
    pub fn integers(&self, sql: &str, values: &[Value]) -> StoreResult<Vec<i64>> {
        self.query(sql, values, |columns| columns.integer(0))
    }

    pub fn execute(&self, sql: &str, values: &[Value]) -> StoreResult<()> {
        self.each_row(sql, values, &mut |_| Ok(()))
    }
}
