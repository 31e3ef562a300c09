//! Where the tasks' records are kept: in local `files`, or in the `database`. All of this blocks.

mod database;
mod files;
mod outbox;

use std::path::PathBuf;

use toolrack_api::Result;

pub(crate) use self::database::RecordTable;
pub(crate) use self::files::RecordFiles;

/// An `owner` is a text that stands for a workspace, a channel and a caller.
pub(crate) trait Records: Send {
    fn read(&self, id: &str) -> Result<Option<StoredRecord>>;

    /// The ids of the owner's records, and perhaps of others.
    fn newest_first(&self, owner: &str) -> Result<Vec<String>>;

    /// `None` if someone else holds the claim. A claim ends with the process that holds it.
    fn claim(&self, id: &str, owner: &str) -> Result<Option<Box<dyn Held>>>;
}

/// A record that nobody else may write, until this is dropped.
pub(crate) trait Held: Send {
    /// Replaces it in one step, and returns once that lasts.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
}

pub(crate) struct StoredRecord {
    pub bytes: Vec<u8>,
    pub is_claimed: bool,
    /// What an error calls it.
    pub place: PathBuf,
}
