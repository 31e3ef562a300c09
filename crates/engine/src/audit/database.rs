//! The log in PostgreSQL.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use serde_json::Value;
use toolrack_api::backend::view_of;
use toolrack_fs::Folders;
use toolrack_store::Database;
use toolrack_store::audit::{self, Line};
use toolrack_types::{Error, Result, sha256};

use super::{Delivery, files, now};
use crate::Engine;
use crate::settings::Settings;

pub(super) fn named_in(engine: &Engine, settings: &Settings) -> Option<Result<Database>> {
    Database::of(view_of(&settings.snapshot, &engine.registry, None)).transpose()
}

/// If the database's address is unusable, the line waits in the outbox for a toolrack that has a good one.
pub(super) fn append(database: Result<Database>, folders: &Folders, entry: &Value) -> io::Result<Delivery> {
    audit::keep(&folders.state, &now(), &entry.to_string())?;
    let database = database.map_err(|error| io::Error::other(error.message))?;
    Ok(Box::pin(audit::send_soon(&database, &folders.state)))
}

pub(super) fn latest(
    database: &Database,
    folders: &Folders,
    count: usize,
    wanted: impl Fn(&Value) -> bool,
) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    audit::read_back(database, &folders.state, |text| {
        entries.extend(serde_json::from_str(text).ok().filter(&wanted));
        entries.len() < count
    })?;
    entries.truncate(count);
    entries.reverse();
    Ok(entries)
}

impl Engine {
    /// Starts to send the lines that an earlier toolrack has left while the database was away.
    pub fn send_waiting_audit_lines(&self) {
        if let Ok(Some(database)) = self.with_view(Database::of) {
            drop(audit::send_soon(&database, &self.folders().state));
        }
    }

    /// Adds the entries of the local files to `database`, unless it has them. Gives their number, and the files.
    pub fn copy_audit_log_to(&self, database: &Database) -> Result<(usize, Vec<PathBuf>)> {
        let entries = files::latest(self.folders(), usize::MAX, |_| true);
        let entries = entries.map_err(|cause| Error::io("the audit log", &cause))?;

        // An id follows from its line, so that a second copy adds nothing.
        let mut times_seen = HashMap::new();
        let mut lines = Vec::new();
        for entry in &entries {
            let text = entry.to_string();
            let hash = sha256(text.as_bytes());
            let repeat = times_seen.entry(hash.clone()).or_insert(0);
            *repeat += 1;
            let id = audit::id_of(entry["time"].as_str().unwrap_or_default(), *repeat, &hash[..16]);
            lines.push(Line { id, entry: text });
        }
        audit::insert(database, &lines)?;
        Ok((lines.len(), (0..files::FILES).map(|age| files::file(self.folders(), age)).collect()))
    }
}
