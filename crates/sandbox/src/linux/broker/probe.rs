//! Whether system calls can be held on this machine.

use std::ffi::c_ulong;
use std::sync::OnceLock;
use std::{fs, process, thread};

use super::caller::Caller;
use crate::linux::syscalls;

/// The flags with which a filter gets a listener, or `None` if it cannot here. There can be only one listener above a
/// process, and some containers and WSL2 have taken that.
pub(in crate::linux) fn listener_flags(has_namespaces: bool) -> Option<c_ulong> {
    static PROBED: OnceLock<ListenerSupport> = OnceLock::new();
    let support = PROBED.get_or_init(ListenerSupport::probe);

    // Above 1, only the owner of a user namespace may read the memory of a process; at 3 nobody may.
    let max_ptrace_scope = if has_namespaces { 2 } else { 1 };
    if !support.can_inspect_processes || support.ptrace_scope > max_ptrace_scope {
        return None;
    }
    support.flags
}

/// What this machine offers of the things that judging a call needs.
struct ListenerSupport {
    flags: Option<c_ulong>,
    /// The memory and the `/proc` links of a process can be read.
    can_inspect_processes: bool,
    /// Yama's setting for who may read the memory of a process.
    ptrace_scope: u8,
}

impl ListenerSupport {
    fn probe() -> Self {
        let ptrace_scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();

        let this_process = Caller { tid: process::id(), may_have_own_root: false };
        let can_read_memory = this_process.read(c"probe".as_ptr() as u64, &mut [0]).is_ok();
        let can_inspect_processes = can_read_memory && this_process.own_link("cwd").is_ok();

        // A filter binds only the thread that sets it.
        let flags = match thread::Builder::new().spawn(syscalls::probe_listener) {
            Ok(probe) => probe.join().unwrap_or(None),
            Err(_) => None,
        };
        Self { flags, can_inspect_processes, ptrace_scope: ptrace_scope.trim().parse().unwrap_or(0) }
    }
}
