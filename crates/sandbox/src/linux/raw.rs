//! System calls for code that runs after a fork. Nothing here allocates, locks or panics, but for `c_path`.

use std::ffi::{CStr, CString, c_int, c_long, c_ulong};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr::null_mut;

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};

/// Without `close_range`, the descriptors below this are closed one by one.
const DESCRIPTOR_LIMIT: c_int = 1 << 16;

/// The error is the value of `errno`.
pub(super) type SysResult<T = ()> = Result<T, c_int>;

pub(super) fn errno() -> c_int {
    io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO)
}

/// For the calls that return a negative number when they fail.
pub(super) fn checked(result: impl Into<c_long>) -> SysResult<c_int> {
    let result = result.into();
    if result < 0 { Err(errno()) } else { Ok(result as c_int) }
}

/// This allocates, so it is for preparing data before a fork.
pub(super) fn c_path(path: impl AsRef<Path>) -> io::Result<CString> {
    CString::new(path.as_ref().as_os_str().as_bytes()).map_err(|_| io::ErrorKind::InvalidInput.into())
}

pub(super) fn exit(code: c_int) -> ! {
    // SAFETY: it takes no pointers, and runs no handlers of the forked program.
    unsafe { libc::_exit(code) }
}

pub(super) fn close(descriptor: c_int) {
    // SAFETY: callers pass only descriptors that no Rust value in this process will use again.
    unsafe { libc::close(descriptor) };
}

pub(super) fn prctl(option: c_int, argument: c_ulong) -> SysResult {
    const UNUSED: c_ulong = 0;
    // SAFETY: the options used take a number, or a pointer to a string that outlives the call.
    checked(unsafe { libc::prctl(option, argument, UNUSED, UNUSED, UNUSED) })?;
    Ok(())
}

/// Names the process for `ps`, and detaches it from toolrack's terminal.
pub(super) fn become_helper(name: &CStr) {
    let _ = prctl(libc::PR_SET_NAME, name.as_ptr() as c_ulong);
    // SAFETY: neither takes a pointer.
    unsafe {
        libc::setsid();
        // An embedder that ignores SIGCHLD would leave no status to wait for.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

pub(super) fn send(socket: c_int, bytes: &[u8]) {
    // SAFETY: the pointer and length are those of `bytes`.
    unsafe { libc::send(socket, bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
}

/// Hands a descriptor to the process at the other end of `socket`.
pub(super) fn send_descriptor(socket: c_int, descriptor: c_int) -> SysResult {
    // SAFETY: the caller keeps it open during the call.
    let socket = unsafe { BorrowedFd::borrow_raw(socket) };
    // SAFETY: the caller keeps it open during the call.
    let descriptors = [unsafe { BorrowedFd::borrow_raw(descriptor) }];

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));

    // A descriptor can only travel with some data.
    let data = [io::IoSlice::new(&[0])];
    sendmsg(socket, &data, &mut control, SendFlags::NOSIGNAL).map_err(Errno::raw_os_error)?;
    Ok(())
}

/// Reads one byte, and gives the descriptor that came with it.
pub(super) fn receive_descriptor(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let receive = || recvmsg(socket, &mut [io::IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC);
    if rustix::io::retry_on_intr(receive)?.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => Ok(descriptors.next()),
        _ => Ok(None),
    }
}

/// Puts the calling thread under a Landlock ruleset.
pub(super) fn enter_ruleset(ruleset: c_int) -> SysResult {
    // SAFETY: it takes no pointers.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) })?;
    Ok(())
}

/// How many bytes were read: 0 at the end, and after an error.
pub(super) fn read(descriptor: c_int, buffer: &mut [u8]) -> usize {
    // SAFETY: the pointer and length are those of `buffer`.
    let count = unsafe { libc::read(descriptor, buffer.as_mut_ptr().cast(), buffer.len()) };
    usize::try_from(count).unwrap_or(0)
}

/// Makes `keep` the descriptors 0, 1, 2 and so on, and closes all others. Only the first three survive `execve`.
pub(crate) fn keep_only<const N: usize>(mut keep: [c_int; N]) -> SysResult {
    let first_unused = N as c_int;
    // SAFETY: these calls take no pointers, and the process is a fork that uses no other descriptor.
    unsafe {
        // Each is first copied out of the way, since its number may be the place of another.
        for descriptor in &mut keep {
            *descriptor = checked(libc::fcntl(*descriptor, libc::F_DUPFD, first_unused))?;
        }

        for (number, descriptor) in (0..).zip(keep) {
            let flags = if number <= libc::STDERR_FILENO { 0 } else { libc::O_CLOEXEC };
            checked(libc::dup3(descriptor, number, flags))?;
        }

        if libc::syscall(libc::SYS_close_range, first_unused, c_int::MAX, 0) < 0 {
            for descriptor in first_unused..DESCRIPTOR_LIMIT {
                close(descriptor);
            }
        }
    }
    Ok(())
}

/// Blocks all signals, so that a process started from this thread never runs a handler of toolrack's. Gives the
/// previous mask.
pub(super) fn block_signals() -> SysResult<libc::sigset_t> {
    // SAFETY: the sets are plain data, filled before they are read.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);

        let mut previous = std::mem::zeroed();
        match libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut previous) {
            0 => Ok(previous),
            errno => Err(errno),
        }
    }
}

pub(super) fn restore_signals(mask: &libc::sigset_t) {
    // SAFETY: the mask outlives the call.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, null_mut()) };
}
