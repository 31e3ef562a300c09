//! The store, and the only module that speaks SQL. All that it takes and gives is plain data.
//!
//! A [`Store`] lends a [`Reader`] or a [`Writer`] for the length of one transaction. Their methods are in `reads`,
//! `index`, `writes` and `import`. The tables are in `format`.

mod error;
mod filter;
mod format;
mod import;
mod index;
mod projects;
mod reads;
mod writes;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, TransactionBehavior};
use toolrack_api::fs::{create_private_dir, identity};
use toolrack_api::{Error, Result};

pub(crate) use error::{StoreError, StoreResult};
pub(crate) use filter::Filter;
pub use import::Imported;
pub(crate) use import::IncomingEntry;
pub(crate) use index::Summary;
pub(crate) use reads::{Facet, FacetCount, Order, Side, StoredEntry};
pub(crate) use writes::SaveAction;

/// How long a change waits for that of another process.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
const CACHED_STATEMENTS: usize = 40;
/// What the `project` column holds for a personal entry.
const PERSONAL: &str = "";

/// An entry's place in this store, in the order of saving.
pub(crate) type Row = i64;

/// An entry as it was at one time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EntryVersion {
    pub row: Row,
    pub revision: i64,
}

/// One consistent view of the store.
pub(crate) struct Reader<'a> {
    connection: &'a Connection,
}

/// A change, of which all or nothing lands. It can also read.
pub(crate) struct Writer<'a> {
    reader: Reader<'a>,
}

impl<'a> std::ops::Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

/// The store at a path. It is opened on first use, and again if the file is replaced.
pub(crate) struct Store {
    path: PathBuf,
    open: Option<OpenStore>,
}

impl Store {
    pub fn at(path: PathBuf) -> Self {
        Self { path, open: None }
    }

    pub fn read<T>(&mut self, work: impl FnOnce(&Reader) -> StoreResult<T>) -> Result<T> {
        self.with_open(|open| {
            let snapshot = open.connection.transaction()?;
            format::require_current(&snapshot)?;
            work(&Reader { connection: &snapshot })
        })
    }

    /// The change is on disk when this returns.
    pub fn write<T>(&mut self, work: impl FnOnce(&Writer) -> StoreResult<T>) -> Result<T> {
        self.with_open(|open| {
            open.prepare_for_writing()?;

            let change = open.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            format::require_current(&change)?;
            let result = work(&Writer { reader: Reader { connection: &change } })?;
            change.commit()?;
            Ok(result)
        })
    }

    /// Removes every trace of the erased entries from the store's files.
    pub fn scrub(&mut self) -> Result<()> {
        self.with_open(|open| writes::scrub(&open.connection))
    }

    fn with_open<T>(&mut self, work: impl FnOnce(&mut OpenStore) -> StoreResult<T>) -> Result<T> {
        let mut open = match self.take_if_current() {
            Some(open) => open,
            None => OpenStore::connect(&self.path).map_err(|error| error.explain(&self.path))?,
        };

        let result = work(&mut open);
        if result.as_ref().is_err_and(StoreError::forbids_changes) {
            // It is closed here, and that must not write its log into it.
            let _ = open.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        } else {
            self.open = Some(open);
        }
        result.map_err(|error| error.explain(&self.path))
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
        let _ = writes::scrub(&self.connection);
        Ok(())
    }
}
