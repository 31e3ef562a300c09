//! Noticing, through inotify, that entries have come or gone in some folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use toolrack_fs::inotify::{Drained, Errno, Event, Inotify, ReadFlags, WatchFlags, WatchId};

/// The user's editor needs its share of the kernel's watches.
const MAX_WATCHES: usize = 20_000;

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
                let was_watched = self.folders.insert(watch, folder.to_owned()).is_some();
                was_watched || self.folders.len() <= MAX_WATCHES
            }
            // A scan cannot read such a folder either.
            Err(Errno::ACCESS) => true,
            Err(_) => false,
        }
    }

    /// Reads all events. False if any was about a folder or a file that `matters`, or if some were lost.
    pub fn is_quiet(&mut self, matters: impl Fn(&Path) -> bool) -> bool {
        let mut is_quiet = true;
        let drained = self.inotify.drain(usize::MAX, |event| {
            if is_quiet {
                is_quiet = self.file_of(&event).is_some_and(|file| !matters(&file));
            }
        });
        is_quiet && drained == Ok(Drained::Complete)
    }

    /// The file that `event` is about. `None` if it is about a folder, or comes from an unknown watch.
    fn file_of(&self, event: &Event) -> Option<PathBuf> {
        if event.flags.contains(ReadFlags::ISDIR) {
            return None;
        }
        let folder = self.folders.get(&event.watch)?;
        Some(folder.join(event.name?))
    }
}
