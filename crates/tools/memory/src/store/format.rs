//! The store's layout, its version, and the way from each version to the next.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{PATIENCE, StoreError, StoreResult};

/// "TRme", which tells toolrack's store from another program's database.
const APPLICATION_ID: i64 = 0x5452_6d65;
/// Reading a larger store through would hold up a process's first save, so its damage shows only where it is met.
const MAX_INSPECTED_BYTES: i64 = 64 << 20;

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

fn version(store: &Connection, newest: usize) -> StoreResult<usize> {
    let facts = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_user_version, pragma_application_id";
    match store.query_row(facts, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (version, APPLICATION_ID, _) if version > newest as i64 => Err(StoreError::Newer(version)),
        (version @ 1.., APPLICATION_ID, _) => Ok(version as usize),
        _ => Err(StoreError::Damaged("it is not toolrack's".into())),
    }
}

/// A newer toolrack may migrate the store while this one has it open.
pub(super) fn require_current(store: &Connection) -> StoreResult<()> {
    match store.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))? {
        version if version == MIGRATIONS.len() as i64 => Ok(()),
        version => Err(StoreError::Newer(version)),
    }
}

/// Sets the connection up, and brings a new or older store to the last version in one transaction.
pub(super) fn prepare(store: &mut Connection, migrations: &[Migration]) -> StoreResult<()> {
    let found = version(store, migrations.len())?;
    store.execute_batch("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000")?;
    if found == migrations.len() {
        return Ok(());
    }
    // SQLite does not wait by itself when two processes both switch a new store to its log.
    let deadline = Instant::now() + PATIENCE;
    while let Err(error) = store.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let change = store.transaction_with_behavior(TransactionBehavior::Immediate)?;
    migrations.iter().skip(version(&change, migrations.len())?).try_for_each(|step| step(&change))?;
    change.pragma_update(None, "application_id", APPLICATION_ID)?;
    change.pragma_update(None, "user_version", migrations.len() as i64)?;
    Ok(change.commit()?)
}

/// Looks for damage, before a change could spread it.
pub(super) fn inspect(store: &Connection) -> StoreResult<()> {
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    if store.query_row(size, [], |row| row.get::<_, i64>(0))? > MAX_INSPECTED_BYTES {
        return Ok(());
    }
    // By table, since a check of the whole would also compare the index with every entry's words.
    for table in ["entries", "vectors", "state", "words_data", "words_idx", "words_content"] {
        let verdict: String = store.query_row(&format!("PRAGMA quick_check({table})"), [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(StoreError::Damaged(format!("the table {table} fails SQLite's check")));
        }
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
