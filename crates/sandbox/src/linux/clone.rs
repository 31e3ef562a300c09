//! The three ways in which a process is started here. Nothing in this file allocates, locks or panics.

use std::ffi::{c_int, c_long, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::thread::futex;

use super::raw::{self, SysResult, checked};

/// The memory that a process started by `spawn_sharing_memory` runs on. `u128` gives it the alignment of a stack.
pub(super) type Stack<'a> = &'a mut [MaybeUninit<u128>];

/// Holds the id of a process while that runs in this one's memory, and otherwise 0. The kernel sets and clears it, so
/// it is right even if the process or its parent is killed.
#[derive(Default)]
pub(super) struct ChildTid {
    tid: AtomicU32,
}

impl ChildTid {
    /// Blocks until the process has ended or executed. It leaves `errno` alone.
    pub fn wait_until_gone(&self) {
        loop {
            let tid = self.tid.load(Ordering::SeqCst);
            if tid == 0 {
                return;
            }
            let _ = futex::wait(&self.tid, futex::Flags::empty(), tid, None);
        }
    }
}

/// Like `fork`: gives 0 in the child.
///
/// # Safety
/// The child may only make system calls, and must end by `exit` or `execve`.
pub(super) unsafe fn fork(flags: c_int) -> SysResult<c_int> {
    let flags = c_long::from(flags | libc::SIGCHLD);
    // SAFETY: with no stack given the child runs on a copy of this one; the caller vouches for what it does.
    checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })
}

/// Runs `work` in a new process that shares this one's memory. Copying it would take longer than most commands do.
///
/// # Safety
/// - `work` may only make system calls, and must fit in `stack`.
/// - `work`, `stack` and `tid` must stay until the process has ended or executed.
/// - The process uses this thread's `errno`, so this thread must keep out of the C library for as long.
pub(super) unsafe fn spawn_sharing_memory<F: FnMut() -> c_int>(
    stack: Stack,
    flags: c_int,
    tid: &ChildTid,
    work: &mut F,
) -> SysResult<c_int> {
    extern "C" fn entry_point<F: FnMut() -> c_int>(work: *mut c_void) -> c_int {
        // SAFETY: this is the `work` below, which the caller keeps and does not touch.
        let exit_code = unsafe { (*work.cast::<F>())() };
        raw::exit(exit_code)
    }

    let flags = flags | libc::CLONE_VM | libc::CLONE_PARENT_SETTID | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
    let stack_top = stack.as_mut_ptr_range().end.cast();
    let work = std::ptr::from_mut(work).cast();
    let tid = tid.tid.as_ptr();
    let thread_local_storage = null_mut::<c_void>();
    // SAFETY: the stack grows down from its aligned end; the caller vouches for the rest.
    checked(unsafe { libc::clone(entry_point::<F>, stack_top, flags, work, tid, thread_local_storage, tid) })
}

/// Like `spawn_sharing_memory`, and returns only once the process has ended or executed.
///
/// # Safety
/// - `work` may only make system calls, and must fit in `stack`.
/// - If the caller can be killed alone, whoever owns the memory must wait for `tid` before freeing it.
pub(super) unsafe fn vfork(stack: Stack, tid: &ChildTid, mut work: impl FnMut() -> c_int) -> SysResult<c_int> {
    // SAFETY: this thread is suspended for as long as the process uses its memory.
    unsafe { spawn_sharing_memory(stack, libc::CLONE_VFORK, tid, &mut work) }
}
