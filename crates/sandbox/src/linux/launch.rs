//! Starting a supervisor, from a thread that does nothing else.
//!
//! The supervisor shares toolrack's memory, and with it the `errno` of the thread that starts it. So from then until
//! the supervisor has ended, that thread must not call the C library, which also rules out allocating and freeing.

use std::ffi::c_int;
use std::io;
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::clone::{self, ChildTid};
use super::raw::{self, SysResult, checked};
use super::supervisor::{Descriptors, Supervisor, send_report};
use crate::Stage;
use crate::child::SupervisorPid;
use crate::report::Report;

const THREAD_STACK_BYTES: usize = 256 << 10;
/// The stack of each of the three processes: the intermediate one, the supervisor and the command.
const PROCESS_STACK_BYTES: usize = 128 << 10;
const PROCESS_STACK_WORDS: usize = PROCESS_STACK_BYTES / size_of::<u128>();

/// All that it takes to start one supervisor.
pub(super) struct Launch {
    pub supervisor: Supervisor,
    pub descriptors: Descriptors,
    /// The descriptors of the namespaces to enter, in order.
    pub namespaces: Vec<c_int>,
}

impl Launch {
    /// Starts the thread that starts the supervisor. The caller must reap the supervisor, by the id put in `pid`.
    pub fn start_thread(self, pid: SupervisorPid) -> io::Result<JoinHandle<()>> {
        let builder = thread::Builder::new().name("command-parent".into()).stack_size(THREAD_STACK_BYTES);
        builder.spawn(move || self.run(&pid))
    }

    /// Starts the supervisor, and waits until it has ended. All that it uses lives in this function's variables.
    fn run(self, supervisor_pid: &SupervisorPid) {
        let Self { supervisor, descriptors, namespaces } = self;

        let mut memory = Box::<[u128]>::new_uninit_slice(PROCESS_STACK_WORDS * 3);
        let (intermediate_stack, rest) = memory.split_at_mut(PROCESS_STACK_WORDS);
        let (supervisor_stack, command_stack) = rest.split_at_mut(PROCESS_STACK_WORDS);
        let intermediate_tid = ChildTid::default();
        let supervisor_tid = ChildTid::default();
        let command_tid = ChildTid::default();

        let socket = descriptors.socket_number();
        let inherited = descriptors.in_supervisor_order();
        let to_close = descriptors.into_raw();

        // The supervisor becomes toolrack's child, and not that of the intermediate process.
        let flags = libc::CLONE_PARENT;
        let mut supervise = || -> c_int { supervisor.run(inherited, command_stack, &command_tid) };

        // Only a process without threads can enter a user namespace, and only its children are in the PID namespace.
        // So a short-lived intermediate process enters the namespaces, and starts the supervisor.
        let mut started = Err(libc::ECHILD);
        let enter_and_start = || {
            started = enter_namespaces(&namespaces).and_then(|()| {
                // SAFETY: `supervise` only makes system calls, and below this thread does nothing but wait for it.
                unsafe { clone::spawn_sharing_memory(supervisor_stack, flags, &supervisor_tid, &mut supervise) }
            });
            0
        };
        let intermediate = raw::block_signals().and_then(|_| {
            // SAFETY: the closure only makes system calls, and needs a few kilobytes of stack.
            unsafe { clone::vfork(intermediate_stack, &intermediate_tid, enter_and_start) }
        });
        match intermediate {
            Ok(pid) => reap_without_errno(pid),
            Err(errno) => started = Err(errno),
        }

        match started {
            Ok(pid) => supervisor_pid.set(pid),
            Err(errno) => send_report(socket, Report::Failed { stage: Stage::Start, errno }),
        }

        // The supervisor has its own copies. The loop only borrows the list, since it must not be freed yet.
        for &descriptor in &to_close {
            // SAFETY: these were owned here, and are not used again.
            unsafe { rustix::io::close(descriptor) };
        }

        // A supervisor that is killed can leave a command that has not executed yet, such as one that waits for a
        // stalled disk. That still runs on `memory`, and uses `supervisor` and this thread's `errno`.
        supervisor_tid.wait_until_gone();
        command_tid.wait_until_gone();
    }
}

pub(super) fn enter_namespaces(namespaces: &[c_int]) -> SysResult {
    for &namespace in namespaces {
        // SAFETY: it takes no pointers.
        checked(unsafe { libc::setns(namespace, 0) })?;
    }
    Ok(())
}

/// Waits for a child with rustix's own system calls, which leave `errno` alone.
fn reap_without_errno(child: c_int) {
    if let Some(pid) = Pid::from_raw(child) {
        let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED));
    }
}
