//! The last records of tasks that ended while the database was away. Each is a file `ID.HOLDER` until the database has it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use toolrack_api::fs::{create_private_dir, stored};
use toolrack_api::util::warn;
use toolrack_api::{ErrorCode, Result};
use toolrack_store::Database;

use super::database::{SCHEMA, update_if_held};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Outbox {
    pub database: Database,
    pub folder: PathBuf,
}

impl Outbox {
    /// Keeps the record, and tries to deliver it for as long as this process lives.
    pub fn add(self, id: &str, holder: &str, record: &[u8]) {
        let file = self.folder.join(format!("{id}.{holder}"));
        if let Err(cause) = create_private_dir(&self.folder).and_then(|()| stored::replace(&file, record)) {
            warn(format_args!(
                "the result of task {id} is lost: the database is away, and it cannot be saved: {cause}"
            ));
            return;
        }
        std::thread::spawn(move || {
            while self.deliver().is_err_and(|error| error.code == ErrorCode::Unavailable) {
                std::thread::sleep(RETRY_INTERVAL);
            }
        });
    }

    /// Also what other processes have left. The record of a task that someone has resumed since is dropped.
    pub fn deliver(&self) -> Result<()> {
        let Ok(files) = self.folder.read_dir() else { return Ok(()) };
        for file in files.flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            // One whose name starts with a dot is still being written.
            let Some((id, holder)) = name.split_once('.').filter(|(id, _)| !id.is_empty()) else { continue };
            let Ok(record) = fs::read(file.path()) else { continue };
            self.database.with(&SCHEMA, |connection| update_if_held(connection, id, holder, &record))?;
            let _ = fs::remove_file(file.path());
        }
        Ok(())
    }
}
