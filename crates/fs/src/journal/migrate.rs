//! Version 1 had one journal for all workspaces. Its changes move, as they are, to the journals of their workspaces.

use std::path::Path;
use std::{fs, io};

use super::layout::{count_at_least, count_one_more, top_folder};
use super::record::Record;
use super::tidy::Usage;
use super::{Journal, Lock};
use crate::Folders;
use toolrack_types::{Error, Result};

/// Costs one `stat` if there is nothing to do. Each change moves by one rename, so a kill loses none.
pub(super) fn from_version_1(folders: &Folders) -> Result<()> {
    // It was laid out as the journal of one workspace is now.
    let old = Journal { folder: top_folder(folders) };
    if !old.changes().is_dir() {
        return Ok(());
    }
    move_changes(&old, folders).map_err(|cause| Error::io("bringing the undo journal up to date", &cause))
}

fn move_changes(old: &Journal, folders: &Folders) -> io::Result<()> {
    // Whoever has the lock is moving them now, or is an older toolrack. The next start looks again.
    let Some(_lock) = Lock::try_take(old)? else { return Ok(()) };
    old.settle()?;

    let numbers = old.numbers();
    let newest = numbers.first().copied().unwrap_or(0);
    count_at_least(folders, newest.max(last_number(&old.folder.join("lock"))))?;

    let mut outcome = Ok(());
    for number in numbers.into_iter().rev() {
        // One that cannot be read stays where it is, and must not hold up the others.
        if let Err(error) = move_change(old, number, folders) {
            outcome = Err(error);
        }
    }
    outcome?;
    let _ = fs::remove_dir(old.changes());
    Ok(())
}

/// The lock file held the number of the last change.
fn last_number(lock_file: &Path) -> u64 {
    let bytes = fs::read(lock_file).unwrap_or_default();
    let number = bytes.try_into().map_or(0, u64::from_le_bytes);
    if number > u32::MAX.into() { 0 } else { number }
}

fn move_change(old: &Journal, mut number: u64, folders: &Folders) -> io::Result<()> {
    let Some(record) = Record::load(&old.change(number))? else { return Ok(()) };
    let journal = Journal::of_workspace(folders, &record.header.workspace);
    journal.create()?;

    // An older toolrack that still runs goes on with its own count.
    while journal.change(number).exists() {
        number = count_one_more(folders)?;
    }
    fs::rename(&record.folder, journal.change(number))?;

    let plain_bytes = fs::read_dir(journal.change(number))?.flatten().flat_map(|entry| entry.metadata());
    let plain_bytes = plain_bytes.map(|meta| meta.len()).sum();
    journal.note_usage(Usage { changes: 1, bytes: plain_bytes, plain_bytes });
    Ok(())
}
