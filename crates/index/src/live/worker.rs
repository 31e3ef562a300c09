//! The background thread, which lists the workspace and then reads each file that has no signature.
//!
//! It does not hold the lock while it reads, so searches go on. It ends with the index: each of its methods gives
//! `None` once that is gone.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use toolrack_fs::Scope;
use toolrack_types::warn;

use super::list::UnreadFile;
use super::reader::FileReader;
use super::tree::Tree;
use super::{LiveIndex, Stage, StaleReason, State};
use crate::Settings;

/// Events come in bursts, and each burst is taken in as one.
const SETTLE_TIME: Duration = Duration::from_millis(20);
/// How often an idle worker looks whether the index is still wanted.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// After reading changed files, the worker rests this many times as long as that took.
const REST_FACTOR: u32 = 10;
const NICENESS: i32 = 10;
/// Events are taken in after this many files, so that their queue does not overflow.
const FILES_BETWEEN_EVENTS: usize = 64;
const MIB: usize = 1 << 20;

pub(super) struct Worker {
    pub index: Weak<LiveIndex>,
    pub generation: u64,
    pub settings: Settings,
}

impl Worker {
    pub fn run(self, scope: Arc<Scope>) -> Option<()> {
        // On Linux this is of the thread alone.
        let _ = rustix::process::nice(NICENESS);

        let started = Instant::now();
        self.publish(Tree::new(scope))?;
        let count = self.read_unread()?;
        let mib = self.with_tree(|tree| Ok(tree.signatures.bytes() / MIB))?;
        warn(format_args!("indexed {count} files in {:.1?}, in {mib} MiB", started.elapsed()));

        self.follow_changes()
    }

    /// Hands the new list to the searches, unless the index was stopped meanwhile.
    fn publish(&self, listed: Result<Tree, StaleReason>) -> Option<()> {
        self.with_state(|state| {
            if !matches!(state.stage, Stage::Listing) {
                return None;
            }
            match listed {
                Ok(tree) => state.stage = Stage::Live(Box::new(tree)),
                Err(reason) => state.drop_tree(reason),
            }
            Some(())
        })
    }

    fn follow_changes(&self) -> Option<()> {
        let events = self.with_tree(|tree| Ok(tree.watches.queue()))?;
        let mut next_reading = Instant::now();
        loop {
            let has_unread = self.with_tree(|tree| {
                tree.take_events()?;
                Ok(tree.list.has_unread())
            })?;

            let now = Instant::now();
            if has_unread && now >= next_reading {
                self.read_unread()?;
                next_reading = Instant::now() + now.elapsed() * REST_FACTOR;
            } else {
                let timeout = if has_unread { next_reading - now } else { IDLE_TIMEOUT };
                events.wait(timeout);
                std::thread::sleep(SETTLE_TIME);
            }
        }
    }

    /// Reads the files that have no signature, and gives how many there were.
    fn read_unread(&self) -> Option<usize> {
        let unread = self.with_tree(|tree| Ok(tree.list.start_reading()))?;
        let mut reader = FileReader::default();
        for batch in unread.chunks(FILES_BETWEEN_EVENTS) {
            self.with_tree(|tree| {
                for file in batch {
                    tree.watches.watch_file(&file.found, tree.list.entries.len())?;
                }
                tree.take_events()
            })?;
            for file in batch {
                self.read_file(&mut reader, file)?;
            }
        }
        Some(unread.len())
    }

    fn read_file(&self, reader: &mut FileReader, file: &UnreadFile) -> Option<()> {
        let max_bytes = self.settings.index_max_mib.saturating_mul(MIB);
        let outcome = reader.read(&file.found);
        self.with_tree(|tree| {
            tree.record_read(file, outcome, max_bytes);
            Ok(())
        })
    }

    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> Option<T>) -> Option<T> {
        let index = self.index.upgrade()?;
        let mut state = index.lock();
        if state.generation != self.generation {
            return None;
        }
        work(&mut state)
    }

    fn with_tree<T>(&self, work: impl FnOnce(&mut Tree) -> Result<T, StaleReason>) -> Option<T> {
        self.with_state(|state| state.with_tree(work))
    }
}
