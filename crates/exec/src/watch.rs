//! Noticing, through inotify, that entries have come or gone in some folders.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use toolrack_fs::inotify::{Drained, Errno, Inotify, ReadFlags, WatchFlags, WatchId};

pub struct Watcher {
    inotify: Inotify,
    folders: HashMap<WatchId, PathBuf>,
}

impl Watcher {
    /// `None` if the system has no inotify queue to spare.
    pub fn new() -> Option<Self> {
        let inotify = Inotify::new().ok()?;
        Some(Self { inotify, folders: HashMap::new() })
    }

    /// Prepares for a new scan. The kernel's watches stay, since watching a folder again only replaces its watch.
    pub fn reset(&mut self) {
        let _ = self.inotify.drain(usize::MAX, |_| {});
        self.folders.clear();
    }

    /// False if a change in `folder` could now go unnoticed.
    pub fn add(&mut self, folder: &Path) -> bool {
        let of_entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVED_FROM | WatchFlags::MOVED_TO;
        let of_itself = WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
        match self.inotify.add_watch(folder, of_entries | of_itself) {
            Ok(watch) => {
                self.folders.insert(watch, folder.to_owned());
                true
            }
            // A scan cannot read such a folder either.
            Err(Errno::ACCESS | Errno::NOENT) => true,
            Err(_) => false,
        }
    }

    /// Reads all events, and gives the entries that have come or gone. `None` if some were lost.
    pub fn changed_paths(&mut self) -> Option<BTreeSet<PathBuf>> {
        let mut changed = BTreeSet::new();
        let drained = self.inotify.drain(usize::MAX, |event| {
            let Some(folder) = self.folders.get(&event.watch) else { return };
            changed.insert(event.name.map_or_else(|| folder.clone(), |name| folder.join(name)));
            if event.flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.watch);
            }
        });
        (drained == Ok(Drained::Complete)).then_some(changed)
    }
}
