//! What a search reads: where terms occur, and what has changed since it last looked.

use toolrack_ranking::Term;
use toolrack_store::values;

use super::transaction::Columns;
use super::{Reader, Row, StoreError, StoreResult};

/// What ranking needs to know of an entry.
pub(crate) struct Summary {
    pub row: Row,
    pub revision: i64,
    /// In terms.
    pub length: u32,
    pub speaker: Option<String>,
    pub is_transcript: bool,
    /// As its column has it.
    pub project: String,
    pub thread: String,
    pub forgotten: bool,
}

const SUMMARY_COLUMNS: &str = "row, revision, length, speaker, is_transcript, project, thread, forgotten";

/// Reads [`SUMMARY_COLUMNS`].
fn read_summary(columns: &dyn Columns) -> StoreResult<Summary> {
    Ok(Summary {
        row: columns.integer(0)?,
        revision: columns.integer(1)?,
        length: columns.integer(2)? as u32,
        speaker: columns.optional_text(3)?,
        is_transcript: columns.flag(4)?,
        project: columns.text(5)?,
        thread: columns.text(6)?,
        forgotten: columns.flag(7)?,
    })
}

impl Reader<'_> {
    /// The `project` of a [`Summary`] that is one of the caller's personal entries.
    pub fn personal(&self) -> &str {
        self.personal
    }

    /// A row for each time that `term` occurs, in order. Only a word is counted more than once in an entry.
    pub fn occurrences(&self, term: &Term) -> StoreResult<Vec<Row>> {
        self.transaction.occurrences(term)
    }

    /// A number that changes when entries are erased or moved. What was read under another must be read anew.
    pub fn epoch(&self) -> StoreResult<i64> {
        let epoch = self.transaction.integers("SELECT epoch FROM state", &[])?.pop();
        epoch.ok_or_else(|| StoreError::Damaged("the table state is empty".into()))
    }

    /// The entries that were saved or changed after `revision`, in the order of their rows.
    pub fn changed_since(&self, revision: i64) -> StoreResult<Vec<Summary>> {
        let sql = format!("SELECT {SUMMARY_COLUMNS} FROM entries WHERE revision > ?1");
        let mut summaries = self.transaction.query(&sql, values![revision], read_summary)?;
        summaries.sort_unstable_by_key(|summary| summary.row);
        Ok(summaries)
    }

    /// Hands over the embeddings by `model` that were stored after `serial`, and gives the last serial of any model.
    pub fn vectors_since(&self, serial: i64, model: &str, mut take: impl FnMut(Row, Vec<u8>)) -> StoreResult<i64> {
        self.transaction.vectors_since(serial, model, &mut take)
    }
}
