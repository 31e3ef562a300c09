//! Waiting for child processes, and ending them. Nothing here allocates, locks or panics.

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, RawDir};

use super::raw::{SysResult, checked};
use crate::report::exit_code_for_signal;

/// In place of a process id, for `wait`.
pub(super) const ANY_CHILD: c_int = -1;

const DIRECTORY_BUFFER_BYTES: usize = 4096;
/// How long to wait before looking again for a child that `/proc` did not show.
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// A child that has ended, and has now been reaped.
pub(super) struct Ended {
    pub pid: c_int,
    status: c_int,
}

impl Ended {
    /// As a shell would give it.
    pub fn exit_code(&self) -> c_int {
        if libc::WIFSIGNALED(self.status) {
            exit_code_for_signal(libc::WTERMSIG(self.status))
        } else {
            libc::WEXITSTATUS(self.status)
        }
    }
}

/// `waitpid`. It gives `None` if the child has not ended yet, and an error if there is no such child.
pub(super) fn wait(pid: c_int, options: c_int) -> SysResult<Option<Ended>> {
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        match checked(unsafe { libc::waitpid(pid, &mut status, options) }) {
            Err(libc::EINTR) => continue,
            Err(errno) => return Err(errno),
            Ok(0) => return Ok(None),
            Ok(pid) => return Ok(Some(Ended { pid, status })),
        }
    }
}

/// Whether `pid` is a child of this process that still runs. One that has ended is reaped.
fn is_running_child(pid: c_int) -> bool {
    matches!(wait(pid, libc::WNOHANG), Ok(None))
}

pub(super) fn signal(pid: c_int, number: c_int) {
    // SAFETY: it takes no pointers. Callers pass only their own children, whose ids cannot be reused before `wait`.
    unsafe { libc::kill(pid, number) };
}

/// Signals the process group that the child `leader` leads.
pub(super) fn signal_group(leader: c_int, number: c_int) {
    signal(-leader, number);
}

/// Waits until the child has ended.
pub(super) fn reap(pid: c_int, kill_first: bool) {
    if !is_running_child(pid) {
        return;
    }
    if kill_first {
        signal(pid, libc::SIGKILL);
    }
    let _ = wait(pid, 0);
}

/// Sends a signal to each child of this process, and gives how many there are.
pub(super) fn signal_all(number: c_int) -> usize {
    let Ok(proc) = rustix::fs::open(c"/proc", OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty()) else { return 0 };
    let mut buffer = [MaybeUninit::uninit(); DIRECTORY_BUFFER_BYTES];
    let mut entries = RawDir::new(&proc, &mut buffer);

    let mut count = 0;
    while let Some(Ok(entry)) = entries.next() {
        // Only a parent can wait for a process, so this tells a child from any other, with no file to parse.
        if let Some(pid) = parse_pid(entry.file_name())
            && is_running_child(pid)
        {
            signal(pid, number);
            count += 1;
        }
    }
    count
}

fn parse_pid(name: &CStr) -> Option<c_int> {
    name.to_str().ok()?.parse().ok()
}

/// Kills the children, and then theirs, which a subreaper inherits, until none is left.
pub(super) fn kill_descendants() {
    while wait(ANY_CHILD, libc::WNOHANG).is_ok() {
        if signal_all(libc::SIGKILL) > 0 {
            let _ = wait(ANY_CHILD, 0);
        } else {
            std::thread::sleep(RETRY_INTERVAL);
        }
    }
}
