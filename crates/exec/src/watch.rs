//! Noticing, through inotify, that entries have come or gone in some folders.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// The user's editor needs its share of the kernel's watches.
const MAX_WATCHES: usize = 20_000;

pub struct Watcher(OwnedFd, HashMap<i32, PathBuf>);

impl Watcher {
    pub fn new() -> Option<Self> {
        Some(Self(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?, HashMap::new()))
    }

    /// Ready for a new scan. Watching a folder again only replaces its watch.
    pub fn emptied(mut self) -> Self {
        self.is_quiet(|_| false);
        self.1.clear();
        self
    }

    pub fn add(&mut self, folder: &Path) -> bool {
        let events = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::MOVED_FROM | WatchFlags::DELETE;
        match inotify::add_watch(&self.0, folder, events | WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF) {
            Ok(watch) => self.1.insert(watch, folder.to_owned()).is_some() || self.1.len() <= MAX_WATCHES,
            Err(error) => error == Errno::ACCESS,
        }
    }

    /// Reads all events. False if any was about a folder or a file that `matters`, or if some were lost.
    pub fn is_quiet(&mut self, matters: impl Fn(&Path) -> bool) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let (mut events, mut quiet) = (inotify::Reader::new(&self.0, &mut buffer), true);
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(error) => return quiet && error == Errno::AGAIN,
            };
            let file = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR));
            let path =
                file.zip(self.1.get(&event.wd())).map(|(name, folder)| folder.join(OsStr::from_bytes(name.to_bytes())));
            quiet = quiet && path.is_some_and(|path| !matters(&path));
        }
    }
}
