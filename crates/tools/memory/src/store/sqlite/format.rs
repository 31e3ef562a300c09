//! The store's layout, its version, and the way from each version to the next.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{BUSY_TIMEOUT, StoreError, StoreResult};

/// "TRme", which tells toolrack's store from another program's database.
const APPLICATION_ID: i64 = 0x5452_6d65;
/// Reading a larger store through would hold up a process's first save, so its damage shows only where it is met.
const MAX_CHECKED_BYTES: i64 = 64 << 20;
const BUSY_POLL_INTERVAL: Duration = Duration::from_millis(5);

type Migration = fn(&Connection) -> rusqlite::Result<()>;

/// Step N leads to version N + 1, which is kept in `user_version`. A released step never changes.
pub(super) const MIGRATIONS: &[Migration] = &[|store| store.execute_batch(VERSION_1)];

const VERSION_1: &str = "
    CREATE TABLE entries (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        revision INTEGER NOT NULL,    -- rises with each change to what a search sees
        length INTEGER NOT NULL,      -- in terms
        speaker TEXT,                 -- the first term of a turn's 'Name: '
        fingerprint INTEGER,          -- of a fact's content, whatever its case and spacing
        id TEXT NOT NULL UNIQUE,
        is_transcript INTEGER NOT NULL,
        project TEXT NOT NULL,        -- empty for a personal entry
        thread TEXT NOT NULL,
        key TEXT,
        title TEXT,
        type TEXT,
        tags TEXT NOT NULL,           -- a JSON array
        pinned INTEGER NOT NULL,
        forgotten INTEGER NOT NULL,
        created INTEGER NOT NULL,     -- Unix time in milliseconds
        updated INTEGER NOT NULL,
        content TEXT NOT NULL
    ) STRICT;
    CREATE INDEX by_revision ON entries (revision);
    CREATE INDEX by_thread ON entries (thread);
    CREATE INDEX by_fingerprint ON entries (fingerprint) WHERE fingerprint IS NOT NULL;
    CREATE UNIQUE INDEX by_key ON entries (project, key) WHERE key IS NOT NULL;

    CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = \"ascii tokenchars '+#'\", columnsize = 0);
    CREATE VIRTUAL TABLE occurrences USING fts5vocab (words, instance);

    CREATE TABLE vectors (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        row INTEGER NOT NULL,
        model TEXT NOT NULL,
        data BLOB NOT NULL,
        UNIQUE (row, model)
    ) STRICT;

    -- epoch changes when entries are erased or moved, so that every process reads them anew.
    CREATE TABLE state (epoch INTEGER NOT NULL, scrubs_due INTEGER NOT NULL) STRICT;
    INSERT INTO state VALUES (random(), 0);
";

/// Sets the connection up, and brings a new or older store to the last version in one transaction.
pub(super) fn prepare(store: &mut Connection, migrations: &[Migration]) -> StoreResult<()> {
    let newest = migrations.len();
    let version = read_version(store, newest)?;
    store.execute_batch("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000")?;
    if version == newest {
        return Ok(());
    }

    switch_to_write_ahead_log(store)?;

    let change = store.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated it meanwhile.
    let version = read_version(&change, newest)?;
    for migration in migrations.iter().skip(version) {
        migration(&change)?;
    }
    change.pragma_update(None, "application_id", APPLICATION_ID)?;
    change.pragma_update(None, "user_version", newest as i64)?;
    change.commit()?;
    Ok(())
}

/// A newer toolrack may migrate the store while this one has it open.
pub(super) fn require_current(store: &Connection) -> StoreResult<()> {
    let mut statement = store.prepare_cached("PRAGMA user_version")?;
    let version: i64 = statement.query_row([], |columns| columns.get(0))?;
    if version != MIGRATIONS.len() as i64 {
        return Err(StoreError::Newer(version));
    }
    Ok(())
}

/// Looks for damage, before a change could spread it.
pub(super) fn check_for_damage(store: &Connection) -> StoreResult<()> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let size: i64 = store.query_row(sql, [], |columns| columns.get(0))?;
    if size > MAX_CHECKED_BYTES {
        return Ok(());
    }

    // By table, since a check of the whole would also compare the index with every entry's words.
    for table in ["entries", "vectors", "state", "words_data", "words_idx", "words_content"] {
        let verdict: String = store.query_row(&format!("PRAGMA quick_check({table})"), [], |columns| columns.get(0))?;
        if verdict != "ok" {
            return Err(StoreError::Damaged(format!("the table {table} fails SQLite's check")));
        }
    }
    Ok(())
}

/// What tells whose database a file is.
struct Header {
    version: i64,
    application_id: i64,
    /// How many tables, indexes and the like it has.
    schema_size: i64,
}

/// The store's version, which is 0 for an empty database.
fn read_version(store: &Connection, newest: usize) -> StoreResult<usize> {
    let sql = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_user_version, pragma_application_id";
    let header = store.query_row(sql, [], |columns| {
        Ok(Header { version: columns.get(0)?, application_id: columns.get(1)?, schema_size: columns.get(2)? })
    })?;

    let is_empty = header.version == 0 && header.application_id == 0 && header.schema_size == 0;
    if is_empty {
        return Ok(0);
    }
    if header.application_id != APPLICATION_ID || header.version < 1 {
        return Err(StoreError::Damaged("it is not toolrack's".into()));
    }
    if header.version > newest as i64 {
        return Err(StoreError::Newer(header.version));
    }
    Ok(header.version as usize)
}

/// SQLite does not wait by itself when two processes both switch a new store, so this polls.
fn switch_to_write_ahead_log(store: &Connection) -> StoreResult<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    while let Err(error) = store.execute_batch("PRAGMA journal_mode = WAL") {
        let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        if !is_busy || Instant::now() > deadline {
            return Err(error.into());
        }
        std::thread::sleep(BUSY_POLL_INTERVAL);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_lands_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Connection::open(folder.path().join("store")).unwrap();
        prepare(&mut store, MIGRATIONS).unwrap();
        let add: Migration = |store| store.execute_batch("ALTER TABLE state ADD COLUMN later INTEGER DEFAULT 7");
        let fail: Migration = |store| store.execute_batch("DROP TABLE absent");
        let later = |store: &Connection| store.query_row("SELECT later FROM state", [], |row| row.get::<_, i64>(0));

        assert!(prepare(&mut store, &[MIGRATIONS, &[add, fail]].concat()).is_err());
        assert!(later(&store).is_err() && require_current(&store).is_ok());

        prepare(&mut store, &[MIGRATIONS, &[add]].concat()).unwrap();
        assert_eq!(later(&store), Ok(7));
        assert!(matches!(prepare(&mut store, MIGRATIONS), Err(StoreError::Newer(_))));
    }
}
