//! The store, and the only module that speaks SQL. All that it takes and gives is plain data.

mod format;
mod index;
mod reads;
mod writes;

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode as Sqlite};
use toolrack_api::fs::create_private_dir;
use toolrack_api::{Error, Result, error};

pub(crate) use index::{Marks, Summary, Term};
pub(crate) use reads::{Facet, Filter, Order};
pub(crate) use writes::Action;
pub use writes::Imported;

/// How long a change waits for that of another process.
const PATIENCE: Duration = Duration::from_secs(20);

/// An entry's place in this store, in the order of saving.
pub(crate) type Row = i64;

/// Why a step inside the store failed.
#[derive(Debug)]
pub(crate) enum StoreError {
    Sql(rusqlite::Error),
    Damaged(String),
    Newer(i64),
    Other(Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match (&error, error.sqlite_error_code()) {
            (_, Some(Sqlite::DatabaseCorrupt | Sqlite::NotADatabase))
            | (rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::FromSqlConversionFailure(..), _) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Sql(error),
        }
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub(crate) type StoreResult<T> = std::result::Result<T, StoreError>;

/// One consistent view of the store.
pub(crate) struct Reader<'a>(&'a Connection);

/// A change, of which all or nothing lands.
pub(crate) struct Writer<'a>(Reader<'a>);

impl<'a> std::ops::Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.0
    }
}

struct Open {
    connection: Connection,
    file: Option<(u64, u64)>,
    is_inspected: bool,
}

/// The store at a path. It is opened on first use, and again if the file is replaced.
pub(crate) struct Store {
    path: PathBuf,
    open: Option<Open>,
}

impl Store {
    pub fn at(path: PathBuf) -> Self {
        Self { path, open: None }
    }

    pub fn read<T>(&mut self, work: impl FnOnce(&Reader) -> StoreResult<T>) -> Result<T> {
        self.with(|open| {
            let snapshot = open.connection.transaction()?;
            format::require_current(&snapshot)?;
            work(&Reader(&snapshot))
        })
    }

    /// The change is on disk when this returns.
    pub fn write<T>(&mut self, work: impl FnOnce(&Writer) -> StoreResult<T>) -> Result<T> {
        self.with(|open| {
            if !open.is_inspected {
                format::inspect(&open.connection)?;
                open.is_inspected = true;
                // A killed process may have left this undone. If it fails now, it stays due.
                let _ = writes::scrub(&open.connection);
            }
            let change = open.connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            format::require_current(&change)?;
            let result = work(&Writer(Reader(&change)))?;
            change.commit()?;
            Ok(result)
        })
    }

    /// Removes every trace of the erased entries from the store's files.
    pub fn scrub(&mut self) -> Result<()> {
        self.with(|open| writes::scrub(&open.connection))
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut Open) -> StoreResult<T>) -> Result<T> {
        let open = self.open.take().filter(|open| open.file == toolrack_api::fs::identity(&self.path));
        let mut open = open.map_or_else(|| self.connect(), Ok).map_err(|fault| self.explain(fault))?;
        let result = work(&mut open);
        if matches!(result, Err(StoreError::Damaged(_) | StoreError::Newer(_))) {
            let _ = open.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        } else {
            self.open = Some(open);
        }
        result.map_err(|fault| self.explain(fault))
    }

    fn connect(&self) -> StoreResult<Open> {
        self.path
            .parent()
            .map_or(Ok(()), create_private_dir)
            .map_err(|cause| Error::io(self.path.display(), &cause))?;
        let mut connection = Connection::open(&self.path)?;
        // Until the store is known to be ours, closing must not fold its log into it.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.busy_timeout(PATIENCE)?;
        connection.set_prepared_statement_cache_capacity(40);
        format::prepare(&mut connection, format::MIGRATIONS)?;
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(Open { connection, file: toolrack_api::fs::identity(&self.path), is_inspected: false })
    }

    fn explain(&self, fault: StoreError) -> Error {
        let path = self.path.display();
        match fault {
            StoreError::Other(error) => error,
            StoreError::Damaged(how) => error!(
                Failed,
                "the memory store {path} is damaged ({how}), and was left as it is. A person can restore it from a \
                 backup, or move it aside with its -wal file to start anew"
            ),
            StoreError::Newer(version) => error!(
                Unsupported,
                "the memory store {path} has the newer format {version}, and was left as it is; upgrade toolrack"
            ),
            StoreError::Sql(cause) => match cause.sqlite_error_code() {
                Some(Sqlite::DatabaseBusy) => error!(Timeout, "another program keeps {path} locked; try again"),
                Some(Sqlite::DiskFull) => error!(Failed, "{path}: the disk is full; free some space"),
                Some(Sqlite::ReadOnly | Sqlite::CannotOpen | Sqlite::PermissionDenied) => {
                    error!(
                        Unavailable,
                        "the memory store {path} or its folder is read-only, and must be writable: {cause}"
                    )
                }
                _ => error!(Failed, "the memory store {path} failed: {cause}"),
            },
        }
    }
}
