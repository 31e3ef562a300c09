//! The seccomp filters. A command's refuses the system calls that no everyday command needs and that reach past the
//! other mechanisms, and holds those that change files for `changes`. A parser's allows computing and nothing else.

use std::ffi::{c_int, c_long, c_ulong};

use libc::sock_filter;

use super::filter::{self, Filter, Test, Verdict};
use super::raw::{self, SysResult, checked};

const REFUSED: &[c_long] = &[
    // It can open sockets without the `socket` call.
    libc::SYS_io_uring_setup,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    libc::SYS_open_by_handle_at,
    // The user's keyring holds credentials.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
];

/// These change a file whatever their flags.
const CHANGING: &[c_long] = &[
    libc::SYS_openat2,
    libc::SYS_truncate,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_renameat2,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
];
/// The libc crate does not name it everywhere. It has this number on every processor.
pub(super) const FCHMODAT2: c_long = 452;
#[cfg(target_arch = "x86_64")]
const CHANGING_IN_OLDER_WAYS: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_unlink,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_rename,
    libc::SYS_renameat,
    libc::SYS_mkdir,
    libc::SYS_rmdir,
    libc::SYS_chmod,
];
/// `renameat`, which the libc crate does not name everywhere.
#[cfg(not(target_arch = "x86_64"))]
const CHANGING_IN_OLDER_WAYS: &[c_long] = &[38];

/// The flags with which opening a file can change it.
pub(super) const WRITING_FLAGS: u64 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u64;

/// A parser cannot touch its signals, so it cannot escape the alarm that ends it.
const FOR_PARSING: &[c_long] = &[
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_close,
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_mprotect,
    libc::SYS_madvise,
    libc::SYS_futex,
    libc::SYS_sched_yield,
    libc::SYS_getrandom,
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_exit,
    libc::SYS_exit_group,
];

const REFUSE: Verdict = Verdict::Refuse(libc::EPERM);

pub(super) fn is_supported() -> bool {
    // SAFETY: it takes no pointers.
    let has_seccomp = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0;
    has_seccomp && filter::ARCHITECTURE.is_some()
}

/// Binds the calling thread and all that it starts. With the flag for a listener, it gives the listener.
pub(super) fn install(filter: &[sock_filter], flags: c_ulong) -> SysResult<c_int> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads the instructions.
    checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
}

/// The best flags with which a filter gets a listener. It leaves a filter on its thread, so that should then end.
pub(super) fn probe_listener() -> Option<c_ulong> {
    const LISTENER: c_ulong = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    raw::prctl(libc::PR_SET_NO_NEW_PRIVS, 1).ok()?;
    let allow_all = [filter::give(Verdict::Allow)];
    // With the first, from Linux 5.19, a signal does not interrupt a call that is being judged.
    for flags in [LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, LISTENER] {
        if let Ok(listener) = install(&allow_all, flags) {
            raw::close(listener);
            return Some(flags);
        }
    }
    None
}

/// The sockets that a command may open.
#[derive(Clone, Copy)]
pub(super) enum Sockets {
    All,
    /// Internet sockets too, for a command whose network namespace has nothing but a loopback.
    LocalAndLoopback,
    LocalOnly,
}

impl Sockets {
    /// The address families that are allowed. Empty means all.
    fn families(self) -> &'static [c_int] {
        match self {
            Self::All => &[],
            Self::LocalAndLoopback => &[libc::AF_UNIX, libc::AF_NETLINK, libc::AF_INET, libc::AF_INET6],
            Self::LocalOnly => &[libc::AF_UNIX, libc::AF_NETLINK],
        }
    }
}

/// The filter for a command, unless the kernel or the processor has none.
pub(super) fn for_command(sockets: Sockets, holds_changes: bool) -> Option<Vec<sock_filter>> {
    let mut filter = Filter::new().filter(|_| is_supported())?;
    filter.calls(REFUSED, REFUSE);

    let typing_into_terminal = [libc::TIOCSTI as u32, libc::TIOCLINUX as u32];
    filter.call_by_argument(libc::SYS_ioctl, 1, Test::IsOneOf(&typing_into_terminal), REFUSE, Verdict::Allow);
    let families: Vec<u32> = sockets.families().iter().map(|family| family.cast_unsigned()).collect();
    if !families.is_empty() {
        filter.call_by_argument(libc::SYS_socket, 0, Test::IsOneOf(&families), Verdict::Allow, REFUSE);
    }

    if holds_changes {
        filter.calls(&[CHANGING, CHANGING_IN_OLDER_WAYS].concat(), Verdict::Hold);
        let is_for_writing = Test::HasAnyBitOf(WRITING_FLAGS as u32);
        filter.call_by_argument(libc::SYS_openat, 2, is_for_writing, Verdict::Hold, Verdict::Allow);
        #[cfg(target_arch = "x86_64")]
        filter.call_by_argument(libc::SYS_open, 1, is_for_writing, Verdict::Hold, Verdict::Allow);
    }
    Some(filter.finish(Verdict::Allow))
}

/// The filter for a parser, unless the kernel or the processor has none.
pub(super) fn for_parser() -> Option<Vec<sock_filter>> {
    let mut filter = Filter::new().filter(|_| is_supported())?;
    filter.calls(FOR_PARSING, Verdict::Allow);
    Some(filter.finish(REFUSE))
}
