//! toolrack's end of the socket to a supervisor.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use crate::Event;

/// How long a tree gets to end by itself after SIGTERM, so that git and others can remove their lock files.
pub(crate) const GRACE: Duration = Duration::from_millis(400);

/// A report is three numbers: one of these, and two details.
pub(crate) const EXITED: i32 = 1;
pub(crate) const FAILED: i32 = 2;
pub(crate) const EMPTY: i32 = 3;

/// The step at which a start failed.
#[cfg(target_os = "linux")]
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stage {
    Start,
    Mounts,
    Restrictions,
    Folder,
    Execute,
}

pub(crate) fn encode(report: [i32; 3]) -> [u8; 12] {
    let mut bytes = [0; 12];
    for (place, number) in bytes.chunks_exact_mut(4).zip(report) {
        place.copy_from_slice(&number.to_ne_bytes());
    }
    bytes
}

/// Ends a child's whole process tree, from any thread.
#[derive(Debug, Clone)]
pub struct Stopper(Arc<UnixStream>, Arc<AtomicI32>);

impl Stopper {
    /// The id of the process that the whole tree descends from, if there is one.
    pub fn supervisor(&self) -> Option<i32> {
        Some(self.1.load(Ordering::SeqCst)).filter(|&id| id != 0)
    }

    /// Asks the supervisor to end the tree: by SIGTERM, and shortly after by SIGKILL.
    pub fn stop(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

/// A running program. Dropping it ends the whole tree, and blocks until that is done.
pub struct Child {
    socket: Arc<UnixStream>,
    /// The supervisor has said that the tree is empty.
    is_empty: bool,
    /// The supervisor's process id, once it is known.
    pub(crate) id: Arc<AtomicI32>,
    /// Collects the supervisor; it is told whether that ended in good order.
    collect: Option<Box<dyn FnOnce(bool) + Send>>,
}

impl Child {
    pub(crate) fn new(socket: UnixStream, collect: impl FnOnce(bool) + Send + 'static) -> Self {
        Self { socket: Arc::new(socket), is_empty: false, id: Arc::default(), collect: Some(Box::new(collect)) }
    }

    /// A way to end the tree.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.socket.clone(), self.id.clone())
    }

    /// Blocks until the next event. The child's descriptor polls as readable when there is one.
    pub fn next_event(&mut self) -> Event {
        let mut bytes = [0; 12];
        if self.is_empty || (&*self.socket).read_exact(&mut bytes).is_err() {
            return Event::Over;
        }
        let number = |at: usize| i32::from_ne_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
        match [0, 4, 8].map(number) {
            [EXITED, code, leftovers] => Event::Exited { code, leftovers: leftovers != 0 },
            [FAILED, stage, errno] => {
                let doing =
                    ["starting", "mounting the sandbox", "entering the sandbox", "entering the folder", "executing"];
                Event::Failed(doing.get(stage as usize).unwrap_or(&doing[0]), io::Error::from_raw_os_error(errno))
            }
            [kind, ..] => {
                self.is_empty = kind == EMPTY;
                Event::Over
            }
        }
    }

    /// Whether the supervisor saw the tree end. If not, only dropping this makes sure of it.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }
}

impl AsFd for Child {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stopper().stop();
        let _ = self.socket.set_read_timeout(Some(GRACE * 2));
        while !matches!(self.next_event(), Event::Over) {}
        if let Some(collect) = self.collect.take() {
            collect(self.is_empty);
        }
    }
}
