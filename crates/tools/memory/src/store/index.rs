//! What a search reads: where terms occur, and what has changed since it last looked.

use rusqlite::params;

use super::{Reader, Row, StoreResult};

/// Something to look up.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Term {
    Word(String),
    Prefix(String),
    /// Words that follow one another.
    Phrase(Vec<String>),
    /// Exact text, for a query with no word in it. It reads every entry.
    Literal(String),
}

/// How far a process has followed the store.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Marks {
    pub epoch: i64,
    pub revision: i64,
    pub vector: i64,
}

/// What ranking needs to know of an entry.
pub(crate) struct Summary {
    pub row: Row,
    pub revision: i64,
    pub length: u32,
    pub speaker: Option<String>,
    pub is_transcript: bool,
    /// Empty for a personal entry.
    pub project: String,
    pub thread: String,
    pub forgotten: bool,
}

impl Reader<'_> {
    /// A row for each time that `term` occurs, in order. Only a word is counted more than once in an entry.
    pub fn occurrences(&self, term: &Term) -> StoreResult<Vec<Row>> {
        const MATCHING: &str = "SELECT rowid FROM words WHERE words MATCH ?1";
        // A term is letters and digits, so it cannot close its quotes.
        let (sql, value) = match term {
            Term::Word(word) => ("SELECT doc FROM occurrences WHERE term = ?1", word.clone()),
            Term::Prefix(start) => (MATCHING, format!("\"{start}\" *")),
            Term::Phrase(words) => (MATCHING, format!("\"{}\"", words.join(" "))),
            Term::Literal(text) => ("SELECT row FROM entries WHERE instr(content, ?1) ORDER BY row", text.clone()),
        };
        Ok(self.0.prepare_cached(sql)?.query_map([value], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn epoch(&self) -> StoreResult<i64> {
        Ok(self.0.prepare_cached("SELECT epoch FROM state")?.query_row([], |row| row.get(0))?)
    }

    /// The entries that were saved or changed after `revision`, in the order of their rows.
    pub fn changed_since(&self, revision: i64) -> StoreResult<Vec<Summary>> {
        let mut statement = self.0.prepare_cached(
            "SELECT row, revision, length, speaker, is_transcript, project, thread, forgotten
             FROM entries WHERE revision > ?1",
        )?;
        let summaries = statement.query_map([revision], |found| {
            let (row, revision, length, speaker, is_transcript, project, thread, forgotten) = found.try_into()?;
            Ok(Summary { row, revision, length, speaker, is_transcript, project, thread, forgotten })
        })?;
        let mut summaries: Vec<_> = summaries.collect::<Result<_, _>>()?;
        summaries.sort_unstable_by_key(|summary| summary.row);
        Ok(summaries)
    }

    /// Hands over the embeddings by `model` that were stored after `serial`, and gives the last serial.
    pub fn vectors_since(&self, mut serial: i64, model: &str, mut take: impl FnMut(Row, Vec<u8>)) -> StoreResult<i64> {
        let sql = "SELECT serial, row, iif(model = ?2, data, NULL) FROM vectors WHERE serial > ?1 ORDER BY serial";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut found = statement.query(params![serial, model])?;
        while let Some(vector) = found.next()? {
            serial = vector.get(0)?;
            if let Some(data) = vector.get(2)? {
                take(vector.get(1)?, data);
            }
        }
        Ok(serial)
    }
}
