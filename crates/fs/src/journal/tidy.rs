//! Keeping the journals small: packing plain contents, dropping old changes, and sweeping unused chunks away.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::time::Duration;
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::backups::read_index;
use super::chunks::ChunkStore;
use super::{Journal, Lock, tree};
use crate::{recording, sys};
use toolrack_types::Cancel;

const MAX_CHANGES: usize = 1000;
/// For one workspace, and for all together. Neither counts a workspace's latest change, which always stays.
const MAX_BYTES: u64 = 1 << 30;
const MAX_BYTES_IN_ALL: u64 = 4 << 30;
/// When room is short, a journal that has had no change for this long goes whole.
const ABANDONED_AFTER: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// Packing syncs and measuring reads every change, so each waits until there is this much to do.
const PLAIN_BYTES_BETWEEN_PACKS: u64 = 8 << 20;
const CHANGES_BETWEEN_PRUNES: u64 = 128;
const BYTES_BETWEEN_PRUNES: u64 = 64 << 20;
/// Until the changes have added this much, a prune only counts them.
const BYTES_WORTH_MEASURING: u64 = 1 << 20;

/// What has been added to a journal since it was last tidied. It is kept without a lock, so it may be a little low.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub changes: u64,
    pub bytes: u64,
    /// Those of the bytes that are still to be packed.
    pub plain_bytes: u64,
}

/// What a journal took when it was last pruned.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
struct Size {
    latest_change: u64,
    older_changes: u64,
}

impl Usage {
    fn is_pack_due(&self) -> bool {
        self.plain_bytes >= PLAIN_BYTES_BETWEEN_PACKS
    }

    fn is_prune_due(&self) -> bool {
        self.changes >= CHANGES_BETWEEN_PRUNES || self.bytes >= BYTES_BETWEEN_PRUNES
    }
}

impl Journal {
    pub(crate) fn note_usage(&self, added: Usage) {
        let mut usage: Usage = self.read_figures("usage");
        usage.changes = usage.changes.saturating_add(added.changes);
        usage.bytes = usage.bytes.saturating_add(added.bytes);
        usage.plain_bytes = usage.plain_bytes.saturating_add(added.plain_bytes);
        self.write_figures("usage", &usage);
    }

    /// For a caller that does not hold the lock, and should not wait for it.
    pub(crate) fn tidy_unless_busy(&self) {
        let usage: Usage = self.read_figures("usage");
        if (usage.is_pack_due() || usage.is_prune_due())
            && let Ok(Some(_lock)) = Lock::try_take(self)
        {
            self.tidy_if_due();
        }
    }

    /// The caller holds the lock. What fails here only costs room, until the next round.
    pub(super) fn tidy_if_due(&self) {
        let mut usage: Usage = self.read_figures("usage");
        if !usage.is_pack_due() && !usage.is_prune_due() {
            return;
        }
        if usage.is_pack_due() {
            let _ = self.pack();
            usage.plain_bytes = 0;
        }
        if usage.is_prune_due() && usage.bytes < BYTES_WORTH_MEASURING {
            for number in self.numbers().into_iter().skip(MAX_CHANGES) {
                let _ = self.drop_change(number);
            }
            usage.changes = 0;
        }
        if usage.is_prune_due() {
            let _ = self.prune(MAX_BYTES);
            self.keep_all_within(MAX_BYTES_IN_ALL);
            usage = Usage { plain_bytes: usage.plain_bytes, ..Usage::default() };
        }
        self.write_figures("usage", &usage);
    }

    /// Drops the oldest changes until the others fit `budget`. The caller holds the lock.
    fn prune(&self, budget: u64) -> io::Result<Size> {
        let chunk_sizes = self.chunk_sizes();
        let mut counted_chunks = HashSet::new();
        let mut size = Size::default();
        let mut is_full = false;

        for (age, number) in self.numbers().into_iter().enumerate() {
            if !is_full {
                let bytes = self.size_of(number, &chunk_sizes, &mut counted_chunks)?;
                if age == 0 {
                    size.latest_change = bytes;
                } else if age < MAX_CHANGES && size.older_changes.saturating_add(bytes) <= budget {
                    size.older_changes += bytes;
                } else {
                    is_full = true;
                }
            }
            if is_full {
                self.drop_change(number)?;
            }
        }
        self.write_figures("size", &size);
        self.sweep_chunks()?;
        Ok(size)
    }

    fn chunk_sizes(&self) -> HashMap<String, u64> {
        let mut sizes = HashMap::new();
        for (name, meta) in sys::children(&ChunkStore::of(self).folder).unwrap_or_default() {
            sizes.insert(name.to_string_lossy().into_owned(), meta.size);
        }
        sizes
    }

    /// Its own files, and the chunks that are not among those `counted` for a later change.
    fn size_of(
        &self,
        number: u64,
        chunk_sizes: &HashMap<String, u64>,
        counted: &mut HashSet<String>,
    ) -> io::Result<u64> {
        let folder = self.change(number);
        let mut bytes: u64 = 0;
        for (_, meta) in tree::entries(&folder, &Cancel::default()).unwrap_or_default() {
            bytes = bytes.saturating_add(meta.size);
        }
        for chunk in read_index(&folder)?.into_values().flat_map(|packed| packed.chunks) {
            let size = chunk_sizes.get(&chunk).copied().unwrap_or(0);
            if counted.insert(chunk) {
                bytes = bytes.saturating_add(size);
            }
        }
        Ok(bytes)
    }

    /// Renames it before removing it, since half a change must never be offered for undo.
    fn drop_change(&self, number: u64) -> io::Result<()> {
        let dropped = self.folder.join("dropped");
        tree::remove(&dropped)?;
        fs::rename(self.change(number), &dropped)?;
        tree::remove(&dropped)
    }

    /// Removes the chunks that nothing refers to, unless someone is adding some just now.
    fn sweep_chunks(&self) -> io::Result<()> {
        let store = ChunkStore::of(self);
        let Some(_lock) = Lock::try_on(&store.lock_file())? else { return Ok(()) };

        let mut in_use = recording::chunks_in_use(self)?;
        for number in self.numbers() {
            in_use.extend(read_index(&self.change(number))?.into_values().flat_map(|packed| packed.chunks));
        }
        let Ok(entries) = store.folder.read_dir() else { return Ok(()) };
        for entry in entries.flatten() {
            if !in_use.contains(entry.file_name().to_string_lossy().as_ref()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Makes room in the largest journals. One that is busy is passed over. The caller holds this one's lock.
    fn keep_all_within(&self, cap: u64) {
        let mut journals: Vec<(Journal, Size)> = Vec::new();
        for journal in self.with_siblings() {
            let size = journal.read_figures("size");
            journals.push((journal, size));
        }
        let in_all: u64 = journals.iter().map(|(_, size)| size.latest_change + size.older_changes).sum();
        if in_all <= cap {
            return;
        }
        journals.retain(|(journal, _)| !journal.remove_if_abandoned());

        // Each gets an equal share of the room that the smaller ones leave.
        journals.sort_by_key(|(_, size)| Reverse(size.older_changes));
        let mut room = cap;
        while let Some((journal, size)) = journals.pop() {
            let share = room / (journals.len() as u64 + 1);
            room -= size.older_changes.min(share);
            if size.older_changes <= share {
                continue;
            }
            let lock = Lock::try_take(&journal).ok().flatten();
            if lock.is_some() || journal == *self {
                let _ = journal.prune(share);
            }
        }
    }

    fn remove_if_abandoned(&self) -> bool {
        let last_change = self.changes().metadata().and_then(|meta| meta.modified());
        let is_abandoned = last_change.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER));
        if !is_abandoned || self.pending().exists() {
            return false;
        }
        let Ok(Some(_lock)) = Lock::try_take(self) else { return false };
        for number in self.numbers() {
            let _ = self.drop_change(number);
        }
        self.prune(0).is_ok()
    }

    /// Figures that are missing or torn count as zero.
    fn read_figures<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let bytes = fs::read(self.folder.join(name)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Writes in place and at a fixed length. Some file systems start to sync a file that is truncated or replaced.
    fn write_figures(&self, name: &str, figures: &impl Serialize) {
        let text = serde_json::to_string(figures).unwrap_or_default();
        let file = fs::File::options().write(true).create(true).truncate(false).open(self.folder.join(name));
        let _ = file.and_then(|mut file| file.write_all(format!("{text:128}").as_bytes()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Folders;
    use crate::journal::backups::{Index, write_index};

    const KIB: usize = 1 << 10;

    /// A journal whose changes each hold one chunk of 100 KiB that does not compress.
    fn journal_with(folders: &Folders, workspace: &str, changes: u64) -> Journal {
        let journal = Journal::of_workspace(folders, workspace.as_ref());
        for number in 1..=changes {
            let hashes = (0..100 * KIB / 32).map(|at| toolrack_types::sha256(format!("{number} {at}").as_bytes()));
            let bytes = hex::decode(hashes.collect::<String>()).unwrap();
            let packed = ChunkStore::of(&journal).writer().unwrap().put(&bytes[..]).unwrap();
            fs::create_dir_all(journal.change(number)).unwrap();
            write_index(&journal.change(number), &Index::from([("0".into(), packed)])).unwrap();
        }
        journal.prune(u64::MAX).unwrap();
        journal
    }

    #[test]
    fn the_oldest_changes_go_with_their_chunks_and_the_latest_stays() {
        let home = tempfile::tempdir().unwrap();
        let journal = journal_with(&Folders::locate(Some(home.path())).unwrap(), "/a", 6);

        journal.prune(250 * KIB as u64).unwrap();
        assert_eq!(journal.numbers(), [6, 5, 4]);
        journal.prune(0).unwrap();
        assert_eq!(journal.numbers(), [6]);
        let stored: u64 = journal.chunk_sizes().values().sum();
        assert!((100..110).contains(&(stored >> 10)), "{stored}");
    }

    #[test]
    fn many_small_changes_are_kept_to_their_number() {
        let home = tempfile::tempdir().unwrap();
        let journal = Journal::of_workspace(&Folders::locate(Some(home.path())).unwrap(), "/a".as_ref());
        for number in 1..=MAX_CHANGES as u64 + 5 {
            fs::create_dir_all(journal.change(number)).unwrap();
        }
        journal.note_usage(Usage { changes: CHANGES_BETWEEN_PRUNES, bytes: 100, plain_bytes: 0 });

        journal.tidy_if_due();
        assert_eq!(journal.numbers().len(), MAX_CHANGES);
        assert_eq!(journal.numbers().last(), Some(&6));
    }

    #[test]
    fn the_overall_cap_takes_from_the_largest_journal() {
        let home = tempfile::tempdir().unwrap();
        let folders = Folders::locate(Some(home.path())).unwrap();
        let small = journal_with(&folders, "/small", 3);
        let large = journal_with(&folders, "/large", 12);

        small.keep_all_within(750 * KIB as u64);
        assert_eq!((small.numbers().len(), large.numbers().len()), (3, 6));
    }
}
