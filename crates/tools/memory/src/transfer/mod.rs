//! Export and import as JSON Lines.

mod encoding;
mod line;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;
use toolrack_api::{Error, Result};

use self::line::Destination;
use crate::entry::{Entry, Scope, derived_id};
use crate::memory::STORE_FILE;
use crate::store::{IncomingEntry, StoredEntry};
use crate::{Imported, Memory, MemoryScope};

/// The version of an export's lines.
const FORMAT: u64 = 1;
/// The largest file that can be imported.
pub const MAX_IMPORT_BYTES: usize = 1 << 30;
const COPIED_AT_ONCE: usize = 1000;

#[derive(Serialize)]
struct ExportLine<'a> {
    format: u64,
    scope: Scope,
    #[serde(flatten)]
    entry: &'a Entry,
}

impl Memory {
    /// Writes every entry, or with `here` those that this workspace sees. Gives their number.
    ///
    /// Hidden entries are written only with `forgotten`.
    pub async fn export(
        &self,
        scope: &MemoryScope,
        here: bool,
        forgotten: bool,
        mut out: impl Write + Send + 'static,
    ) -> Result<usize> {
        let project = scope.project.clone();
        self.read(scope, move |store| {
            let mut count = 0;
            let mut last_row = 0;
            loop {
                let part = store.entries_after(last_row, COPIED_AT_ONCE)?;
                let Some(last) = part.last() else { break };
                last_row = last.row;
                for StoredEntry { entry, .. } in part {
                    let is_of_another_project = entry.project.as_ref().is_some_and(|owner| *owner != project);
                    if (entry.forgotten && !forgotten) || (here && is_of_another_project) {
                        continue;
                    }
                    write_line(&mut out, &entry).map_err(export_failed)?;
                    count += 1;
                }
            }

            out.flush().map_err(export_failed)?;
            Ok(count)
        })
        .await
    }

    /// Adds all of a file's entries or none. With `here`, those of any project go to this workspace.
    pub async fn import(&self, scope: &MemoryScope, file: &[u8], here: bool) -> Result<Imported> {
        let destination = Destination { project: &scope.project, roots: &scope.roots, takes_all: here };
        let mut entries = parse_file(file, &destination)?;
        derive_missing_ids(&mut entries);
        self.write(scope, |store| store.import(entries)).await
    }
}

impl Memory {
    /// Adds the local store's entries to the database. Gives their number, and the local store's files.
    pub async fn copy_to_database(&self, scope: &MemoryScope) -> Result<(usize, Vec<PathBuf>)> {
        let file = scope.roots.folders.state.join(STORE_FILE);
        if !file.exists() {
            return Ok((0, Vec::new()));
        }
        let local = MemoryScope { database: Ok(None), ..scope.clone() };
        let (mut count, mut last_row) = (0, 0);
        loop {
            // In parts, so that other servers can save in between.
            let part = Self::default().read(&local, move |store| store.entries_after(last_row, COPIED_AT_ONCE)).await?;
            let Some(last) = part.last() else { break };
            (count, last_row) = (count + part.len(), last.row);
            let entries =
                part.into_iter().map(|stored| IncomingEntry { entry: stored.entry, is_dated: true }).collect();
            self.write(scope, |store| store.import(entries)).await?;
        }
        let files = ["", "-wal", "-shm"].map(|ending| file.with_file_name(format!("{STORE_FILE}{ending}")));
        Ok((count, files.into()))
    }
}

fn write_line(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let line = serde_json::to_string(&ExportLine { format: FORMAT, scope: entry.scope(), entry })?;
    writeln!(out, "{line}")
}

fn export_failed(cause: io::Error) -> Error {
    Error::io("the export", &cause)
}

fn parse_file(file: &[u8], destination: &Destination) -> Result<Vec<IncomingEntry>> {
    let text = encoding::decode(file)?.replace("\r\n", "\n");

    let mut entries = Vec::new();
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        let line = line.trim_matches(is_padding);
        if line.is_empty() {
            continue;
        }
        let parsed =
            line::parse(line, destination).map_err(|error| error.within(format_args!("line {}", index + 1)))?;
        entries.extend(parsed);
    }
    Ok(entries)
}

/// Files that were joined have a byte-order mark in the middle, and DOS ends one with Ctrl-Z.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}')
}

/// Gives an entry with no id one that follows from what it says, by which a second import knows it.
fn derive_missing_ids(entries: &mut [IncomingEntry]) {
    let mut times_seen: HashMap<String, usize> = HashMap::new();
    for IncomingEntry { entry, .. } in entries {
        if !entry.id.is_empty() {
            continue;
        }

        // Stores hold ids that were made from just this text, so its form must not change.
        let hash = derived_id(&format!("{:?}", (&entry.project, &entry.thread, &entry.key, &entry.content)));
        let earlier_copies = times_seen.entry(hash.clone()).or_insert(0);
        entry.id = derived_id(&format!("{hash}{earlier_copies}"));
        *earlier_copies += 1;
    }
}
