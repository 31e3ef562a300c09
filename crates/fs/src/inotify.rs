//! A thin wrapper of Linux's inotify.
//!
//! The kernel queues an event before the call that caused it returns, so an empty queue means no unseen change.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self as raw, CreateFlags};
pub use rustix::fs::inotify::{ReadFlags, WatchFlags};
pub use rustix::io::Errno;

const BUFFER_BYTES: usize = 16 << 10;

/// A queue of file-system events. Its clones share the queue, which closes when the last one is dropped.
#[derive(Clone)]
pub struct Inotify {
    descriptor: Arc<OwnedFd>,
}

/// Names one watch. Watching the same file or folder again, by any path, gives the same id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId(i32);

/// Something that happened to a watched file or folder.
pub struct Event<'a> {
    /// The watch that reports it.
    pub watch: WatchId,
    /// What happened.
    pub flags: ReadFlags,
    /// The entry of the watched folder that it happened to, or `None` if it happened to the watched thing itself.
    pub name: Option<&'a OsStr>,
}

/// Whether [`Inotify::drain`] reported all that has happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drained {
    /// It did, and the queue is empty.
    Complete,
    /// The kernel dropped some events, or there were too many to read.
    Overflowed,
}

impl Inotify {
    /// A queue with no watches.
    pub fn new() -> Result<Self, Errno> {
        let descriptor = raw::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { descriptor: Arc::new(descriptor) })
    }

    /// Starts to watch `path`, or replaces its watch.
    pub fn add_watch(&self, path: &Path, flags: WatchFlags) -> Result<WatchId, Errno> {
        raw::add_watch(&self.descriptor, path, flags).map(WatchId)
    }

    /// Ends a watch, unless it has ended already.
    pub fn remove_watch(&self, watch: WatchId) {
        let _ = raw::remove_watch(&self.descriptor, watch.0);
    }

    /// Blocks until there is an event, or for `timeout`. It may also return early.
    pub fn wait(&self, timeout: Duration) {
        let timeout = Timespec::try_from(timeout).ok();
        let _ = poll(&mut [PollFd::new(&self.descriptor, PollFlags::IN)], timeout.as_ref());
    }

    /// Hands the queued events to `handle`, up to `max_events` of them or up to an overflow. It never blocks.
    pub fn drain(&self, max_events: usize, mut handle: impl FnMut(Event)) -> Result<Drained, Errno> {
        let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = raw::Reader::new(&self.descriptor, &mut buffer);
        for _ in 0..max_events {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return Ok(Drained::Complete),
                Err(Errno::INTR) => continue,
                Err(error) => return Err(error),
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                break;
            }
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            handle(Event { watch: WatchId(event.wd()), flags: event.events(), name });
        }
        Ok(Drained::Overflowed)
    }
}
