//! The store, and the only module that speaks SQL. All that it takes and gives is plain data.
//!
//! A [`Store`] lends a [`Reader`] or a [`Writer`] for the length of one transaction. Their methods are in `reads`,
//! `index`, `writes` and `import`, in SQL that both databases understand. What differs is behind the trait in
//! `transaction`, which `sqlite` and `postgres` implement.

mod error;
mod filter;
mod import;
mod index;
mod postgres;
mod projects;
mod reads;
mod sqlite;
mod transaction;
mod writes;

use std::path::PathBuf;

use toolrack_api::Result;
use toolrack_store::Database;

use self::sqlite::SqliteStore;
use self::transaction::Transaction;
pub(crate) use error::{StoreError, StoreResult};
pub(crate) use filter::Filter;
pub use import::Imported;
pub(crate) use import::IncomingEntry;
pub(crate) use index::Summary;
pub(crate) use reads::{Facet, FacetCount, Order, Side, StoredEntry};
pub(crate) use writes::SaveAction;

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
    transaction: &'a dyn Transaction,
    /// What the `project` column holds for the caller's personal entries.
    personal: &'a str,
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

pub(crate) enum Store {
    Local(SqliteStore),
    Shared(Database),
}

impl Store {
    /// It is opened on first use.
    pub fn new(database: Option<Database>, local_file: PathBuf) -> Self {
        match database {
            Some(database) => Self::Shared(database),
            None => Self::Local(SqliteStore::at(local_file)),
        }
    }

    pub fn database(&self) -> Option<&Database> {
        match self {
            Self::Local(_) => None,
            Self::Shared(database) => Some(database),
        }
    }

    pub fn read<T>(&mut self, personal: &str, work: impl FnOnce(&Reader) -> StoreResult<T>) -> Result<T> {
        let work = |transaction: &dyn Transaction| work(&Reader { transaction, personal });
        match self {
            Self::Local(store) => store.read(work),
            Self::Shared(database) => postgres::read(database, work),
        }
    }

    /// The change lasts when this returns. Changes take turns, also those of other processes.
    pub fn write<T>(&mut self, personal: &str, work: impl FnOnce(&Writer) -> StoreResult<T>) -> Result<T> {
        let work = |transaction: &dyn Transaction| work(&Writer { reader: Reader { transaction, personal } });
        match self {
            Self::Local(store) => store.write(work),
            Self::Shared(database) => postgres::write(database, work),
        }
    }

    /// Removes every trace of the erased entries from the store's files. Those of PostgreSQL are beyond its reach.
    pub fn scrub(&mut self) -> Result<()> {
        match self {
            Self::Local(store) => store.scrub(),
            Self::Shared(_) => Ok(()),
        }
    }
}
