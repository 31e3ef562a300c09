//! toolrack's end of the socket to a supervisor.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use crate::Event;
use crate::report::{EncodedReport, Report};

/// How long a tree gets to end by itself after SIGTERM, so that git and others can remove their lock files.
pub(crate) const GRACE_PERIOD: Duration = Duration::from_millis(400);

/// The supervisor's process id, which the thread that starts the supervisor fills in. Until then it is 0.
#[derive(Debug, Clone, Default)]
pub(crate) struct SupervisorPid {
    pid: Arc<AtomicI32>,
}

impl SupervisorPid {
    pub fn get(&self) -> Option<i32> {
        match self.pid.load(Ordering::SeqCst) {
            0 => None,
            pid => Some(pid),
        }
    }

    /// Elsewhere the supervisor is a thread, and has no id.
    #[cfg(target_os = "linux")]
    pub fn set(&self, pid: i32) {
        self.pid.store(pid, Ordering::SeqCst);
    }
}

/// Ends a child's whole process tree, from any thread.
#[derive(Debug, Clone)]
pub struct Stopper {
    socket: Arc<UnixStream>,
    supervisor: SupervisorPid,
}

impl Stopper {
    /// The id of the process that the whole tree descends from, if there is one.
    pub fn supervisor(&self) -> Option<i32> {
        self.supervisor.get()
    }

    /// Asks the supervisor to end the tree: by SIGTERM, and shortly after by SIGKILL.
    pub fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

/// A running program. Dropping it ends the whole tree, and blocks until that is done.
pub struct Child {
    socket: Arc<UnixStream>,
    supervisor: SupervisorPid,
    /// The supervisor has reported that the tree is empty.
    is_empty: bool,
    /// Runs on drop, to reap the supervisor. It is told whether that saw its tree end.
    clean_up: Option<Box<dyn FnOnce(bool) + Send>>,
}

impl Child {
    pub(crate) fn new(
        socket: UnixStream,
        supervisor: SupervisorPid,
        clean_up: impl FnOnce(bool) + Send + 'static,
    ) -> Self {
        Self { socket: Arc::new(socket), supervisor, is_empty: false, clean_up: Some(Box::new(clean_up)) }
    }

    /// A way to end the tree.
    pub fn stopper(&self) -> Stopper {
        Stopper { socket: Arc::clone(&self.socket), supervisor: self.supervisor.clone() }
    }

    /// Blocks until the next event. The child's descriptor polls as readable when there is one.
    pub fn next_event(&mut self) -> Event {
        if self.is_empty {
            return Event::Over;
        }
        match self.read_report() {
            Some(Report::Exited { code, leftovers }) => Event::Exited { code, leftovers },
            Some(Report::Failed { stage, errno }) => Event::Failed(stage, io::Error::from_raw_os_error(errno)),
            Some(Report::Empty) => {
                self.is_empty = true;
                Event::Over
            }
            None => Event::Over,
        }
    }

    /// `None` if the supervisor is gone, or does not answer in time.
    fn read_report(&self) -> Option<Report> {
        let mut encoded = EncodedReport::default();
        (&*self.socket).read_exact(encoded.as_flattened_mut()).ok()?;
        Report::decode(encoded)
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

        // A supervisor that is stuck must not hold this thread for ever.
        let _ = self.socket.set_read_timeout(Some(GRACE_PERIOD * 2));
        while !matches!(self.next_event(), Event::Over) {}

        if let Some(clean_up) = self.clean_up.take() {
            clean_up(self.is_empty);
        }
    }
}
