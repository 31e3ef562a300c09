//! The store in PostgreSQL, which any number of servers can share.

use toolrack_api::Result;
use toolrack_ranking::Term;
use toolrack_store::{Connection, Database, Schema, Value, values};

use super::transaction::{Columns, TakeRow, Transaction};
use super::{EntryVersion, Row, StoreResult};
use crate::embed::Embedding;

const SCHEMA: Schema = Schema { name: "memory", migrations: &[VERSION_1] };

/// `sqlite/format.rs` explains the columns. Text is ordered by its bytes, as it is there.
const VERSION_1: &str = r#"
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE TABLE entries (
        row bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        revision bigint NOT NULL,
        length bigint NOT NULL,
        speaker text,
        fingerprint bigint,
        id text NOT NULL UNIQUE,
        is_transcript boolean NOT NULL,
        project text NOT NULL,
        thread text NOT NULL,
        key text,
        title text,
        type text COLLATE "C",
        tags text COLLATE "C" NOT NULL,
        pinned boolean NOT NULL,
        forgotten boolean NOT NULL,
        created bigint NOT NULL,
        updated bigint NOT NULL,
        content text NOT NULL
    );
    CREATE INDEX ON entries (revision);
    CREATE INDEX ON entries (thread);
    CREATE INDEX ON entries (fingerprint) WHERE fingerprint IS NOT NULL;
    CREATE UNIQUE INDEX ON entries (project, key) WHERE key IS NOT NULL;

    -- A term is cut to what an index can hold. The key has the count, so that a search for a word reads no table.
    CREATE TABLE occurrences (
        term text COLLATE "C",
        row bigint,
        places bigint[] NOT NULL,
        count bigint GENERATED ALWAYS AS (cardinality(places)) STORED,
        PRIMARY KEY (term, row) INCLUDE (count)
    );
    CREATE INDEX ON occurrences (row);

    CREATE TABLE vectors (
        serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        row bigint NOT NULL,
        model text NOT NULL,
        parts vector[] NOT NULL,
        UNIQUE (row, model)
    );

    CREATE TABLE state (epoch bigint NOT NULL);
    INSERT INTO state VALUES (random() * 1e15)"#;

const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// With one change at a time, rows and revisions are committed in their order, which the catalog relies on. The timeout
/// keeps a server that has frozen from holding up the others.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '15s'; SELECT FROM state FOR UPDATE";

pub(super) fn read<T>(database: &Database, work: impl FnOnce(&dyn Transaction) -> StoreResult<T>) -> Result<T> {
    in_transaction(database, BEGIN_READING, work)
}

pub(super) fn write<T>(database: &Database, work: impl FnOnce(&dyn Transaction) -> StoreResult<T>) -> Result<T> {
    in_transaction(database, BEGIN_WRITING, work)
}

fn in_transaction<T>(
    database: &Database,
    begin: &str,
    work: impl FnOnce(&dyn Transaction) -> StoreResult<T>,
) -> Result<T> {
    let done = database.with(&SCHEMA, |connection| connection.transaction(begin, || work(connection)));
    done.map_err(|error| error.explain("in the database"))
}

impl Columns for toolrack_store::Row {
    fn integer(&self, column: usize) -> StoreResult<i64> {
        Ok(self.integer(column)?)
    }

    fn flag(&self, column: usize) -> StoreResult<bool> {
        Ok(self.flag(column)?)
    }

    fn text(&self, column: usize) -> StoreResult<String> {
        Ok(self.text(column)?)
    }

    fn optional_text(&self, column: usize) -> StoreResult<Option<String>> {
        Ok(self.optional_text(column)?)
    }
}

impl Transaction for Connection {
    fn each_row(&self, sql: &str, values: &[Value], take: TakeRow) -> StoreResult<()> {
        for row in self.query(&sql.replace('?', "$"), values)? {
            take(&row)?;
        }
        Ok(())
    }

    fn elements_of(&self, json: &str) -> String {
        format!("json_array_elements_text({json}::json)")
    }

    fn occurrences(&self, term: &Term) -> StoreResult<Vec<Row>> {
        const STARTING: &str =
            "SELECT DISTINCT row FROM occurrences WHERE term >= ?1 AND term < ?1 || chr(1114111) ORDER BY row";
        // Each word's place, less its place in the phrase, is where the phrase would start. All must agree.
        const IN_SEQUENCE: &str = "SELECT DISTINCT row
            FROM unnest(string_to_array(?1, ' ')) WITH ORDINALITY AS phrase (word, number)
            JOIN occurrences ON term = left(word, 500), unnest(places) AS place
            GROUP BY row, place - number HAVING count(*) = cardinality(string_to_array(?1, ' ')) ORDER BY row";
        const CONTAINING: &str = "SELECT row FROM entries WHERE strpos(content, ?1) > 0 ORDER BY row";

        let (sql, text) = match term {
            Term::Word(word) => return each_use(self, word),
            Term::Prefix(start) => (STARTING, start.clone()),
            Term::Phrase(words) => (IN_SEQUENCE, words.join(" ")),
            Term::Literal(text) => (CONTAINING, text.clone()),
        };
        <dyn Transaction>::integers(self, sql, values![&text])
    }

    fn add_terms(&self, row: Row, terms: &str) -> StoreResult<()> {
        let sql = "INSERT INTO occurrences SELECT left(word, 500), $1, array_agg(place)
                   FROM unnest(string_to_array($2, ' ')) WITH ORDINALITY AS words (word, place) GROUP BY 1";
        self.query(sql, values![row, terms])?;
        Ok(())
    }

    fn remove_terms(&self, row: Row) -> StoreResult<()> {
        self.query("DELETE FROM occurrences WHERE row = $1", values![row])?;
        Ok(())
    }

    fn put_vector(&self, version: EntryVersion, model: &str, data: &[u8]) -> StoreResult<()> {
        let vectors = Embedding::from_bytes(data.into()).to_vectors();
        let parts: Vec<String> = vectors.iter().map(|vector| format!("{vector:?}")).collect();
        let sql = "INSERT INTO vectors (row, model, parts)
                   SELECT row, $3, string_to_array($4, ';')::vector[] FROM entries WHERE row = $1 AND revision = $2
                   ON CONFLICT DO NOTHING";
        self.query(sql, values![version.row, version.revision, model, &parts.join(";")])?;
        Ok(())
    }

    fn vectors_since(&self, serial: i64, model: &str, take: &mut dyn FnMut(Row, Vec<u8>)) -> StoreResult<i64> {
        // In pages, since a vector arrives at four times the size that it is kept in.
        let sql = "SELECT serial, row, CASE WHEN model = $2 THEN array(SELECT vector_send(unnest(parts))) END
                   FROM vectors WHERE serial > $1 ORDER BY serial LIMIT 1000";
        let mut last_serial = serial;
        loop {
            let rows = self.query(sql, values![last_serial, model])?;
            if rows.is_empty() {
                return Ok(last_serial);
            }
            for row in rows {
                last_serial = row.integer(0)?;
                let Some(parts) = row.optional_byte_strings(2)? else { continue };
                let vectors: Vec<Vec<f32>> = parts.into_iter().map(read_vector).collect();
                take(row.integer(1)?, Embedding::from_vectors(&vectors).bytes().into());
            }
        }
    }

    fn start_epoch(&self, _erased: bool) -> StoreResult<()> {
        Ok(self.run("UPDATE state SET epoch = random() * 1e15")?)
    }
}

/// A common word is in so many entries that they come as two arrays, and not as a row each.
fn each_use(connection: &Connection, word: &str) -> StoreResult<Vec<Row>> {
    let sql = "SELECT array_agg(row), array_agg(count) FROM occurrences WHERE term = left($1, 500) GROUP BY term";
    let mut uses = Vec::new();
    for found in connection.query(sql, values![word])? {
        for (row, count) in found.integers(0)?.into_iter().zip(found.integers(1)?) {
            uses.extend(std::iter::repeat_n(row, count as usize));
        }
    }
    uses.sort_unstable();
    Ok(uses)
}

/// pgvector sends four bytes of header, and then big-endian floats.
fn read_vector(bytes: &[u8]) -> Vec<f32> {
    let (words, _) = bytes.as_chunks();
    words.iter().skip(1).map(|&word| f32::from_be_bytes(word)).collect()
}
