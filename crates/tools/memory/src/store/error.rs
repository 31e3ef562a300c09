//! What can go wrong in the store, and how a caller is told.

use std::fmt::Display;

use rusqlite::ErrorCode as SqliteCode;
use toolrack_api::{Error, error};

pub(crate) type StoreResult<T> = Result<T, StoreError>;

/// Why a step inside the store failed.
#[derive(Debug)]
pub(crate) enum StoreError {
    Sql(rusqlite::Error),
    /// With how the damage shows.
    Damaged(String),
    /// A later toolrack brought the store to this version.
    Newer(i64),
    /// It is no fault of the store, and has its message already.
    Other(Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        let is_corrupt =
            matches!(error.sqlite_error_code(), Some(SqliteCode::DatabaseCorrupt | SqliteCode::NotADatabase));
        let has_unreadable_value =
            matches!(error, rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::FromSqlConversionFailure(..));
        if is_corrupt || has_unreadable_value { Self::Damaged(error.to_string()) } else { Self::Sql(error) }
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl StoreError {
    /// Whether the store's files must be left just as they are.
    pub(super) fn forbids_changes(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Newer(_))
    }

    /// The error for the caller, about the store at `path`.
    pub(super) fn explain(self, path: impl Display) -> Error {
        match self {
            Self::Other(error) => error,
            Self::Damaged(how) => error!(
                Failed,
                "the memory store {path} is damaged ({how}), and was left as it is. A person can restore it from a \
                 backup, or move it aside with its -wal file to start anew"
            ),
            Self::Newer(version) => error!(
                Unsupported,
                "the memory store {path} has the newer format {version}, and was left as it is; upgrade toolrack"
            ),
            Self::Sql(cause) => {
                let error = match cause.sqlite_error_code() {
                    Some(SqliteCode::DatabaseBusy) => error!(Timeout, "another program keeps {path} locked; try again"),
                    Some(SqliteCode::DiskFull) => error!(Failed, "{path}: the disk is full; free some space"),
                    Some(SqliteCode::ReadOnly | SqliteCode::CannotOpen | SqliteCode::PermissionDenied) => error!(
                        Unavailable,
                        "the memory store {path} or its folder is read-only, and must be writable: {cause}"
                    ),
                    _ => error!(Failed, "the memory store {path} failed: {cause}"),
                };
                error.with_source(cause)
            }
        }
    }
}
