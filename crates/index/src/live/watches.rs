//! Watching the workspace's folders, and sorting their events into the changes that the list must take in.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use toolrack_fs::inotify::{Drained, Errno, Event, Inotify, ReadFlags, WatchFlags, WatchId};
use toolrack_fs::{Found, Kind};

use super::{StaleReason, is_rule_entry};

/// A busy writer can keep the queue from ever being empty; this is more than it held when the draining began.
const MAX_EVENTS: usize = 2 << 20;
const REMOVALS_BETWEEN_DRAINS: usize = 1000;
const USER_LIMIT_FILE: &str = "/proc/sys/fs/inotify/max_user_watches";
/// The kernel's lowest default.
const ASSUMED_USER_LIMIT: usize = 8192;

/// What has happened since the last look.
#[derive(Default)]
pub(super) struct Changes {
    /// Files whose contents or rights may differ.
    pub written: BTreeSet<PathBuf>,
    /// Names that may now be something else, or nothing.
    pub replaced: BTreeSet<PathBuf>,
    /// Folders in which other entries may now be ignored or readable.
    pub to_recheck: BTreeSet<PathBuf>,
    /// Some event was about a folder.
    pub has_folders: bool,
}

impl Changes {
    /// Takes in an event of the watch on `watched`.
    fn add(&mut self, event: &Event, watched: &Found) {
        let path = match event.name {
            Some(name) => watched.path().join(name),
            None => watched.path().to_owned(),
        };
        if path.file_name().is_some_and(is_rule_entry)
            && let Some(folder) = path.parent()
        {
            self.to_recheck.insert(folder.to_owned());
        }

        let is_watched_folder = event.name.is_none() && watched.kind == Kind::Directory;
        let is_folder = is_watched_folder || event.flags.contains(ReadFlags::ISDIR);
        self.has_folders |= is_folder;

        let name_events = ReadFlags::CREATE | ReadFlags::DELETE | ReadFlags::MOVED_FROM | ReadFlags::MOVED_TO;
        let folder_is_gone = is_folder && event.flags.intersects(ReadFlags::IGNORED | ReadFlags::DELETE_SELF);
        if event.flags.intersects(name_events) || folder_is_gone {
            self.replaced.insert(path);
        } else if is_folder {
            self.to_recheck.insert(path);
        } else {
            self.written.insert(path);
        }
    }
}

pub(super) struct Watches {
    inotify: Inotify,
    watched: HashMap<WatchId, Found>,
    /// How many watches the user may have. Their editor needs some too, so the index takes only a part.
    user_limit: usize,
    watches_files: bool,
    /// What was drained in passing, and is given with the next drain.
    put_aside: Option<Result<Changes, StaleReason>>,
}

fn read_user_limit() -> Option<usize> {
    let text = std::fs::read_to_string(USER_LIMIT_FILE).ok()?;
    text.trim().parse().ok()
}

impl Watches {
    pub fn new() -> Result<Self, StaleReason> {
        let inotify = Inotify::new().map_err(|cause| {
            StaleReason::Persistent(format!("inotify fails ({cause}); see fs.inotify.max_user_instances"))
        })?;
        let user_limit = read_user_limit().unwrap_or(ASSUMED_USER_LIMIT);
        Ok(Self { inotify, watched: HashMap::new(), user_limit, watches_files: true, put_aside: None })
    }

    /// The queue of events, to wait on without holding the index's lock.
    pub fn queue(&self) -> Inotify {
        self.inotify.clone()
    }

    /// `None` if the folder is gone or unreadable. Its parent's watch tells when that ends.
    pub fn watch_folder(&mut self, folder: &Found) -> Result<Option<WatchId>, StaleReason> {
        // A write through a memory map shows only as the file is closed.
        let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::DELETE_SELF;
        let options = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;

        let is_within_share = self.watched.len() < self.user_limit / 4 * 3;
        match self.inotify.add_watch(folder.path(), contents | names | options) {
            Ok(watch) if is_within_share => {
                self.watched.insert(watch, folder.clone());
                Ok(Some(watch))
            }
            Ok(_) | Err(Errno::NOSPC) => {
                let reason = "there are too few inotify watches; raise fs.inotify.max_user_watches";
                Err(StaleReason::Persistent(reason.into()))
            }
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::LOOP | Errno::NAMETOOLONG) => Ok(None),
            Err(cause) => {
                let path = folder.path().display();
                Err(StaleReason::Persistent(format!("{path} cannot be watched: {cause}")))
            }
        }
    }

    /// Whether each file that has been read has a watch of its own.
    pub fn are_all_files_watched(&self) -> bool {
        self.watches_files
    }

    /// Gives a file a watch of its own, if there are enough watches for all the workspace's `entries`.
    ///
    /// Only such a watch hears of a new hard link to the file, or of a writer whose name for it is gone.
    pub fn watch_file(&mut self, file: &Found, entries: usize) -> Result<(), StaleReason> {
        self.watches_files &= entries < self.user_limit / 2;
        if !self.watches_files {
            return Ok(());
        }
        if self.watched.len() >= self.user_limit / 8 * 5 {
            return Err(StaleReason::Temporary("too many watches are of files that have left it"));
        }

        // Should it have become a folder, that one's watch must stay as it is.
        let flags = WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW | WatchFlags::MASK_ADD;
        let watch = match self.inotify.add_watch(file.path(), flags) {
            Ok(watch) => watch,
            // Other programs have taken the rest, and may need more.
            Err(Errno::NOSPC) => {
                self.stop_watching_files();
                return Ok(());
            }
            Err(_) => return Ok(()),
        };
        let is_of_folder = self.watched.get(&watch).is_some_and(|known| known.kind != Kind::File);
        if !is_of_folder {
            self.watched.insert(watch, file.clone());
        }
        Ok(())
    }

    fn stop_watching_files(&mut self) {
        self.watches_files = false;
        let of_files: Vec<_> = self.watched.extract_if(|_, found| found.kind == Kind::File).collect();
        for batch in of_files.chunks(REMOVALS_BETWEEN_DRAINS) {
            for (watch, _) in batch {
                self.inotify.remove_watch(*watch);
            }
            // Each removal sends an event, and together they would overflow the queue.
            let changes = self.drain();
            self.put_aside = Some(changes);
        }
    }

    /// Ends a folder's watch, unless a newer entry for that folder has taken it over.
    pub fn unwatch(&mut self, watch: WatchId, folder: &Found) {
        // A newer entry may have an equal path, but only clones of this one share its memory.
        let is_still_ours = self.watched.get(&watch).is_some_and(|known| std::ptr::eq(known.path(), folder.path()));
        if is_still_ours {
            self.watched.remove(&watch);
            self.inotify.remove_watch(watch);
        }
    }

    /// Empties the queue.
    pub fn drain(&mut self) -> Result<Changes, StaleReason> {
        let mut changes = self.put_aside.take().transpose()?.unwrap_or_default();
        let drained = self.inotify.drain(MAX_EVENTS, |event| {
            let Some(watched) = self.watched.get(&event.watch) else { return };
            changes.add(&event, watched);

            let watch_has_ended = event.flags.contains(ReadFlags::IGNORED);
            if watch_has_ended {
                self.watched.remove(&event.watch);
            }
        });

        match drained {
            Ok(Drained::Complete) => Ok(changes),
            Ok(Drained::Overflowed) => Err(StaleReason::Temporary("the queue of events overflowed")),
            Err(cause) => Err(StaleReason::Persistent(format!("events cannot be read: {cause}"))),
        }
    }
}
