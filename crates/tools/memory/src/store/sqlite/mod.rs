//! The store as a local file, which several processes can share. `format` has its tables.

mod format;
mod transaction;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, TransactionBehavior};
use toolrack_api::fs::{create_private_dir, identity};
use toolrack_api::{Error, Result, error};

use super::{StoreError, StoreResult, Transaction};

/// How long a change waits for that of another process.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
const CACHED_STATEMENTS: usize = 40;

/// The store at a path. It is opened on first use, and again if the file is replaced.
pub(crate) struct SqliteStore {
    path: PathBuf,
    open: Option<OpenStore>,
}

impl SqliteStore {
    pub fn at(path: PathBuf) -> Self {
        Self { path, open: None }
    }

    pub(super) fn read<T>(&mut self, work: impl FnOnce(&dyn Transaction) -> StoreResult<T>) -> Result<T> {
        self.with_open(|open| {
            let snapshot = open.connection.transaction()?;
            format::require_current(&snapshot)?;
            work(&*snapshot)
        })
    }

    /// The change is on disk when this returns.
    pub(super) fn write<T>(&mut self, work: impl FnOnce(&dyn Transaction) -> StoreResult<T>) -> Result<T> {
        self.with_open(|open| {
            open.prepare_for_writing()?;

            let change = open.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            format::require_current(&change)?;
            let result = work(&*change)?;
            change.commit()?;
            Ok(result)
        })
    }

    /// Removes every trace of the erased entries from the store's files.
    pub fn scrub(&mut self) -> Result<()> {
        self.with_open(|open| scrub(&open.connection))
    }

    fn with_open<T>(&mut self, work: impl FnOnce(&mut OpenStore) -> StoreResult<T>) -> Result<T> {
        let mut open = match self.take_if_current() {
            Some(open) => open,
            None => OpenStore::connect(&self.path).map_err(|error| error.explain(self.path.display()))?,
        };

        let result = work(&mut open);
        if result.as_ref().is_err_and(StoreError::forbids_changes) {
            // It is closed here, and that must not write its log into it.
            let _ = open.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        } else {
            self.open = Some(open);
        }
        result.map_err(|error| error.explain(self.path.display()))
    }

    /// Takes the open store. If its file has been replaced, it is closed instead.
    fn take_if_current(&mut self) -> Option<OpenStore> {
        let open = self.open.take()?;
        if open.file_identity == identity(&self.path) { Some(open) } else { None }
    }
}

struct OpenStore {
    connection: Connection,
    file_identity: Option<(u64, u64)>,
    is_checked_for_damage: bool,
}

impl OpenStore {
    fn connect(path: &Path) -> StoreResult<Self> {
        if let Some(folder) = path.parent() {
            create_private_dir(folder).map_err(|cause| Error::io(path.display(), &cause))?;
        }

        let mut connection = Connection::open(path)?;
        // Until the store is known to be ours, closing must not write its log into it.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        format::prepare(&mut connection, format::MIGRATIONS)?;
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

        Ok(Self { connection, file_identity: identity(path), is_checked_for_damage: false })
    }

    /// Does what comes before a connection's first change.
    fn prepare_for_writing(&mut self) -> StoreResult<()> {
        if self.is_checked_for_damage {
            return Ok(());
        }
        format::check_for_damage(&self.connection)?;
        self.is_checked_for_damage = true;

        // A killed process may have left this undone. If it fails now, it stays due.
        let _ = scrub(&self.connection);
        Ok(())
    }
}

/// Erased text lingers in the index's old segments, in free pages and in the log, so all three are written anew.
fn scrub(store: &Connection) -> StoreResult<()> {
    let due: i64 = store.query_row("SELECT scrubs_due FROM state", [], |columns| columns.get(0))?;
    if due == 0 {
        return Ok(());
    }

    store.execute_batch("INSERT INTO words (words) VALUES ('rebuild'); VACUUM")?;
    let is_blocked: bool = store.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |columns| columns.get(0))?;
    if is_blocked {
        return Err(error!(Timeout, "another program is still reading the store").into());
    }

    // If another process has erased an entry meanwhile, a scrub stays due.
    store.execute("UPDATE state SET scrubs_due = 0 WHERE scrubs_due = ?1", [due])?;
    Ok(())
}
