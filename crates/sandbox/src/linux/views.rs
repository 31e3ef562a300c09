//! Making the mount namespace that a command runs in, and keeping it for the next.
//!
//! Mounting takes longer than a short command runs, and a session's commands nearly always need the same mounts.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::clone::{self, ChildTid};
use super::keeper::Keeper;
use super::mounts::Mounts;
use super::raw::{self, SysResult, checked};
use super::{children, launch};

const MAX_KEPT: usize = 4;
const STACK_WORDS: usize = (128 << 10) / size_of::<u128>();

struct View {
    mounts: Mounts,
    keeper: Weak<Keeper>,
    namespace: Arc<OwnedFd>,
}

/// The namespaces of a session's latest commands, the most recently used last.
#[derive(Default)]
pub(super) struct Views(Mutex<Vec<View>>);

impl Views {
    /// A namespace that has these mounts.
    pub fn namespace_for(&self, mounts: Mounts, keeper: &Arc<Keeper>) -> io::Result<Arc<OwnedFd>> {
        let mut views = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = |view: &View| view.keeper.as_ptr() == Arc::as_ptr(keeper) && view.mounts == mounts;
        let view = match views.iter().position(fits) {
            Some(at) => views.remove(at),
            None => View { namespace: make_namespace(&mounts, keeper)?.into(), mounts, keeper: Arc::downgrade(keeper) },
        };

        let namespace = Arc::clone(&view.namespace);
        if views.len() == MAX_KEPT {
            views.remove(0);
        }
        views.push(view);
        Ok(namespace)
    }
}

/// A short-lived process makes the mounts, and sends a descriptor that keeps its namespace alive.
fn make_namespace(mounts: &Mounts, keeper: &Keeper) -> io::Result<OwnedFd> {
    let (our_socket, their_socket) = UnixStream::pair()?;
    // The /proc inside does not show that process.
    let proc = File::open("/proc")?;
    let mut trees = mounts.room_for_trees();

    let mut outcome: SysResult = Err(libc::ECHILD);
    let mount_and_send = || {
        outcome = enter_copy_of(keeper)
            .and_then(|()| mounts.apply(&mut trees))
            .and_then(|()| send_own_namespace(proc.as_raw_fd(), their_socket.as_raw_fd()));
        0
    };
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_WORDS);
    let previous_mask = raw::block_signals().map_err(io::Error::from_raw_os_error)?;
    // SAFETY: the closure only makes system calls, and needs a few kilobytes of stack.
    let process = unsafe { clone::vfork(&mut stack, &ChildTid::default(), mount_and_send) };
    raw::restore_signals(&previous_mask);

    children::reap(process.map_err(io::Error::from_raw_os_error)?, false);
    outcome.map_err(io::Error::from_raw_os_error)?;
    raw::receive_descriptor(&our_socket)?.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

fn enter_copy_of(keeper: &Keeper) -> SysResult {
    launch::enter_namespaces(&[keeper.user_namespace.as_raw_fd(), keeper.mount_namespace.as_raw_fd()])?;
    // SAFETY: it takes no pointers.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS) })?;
    Ok(())
}

fn send_own_namespace(proc: c_int, socket: c_int) -> SysResult {
    // SAFETY: the only pointer is to a literal.
    let namespace = checked(unsafe { libc::openat(proc, c"self/ns/mnt".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC) })?;
    raw::send_descriptor(socket, namespace)
}
