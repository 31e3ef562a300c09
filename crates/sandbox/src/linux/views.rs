//! Making the mount namespace that a command runs in, and keeping it for the next.
//!
//! Mounting takes longer than a short command runs, and a session's commands nearly always need the same mounts.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::keeper::Keeper;
use super::mounts::Mounts;
use super::raw::{SysResult, checked};
use super::{errand, launch};

const MAX_KEPT: usize = 4;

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
    // The /proc inside does not show that process.
    let proc = File::open("/proc")?;
    let mut trees = mounts.room_for_trees();
    let mount = || {
        enter_copy_of(keeper)?;
        mounts.apply(&mut trees)?;
        // SAFETY: the only pointer is to a literal.
        checked(unsafe { libc::openat(proc.as_raw_fd(), c"self/ns/mnt".as_ptr(), libc::O_RDONLY) })
    };
    // SAFETY: the closure only makes system calls.
    unsafe { errand::fetch_descriptor(mount) }
}

fn enter_copy_of(keeper: &Keeper) -> SysResult {
    launch::enter_namespaces(&[keeper.user_namespace.as_raw_fd(), keeper.mount_namespace.as_raw_fd()])?;
    // SAFETY: it takes no pointers.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS) })?;
    Ok(())
}
