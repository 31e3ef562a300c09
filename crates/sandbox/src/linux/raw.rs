//! System calls for code that runs after a fork. Nothing here allocates, locks or panics, but for `c_path`.

use std::ffi::{CStr, CString, c_int, c_long, c_void};
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

/// The error is the value of `errno`.
pub(super) type Raw<T = ()> = Result<T, c_int>;

pub(super) fn errno() -> c_int {
    io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO)
}

pub(super) fn checked(result: impl Into<c_long>) -> Raw<c_int> {
    let result = result.into();
    if result < 0 { Err(errno()) } else { Ok(result as c_int) }
}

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

pub(super) fn prctl(option: c_int, argument: libc::c_ulong) -> Raw {
    // SAFETY: the options used take a number, or a pointer to a string that outlives the call.
    checked(unsafe { libc::prctl(option, argument, 0 as libc::c_ulong, 0 as libc::c_ulong, 0 as libc::c_ulong) })
        .map(drop)
}

/// Names the process for `ps`, and parts it from toolrack's terminal.
pub(super) fn become_helper(name: &CStr) {
    let _ = prctl(libc::PR_SET_NAME, name.as_ptr() as libc::c_ulong);
    // SAFETY: neither takes a pointer. An embedder that ignores SIGCHLD would leave no status to wait for.
    unsafe {
        libc::setsid();
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

pub(super) fn send(socket: c_int, bytes: &[u8]) {
    // SAFETY: the pointer and length are those of `bytes`.
    unsafe { libc::send(socket, bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
}

/// Hands a descriptor to the process at the other end of `socket`.
pub(super) fn send_descriptor(socket: c_int, descriptor: c_int) -> Raw {
    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
    // SAFETY: the caller keeps both open during the call.
    let (socket, descriptors) = unsafe { (BorrowedFd::borrow_raw(socket), [BorrowedFd::borrow_raw(descriptor)]) };
    let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let sent = sendmsg(socket, &[io::IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL);
    sent.map(drop).map_err(rustix::io::Errno::raw_os_error)
}

/// Puts the calling thread under a Landlock ruleset.
pub(super) fn enter_ruleset(ruleset: c_int) -> Raw {
    // SAFETY: it takes no pointers.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) }).map(drop)
}

pub(super) fn read(descriptor: c_int, buffer: &mut [u8]) -> usize {
    // SAFETY: the pointer and length are those of `buffer`.
    usize::try_from(unsafe { libc::read(descriptor, buffer.as_mut_ptr().cast(), buffer.len()) }).unwrap_or(0)
}

/// Makes `keep` the descriptors 0, 1, 2 and so on, and closes all others. Only the first three survive `execve`.
pub(crate) fn keep_only<const N: usize>(mut keep: [c_int; N]) -> Raw {
    // SAFETY: these calls take no pointers, and the process is a fork that uses no other descriptor.
    unsafe {
        for descriptor in &mut keep {
            *descriptor = checked(libc::fcntl(*descriptor, libc::F_DUPFD, N as c_int))?;
        }
        for (number, descriptor) in (0..).zip(keep) {
            checked(libc::dup3(descriptor, number, if number < 3 { 0 } else { libc::O_CLOEXEC }))?;
        }
        if libc::syscall(libc::SYS_close_range, N as c_int, c_int::MAX, 0) < 0 {
            (N as c_int..1 << 16).for_each(close);
        }
    }
    Ok(())
}

/// Blocks all signals, so that a process started from this thread never runs a handler of toolrack's. Gives the mask before.
pub(super) fn block_signals() -> Raw<libc::sigset_t> {
    // SAFETY: the sets are plain data, filled before they are read.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        let errno = libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        if errno == 0 { Ok(before) } else { Err(errno) }
    }
}

pub(super) fn restore_signals(mask: &libc::sigset_t) {
    // SAFETY: the mask outlives the call.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, null_mut()) };
}

/// Like `fork`: gives 0 in the child.
///
/// # Safety
/// The child may only make system calls, and must end by `exit` or `execve`.
pub(super) unsafe fn fork(flags: c_int) -> Raw<c_int> {
    // SAFETY: with no stack given the child runs on a copy of this one; the caller vouches for what it does.
    checked(unsafe {
        libc::syscall(libc::SYS_clone, c_long::from(flags | libc::SIGCHLD), 0usize, 0usize, 0usize, 0usize)
    })
}

/// Holds the id of a process while that runs in this one's memory, and otherwise 0. The kernel sets and clears it, so
/// it is right even if the process or its parent is killed.
#[derive(Default)]
pub(super) struct Borrower(AtomicU32);

impl Borrower {
    /// Blocks until the process has ended or executed. It leaves `errno` alone.
    pub fn wait_until_gone(&self) {
        use rustix::thread::futex;
        loop {
            let id = self.0.load(Ordering::SeqCst);
            if id == 0 {
                return;
            }
            let _ = futex::wait(&self.0, futex::Flags::empty(), id, None);
        }
    }
}

/// The memory that a process started by `share` runs on.
pub(super) type Stack<'a> = &'a mut [std::mem::MaybeUninit<u128>];

/// Runs `work` in a new process that shares this one's memory. Copying it would take longer than most commands do.
///
/// # Safety
/// `work` may only make system calls, and must fit in `stack`. Both must stay until the process has ended or executed,
/// and since it uses this thread's `errno`, this thread must keep out of the C library for as long. So must `borrower` stay.
pub(super) unsafe fn share<F: FnMut() -> c_int>(
    stack: Stack,
    flags: c_int,
    borrower: &Borrower,
    work: &mut F,
) -> Raw<c_int> {
    extern "C" fn enter<F: FnMut() -> c_int>(work: *mut c_void) -> c_int {
        // SAFETY: this is the `work` below, which the caller keeps and does not touch.
        exit(unsafe { (*work.cast::<F>())() })
    }
    let flags = flags | libc::CLONE_VM | libc::CLONE_PARENT_SETTID | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
    let (top, id) = (stack.as_mut_ptr_range().end.cast(), borrower.0.as_ptr());
    // SAFETY: the stack grows down from its aligned end; the caller vouches for the rest.
    checked(unsafe {
        libc::clone(enter::<F>, top, flags, std::ptr::from_mut(work).cast(), id, null_mut::<c_void>(), id)
    })
}

/// Like `share`, and returns only once the process has ended or executed.
///
/// # Safety
/// `work` may only make system calls, and must fit in `stack`. If the caller can be killed alone, whoever owns the memory
/// must wait for `borrower` before freeing it.
pub(super) unsafe fn vfork(stack: Stack, borrower: &Borrower, mut work: impl FnMut() -> c_int) -> Raw<c_int> {
    // SAFETY: this thread is suspended for as long as the process uses its memory.
    unsafe { share(stack, libc::CLONE_VFORK, borrower, &mut work) }
}

/// A child that has ended and its status; `None` if none has yet; an error if there is no such child.
pub(super) fn wait(pid: c_int, options: c_int) -> Raw<Option<(c_int, c_int)>> {
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        match checked(unsafe { libc::waitpid(pid, &mut status, options) }) {
            Err(libc::EINTR) => {}
            ended => return ended.map(|pid| (pid > 0).then_some((pid, status))),
        }
    }
}

pub(super) fn signal(pid: c_int, signal: c_int) {
    // SAFETY: it takes no pointers. Callers pass only their own children, whose ids cannot be reused before `wait`.
    unsafe { libc::kill(pid, signal) };
}

pub(super) fn collect(child: c_int, kill_first: bool) {
    if wait(child, libc::WNOHANG) == Ok(None) {
        if kill_first {
            signal(child, libc::SIGKILL);
        }
        let _ = wait(child, 0);
    }
}

/// Sends a signal to each child of this process, and gives how many there are.
pub(super) fn signal_children(number: c_int) -> usize {
    use rustix::fs::{Mode, OFlags, RawDir};
    let Ok(proc) = rustix::fs::open(c"/proc", OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty()) else { return 0 };
    let (mut buffer, mut count) = ([std::mem::MaybeUninit::uninit(); 4096], 0);
    let mut entries = RawDir::new(&proc, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let Some(pid) = entry.file_name().to_str().ok().and_then(|name| name.parse::<c_int>().ok()) else { continue };
        // Only a parent can wait for a process, so this tells a child from any other, with no file to parse.
        if wait(pid, libc::WNOHANG) == Ok(None) {
            signal(pid, number);
            count += 1;
        }
    }
    count
}

/// Kills the children, and then theirs, which a subreaper inherits, until none is left.
pub(super) fn kill_descendants() {
    while wait(-1, libc::WNOHANG).is_ok() {
        if signal_children(libc::SIGKILL) > 0 {
            let _ = wait(-1, 0);
        } else {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}
