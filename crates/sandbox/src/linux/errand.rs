//! Opening something from a short-lived process, since only a process without threads can enter a user namespace.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use super::children;
use super::clone::{self, ChildTid};
use super::raw::{self, SysResult};

const STACK_WORDS: usize = (128 << 10) / size_of::<u128>();

/// Runs `open` in a process that shares this one's memory, and gives the descriptor that it has opened.
///
/// # Safety
/// `open` may only make system calls.
pub(super) unsafe fn fetch_descriptor(mut open: impl FnMut() -> SysResult<c_int>) -> io::Result<OwnedFd> {
    let (our_socket, their_socket) = UnixStream::pair()?;
    let mut outcome: SysResult = Err(libc::ECHILD);
    let open_and_send = || {
        outcome = open().and_then(|descriptor| raw::send_descriptor(their_socket.as_raw_fd(), descriptor));
        0
    };

    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_WORDS);
    let previous_mask = raw::block_signals().map_err(io::Error::from_raw_os_error)?;
    // SAFETY: the caller vouches for `open`, and the rest only makes system calls.
    let process = unsafe { clone::vfork(&mut stack, &ChildTid::default(), open_and_send) };
    raw::restore_signals(&previous_mask);

    children::reap(process.map_err(io::Error::from_raw_os_error)?, false);
    outcome.map_err(io::Error::from_raw_os_error)?;
    raw::receive_descriptor(&our_socket)?.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
