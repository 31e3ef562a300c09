//! Export and import as JSON Lines.

mod encoding;
mod line;

use std::collections::HashMap;
use std::io::{self, Write};

use serde::Serialize;
use toolrack_api::{Error, Result};

use self::line::Destination;
use crate::entry::{Entry, Scope, derived_id};
use crate::store::IncomingEntry;
use crate::{Imported, Memory, MemoryScope};

/// The version of an export's lines.
const FORMAT: u64 = 1;
/// The largest file that can be imported.
pub const MAX_IMPORT_BYTES: usize = 1 << 30;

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
            while let Some(row) = store.row_after(last_row)? {
                last_row = row;
                let Some(entry) = store.entry_at(row)? else { continue };

                let is_of_another_project = entry.project.as_ref().is_some_and(|owner| *owner != project);
                if (entry.forgotten && !forgotten) || (here && is_of_another_project) {
                    continue;
                }
                write_line(&mut out, &entry).map_err(export_failed)?;
                count += 1;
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
