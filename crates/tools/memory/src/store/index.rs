//! What a search reads: where terms occur, and what has changed since it last looked.

use rusqlite::params;

use toolrack_ranking::Term;

use super::{Reader, Row, StoreResult};

/// What ranking needs to know of an entry.
pub(crate) struct Summary {
    pub row: Row,
    pub revision: i64,
    /// In terms.
    pub length: u32,
    pub speaker: Option<String>,
    pub is_transcript: bool,
    /// Empty for a personal entry.
    pub project: String,
    pub thread: String,
    pub forgotten: bool,
}

const SUMMARY_COLUMNS: &str = "row, revision, length, speaker, is_transcript, project, thread, forgotten";

/// Reads [`SUMMARY_COLUMNS`].
fn read_summary(columns: &rusqlite::Row) -> rusqlite::Result<Summary> {
    Ok(Summary {
        row: columns.get(0)?,
        revision: columns.get(1)?,
        length: columns.get(2)?,
        speaker: columns.get(3)?,
        is_transcript: columns.get(4)?,
        project: columns.get(5)?,
        thread: columns.get(6)?,
        forgotten: columns.get(7)?,
    })
}

impl Reader<'_> {
    /// A row for each time that `term` occurs, in order. Only a word is counted more than once in an entry.
    pub fn occurrences(&self, term: &Term) -> StoreResult<Vec<Row>> {
        const EACH_USE: &str = "SELECT doc FROM occurrences WHERE term = ?1";
        const MATCHING: &str = "SELECT rowid FROM words WHERE words MATCH ?1";
        const CONTAINING: &str = "SELECT row FROM entries WHERE instr(content, ?1) ORDER BY row";

        // A term is letters and digits, so it cannot close its quotes.
        match term {
            Term::Word(word) => self.select_rows(EACH_USE, [word]),
            Term::Prefix(start) => self.select_rows(MATCHING, [format!("\"{start}\" *")]),
            Term::Phrase(words) => self.select_rows(MATCHING, [format!("\"{}\"", words.join(" "))]),
            Term::Literal(text) => self.select_rows(CONTAINING, [text]),
        }
    }

    /// A number that changes when entries are erased or moved. What was read under another must be read anew.
    pub fn epoch(&self) -> StoreResult<i64> {
        let mut statement = self.connection.prepare_cached("SELECT epoch FROM state")?;
        Ok(statement.query_row([], |columns| columns.get(0))?)
    }

    /// The entries that were saved or changed after `revision`, in the order of their rows.
    pub fn changed_since(&self, revision: i64) -> StoreResult<Vec<Summary>> {
        let sql = format!("SELECT {SUMMARY_COLUMNS} FROM entries WHERE revision > ?1");
        let mut statement = self.connection.prepare_cached(&sql)?;
        let mut summaries = statement.query_map([revision], read_summary)?.collect::<Result<Vec<_>, _>>()?;
        summaries.sort_unstable_by_key(|summary| summary.row);
        Ok(summaries)
    }

    /// Hands over the embeddings by `model` that were stored after `serial`, and gives the last serial of any model.
    pub fn vectors_since(&self, serial: i64, model: &str, mut take: impl FnMut(Row, Vec<u8>)) -> StoreResult<i64> {
        let sql = "SELECT serial, row, iif(model = ?2, data, NULL) FROM vectors WHERE serial > ?1 ORDER BY serial";
        let mut statement = self.connection.prepare_cached(sql)?;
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
}
