//! inotify. The kernel queues an event before the call that caused it returns, so an empty queue means no unseen change.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use toolrack_fs::{Found, Kind};

use super::StaleReason;

/// Entries that change what is ignored in their folder.
pub(super) const RULE_FILES: [&str; 3] = [".gitignore", ".ignore", ".rgignore"];
pub(super) const REPOSITORY_MARKS: [&str; 2] = [".git", ".jj"];
/// A busy writer can keep the queue from ever being empty; this is more than it held when the draining began.
const MAX_EVENTS: usize = 2 << 20;

/// What has happened since the last look.
#[derive(Default)]
pub(super) struct Changes {
    /// Files whose contents or rights may differ.
    pub written: BTreeSet<PathBuf>,
    /// Names that may now be something else, or nothing.
    pub replaced: BTreeSet<PathBuf>,
    /// Folders in which other entries may now be ignored or readable.
    pub reviewed: BTreeSet<PathBuf>,
    pub has_folders: bool,
}

pub(super) struct Watches {
    inotify: Arc<OwnedFd>,
    watched: HashMap<i32, Found>,
    /// The user's, which their editor shares.
    limit: usize,
}

pub(super) struct Waiter(Arc<OwnedFd>);

impl Waiter {
    pub fn wait(&self, patience: Duration) {
        let _ = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], patience.try_into().ok().as_ref());
    }
}

impl Watches {
    pub fn new() -> Result<Self, StaleReason> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(|cause| {
            StaleReason::Lasting(format!("inotify fails ({cause}); see fs.inotify.max_user_instances"))
        })?;
        let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok();
        let limit = limit.and_then(|text| text.trim().parse().ok()).unwrap_or(8192);
        Ok(Self { inotify: inotify.into(), watched: HashMap::new(), limit })
    }

    pub fn waiter(&self) -> Waiter {
        Waiter(self.inotify.clone())
    }

    /// `None` if the folder is gone or closed, of which its parent's watch tells the end.
    pub fn watch_folder(&mut self, folder: &Found) -> Result<Option<i32>, StaleReason> {
        // A write through a memory map shows only as the file is closed.
        let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::DELETE_SELF;
        let manner = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
        match inotify::add_watch(&self.inotify, folder.path(), contents | names | manner) {
            Ok(watch) if self.watched.len() < self.limit / 4 * 3 => {
                self.watched.insert(watch, folder.clone());
                Ok(Some(watch))
            }
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::LOOP | Errno::NAMETOOLONG) => Ok(None),
            Ok(_) | Err(Errno::NOSPC) => {
                Err(StaleReason::Lasting("there are too few inotify watches; raise fs.inotify.max_user_watches".into()))
            }
            Err(cause) => Err(StaleReason::Lasting(format!("{} cannot be watched: {cause}", folder.path().display()))),
        }
    }

    /// Only the file's own watch hears of a new hard link to it, or of a writer whose name for it is gone. These are
    /// had while they are cheap.
    pub fn watch_links(&mut self, file: &Found, entries: usize) -> Result<(), StaleReason> {
        if entries >= self.limit / 4 {
            return Ok(());
        }
        if self.watched.len() >= self.limit / 2 {
            return Err(StaleReason::Passing("too many watches are of files that have left it"));
        }
        // Should it have become a folder, that one's watch must stay as it is.
        let flags = WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW | WatchFlags::MASK_ADD;
        if let Ok(watch) = inotify::add_watch(&self.inotify, file.path(), flags)
            && self.watched.get(&watch).is_none_or(|known| known.kind == Kind::File)
        {
            self.watched.insert(watch, file.clone());
        }
        Ok(())
    }

    /// Unless the watch has since been taken over by the folder's new entry.
    pub fn forget(&mut self, watch: i32, folder: &Found) {
        if self.watched.get(&watch).is_some_and(|known| std::ptr::eq(known.path(), folder.path())) {
            self.watched.remove(&watch);
            let _ = inotify::remove_watch(&self.inotify, watch);
        }
    }

    pub fn drain(&mut self) -> Result<Changes, StaleReason> {
        let (mut buffer, mut changes) = ([MaybeUninit::uninit(); 16 << 10], Changes::default());
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        for _ in 0..MAX_EVENTS {
            let event = match events.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return Ok(changes),
                Err(Errno::INTR) => continue,
                Err(cause) => return Err(StaleReason::Lasting(format!("events cannot be read: {cause}"))),
            };
            let what = event.events();
            if what.contains(ReadFlags::QUEUE_OVERFLOW) {
                break;
            }
            let Some(watched) = self.watched.get(&event.wd()) else { continue };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            let path = name.map_or(watched.path().into(), |name| watched.path().join(name));
            let is_folder = what.contains(ReadFlags::ISDIR) || (name.is_none() && watched.kind == Kind::Directory);
            if path.file_name().is_some_and(|name| RULE_FILES.iter().chain(&REPOSITORY_MARKS).any(|rule| name == *rule))
            {
                changes.reviewed.extend(path.parent().map(Into::into));
            }
            changes.has_folders |= is_folder;
            if what.contains(ReadFlags::IGNORED) {
                self.watched.remove(&event.wd());
            }
            let names = ReadFlags::CREATE | ReadFlags::DELETE | ReadFlags::MOVED_FROM | ReadFlags::MOVED_TO;
            match is_folder {
                _ if what.intersects(names) => changes.replaced.insert(path),
                true if what.intersects(ReadFlags::IGNORED | ReadFlags::DELETE_SELF) => changes.replaced.insert(path),
                true => changes.reviewed.insert(path),
                false => changes.written.insert(path),
            };
        }
        Err(StaleReason::Passing("the queue of events overflowed"))
    }
}
