//! inotify on the folders of a feed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use toolrack_fs::inotify::{Drained, Inotify, ReadFlags, WatchFlags, WatchId};
use toolrack_fs::{Kind, is_local};
use toolrack_types::lock;

use super::Wanted;

/// The user's other programs need watches too.
const MAX_FOLDERS: usize = 20_000;
const MAX_EVENTS: usize = 100_000;

pub(super) struct Watches {
    /// `None` where events cannot be trusted, as on a network drive.
    queue: Option<Inotify>,
    folders: Mutex<HashMap<WatchId, PathBuf>>,
    has_gap: AtomicBool,
}

impl Watches {
    pub fn new(root: &Path) -> Self {
        let queue = Inotify::new().ok().filter(|_| is_local(root));
        let watches = Self { queue, folders: Mutex::default(), has_gap: AtomicBool::new(false) };
        watches.add(root);
        watches
    }

    pub fn add(&self, folder: &Path) {
        let Some(queue) = self.queue.as_ref().filter(|_| !self.has_gap.load(Relaxed)) else { return };
        let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
        let watch = queue.add_watch(folder, writes | names | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW);

        let mut folders = lock(&self.folders);
        match watch {
            Ok(watch) if folders.len() < MAX_FOLDERS => drop(folders.insert(watch, folder.into())),
            _ => self.has_gap.store(true, Relaxed),
        }
    }

    /// The wanted files that something has happened to. `None` if only a scan can tell.
    pub fn take_touched(&self, wanted: &Wanted) -> Option<BTreeSet<PathBuf>> {
        let queue = self.queue.as_ref().filter(|_| !self.has_gap.load(Relaxed))?;
        let folders = lock(&self.folders);
        let mut touched = BTreeSet::new();
        let mut has_other_folders = false;

        let drained = queue.drain(MAX_EVENTS, |event| {
            let (Some(folder), Some(name)) = (folders.get(&event.watch), event.name) else {
                has_other_folders |= !event.flags.contains(ReadFlags::ATTRIB);
                return;
            };
            let path = folder.join(name);
            if event.flags.contains(ReadFlags::ISDIR) {
                has_other_folders |= wanted(&path, Kind::Directory);
            } else if wanted(&path, Kind::File) {
                touched.insert(path);
            }
        });
        (drained == Ok(Drained::Complete) && !has_other_folders).then_some(touched)
    }
}
