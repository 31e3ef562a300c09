//! The seccomp filters. A command's refuses the system calls that no everyday command needs and that reach past the
//! other mechanisms, and holds those that the `broker` judges. A parser's allows computing and nothing else.

use std::ffi::{c_int, c_long, c_ulong};

use libc::sock_filter;

use super::filter::{self, Filter, Test, Verdict};
use super::raw::{self, SysResult, checked};

const REFUSED: &[c_long] = &[
    // It can open sockets without the `socket` call.
    libc::SYS_io_uring_setup,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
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

/// These change a file's times, owner or extended attributes, which Landlock does not guard.
const SETTING_ATTRIBUTES: &[c_long] = &[
    libc::SYS_utimensat,
    libc::SYS_fchownat,
    libc::SYS_fchown,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];
/// `setxattrat` and `removexattrat`, which are so new that every program can do without.
const NEWER_ATTRIBUTE_CALLS: &[c_long] = &[463, 466];

/// The first argument of each is the process, thread or group that gets a signal.
pub(super) const SIGNALLING: &[c_long] =
    &[libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

/// The libc crate does not name these everywhere. The two requests are `FIOSETOWN` and `SIOCSPGRP`.
const F_SETOWN_EX: u32 = 15;
const SETTING_SOCKET_OWNER: [u32; 2] = [0x8901, 0x8902];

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
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sockets {
    All,
    /// The broker makes its internet sockets, and connects all.
    Held,
    /// Internet sockets too, for a command whose network namespace has nothing but a loopback.
    LocalAndLoopback,
    LocalOnly,
}

/// The system calls about files that wait for the broker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HeldFiles {
    None,
    /// Not opening a folder or setting attributes, which mounts guard well enough.
    BesideMounts,
    All,
}

/// The filter for a command, unless the kernel or the processor has none.
pub(super) fn for_command(sockets: Sockets, files: HeldFiles, holds_signals: bool) -> Option<Vec<sock_filter>> {
    let mut filter = Filter::new().filter(|_| is_supported())?;
    filter.calls(REFUSED, REFUSE);

    let mut refused_requests = vec![libc::TIOCSTI as u32, libc::TIOCLINUX as u32]; // They type into a terminal.
    if holds_signals {
        refused_requests.extend(SETTING_SOCKET_OWNER);
    }
    filter.call_by_argument(libc::SYS_ioctl, 1, &[(Test::IsOneOf(&refused_requests), REFUSE)], Verdict::Allow);
    add_socket_rules(&mut filter, sockets);
    if files != HeldFiles::None {
        add_file_rules(&mut filter, files);
    }
    if holds_signals {
        filter.calls(SIGNALLING, Verdict::Hold);
        filter.calls(&[libc::SYS_pidfd_send_signal], Verdict::Refuse(libc::ENOSYS));
        // The owner of a descriptor gets a signal when that is ready.
        let setting_owner =
            [(Test::IsOneOf(&[libc::F_SETOWN as u32]), Verdict::Hold), (Test::IsOneOf(&[F_SETOWN_EX]), REFUSE)];
        filter.call_by_argument(libc::SYS_fcntl, 1, &setting_owner, Verdict::Allow);
    }
    Some(filter.finish(Verdict::Allow))
}

fn add_socket_rules(filter: &mut Filter, sockets: Sockets) {
    let for_internet = match sockets {
        Sockets::All => return,
        Sockets::Held => Verdict::Hold,
        Sockets::LocalAndLoopback => Verdict::Allow,
        Sockets::LocalOnly => REFUSE,
    };
    let local = Test::IsOneOf(&[libc::AF_UNIX as u32, libc::AF_NETLINK as u32]);
    let internet = Test::IsOneOf(&[libc::AF_INET as u32, libc::AF_INET6 as u32]);
    filter.call_by_argument(libc::SYS_socket, 0, &[(local, Verdict::Allow), (internet, for_internet)], REFUSE);
    if sockets != Sockets::Held {
        return;
    }

    filter.calls(&[libc::SYS_connect, libc::SYS_bind], Verdict::Hold);
    // With this flag, sending also connects.
    let fast_open = [(Test::HasAnyBitOf(libc::MSG_FASTOPEN as u32), Verdict::Refuse(libc::EOPNOTSUPP))];
    for (call, flags_index) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        filter.call_by_argument(call, flags_index, &fast_open, Verdict::Allow);
    }
}

fn add_file_rules(filter: &mut Filter, files: HeldFiles) {
    filter.calls(&[CHANGING, CHANGING_IN_OLDER_WAYS, &[libc::SYS_chroot]].concat(), Verdict::Hold);
    if files == HeldFiles::All {
        filter.calls(SETTING_ATTRIBUTES, Verdict::Hold);
        filter.calls(NEWER_ATTRIBUTE_CALLS, Verdict::Refuse(libc::ENOSYS));
    }
    // It has ways of its own to resolve a path. Programs fall back to `openat`.
    filter.calls(&[libc::SYS_openat2], Verdict::Refuse(libc::ENOSYS));
    // The broker could not read the paths of a process that has made its memory private.
    let hiding_memory = Test::IsOneOf(&[libc::PR_SET_DUMPABLE as u32]);
    filter.call_by_argument(libc::SYS_prctl, 0, &[(hiding_memory, Verdict::Ignore)], Verdict::Allow);

    let not_held = if files == HeldFiles::All { libc::O_PATH } else { libc::O_PATH | libc::O_DIRECTORY };
    let by_flags = [
        (Test::HasAnyBitOf(WRITING_FLAGS as u32), Verdict::Hold),
        (Test::HasAnyBitOf(not_held as u32), Verdict::Allow),
    ];
    filter.call_by_argument(libc::SYS_openat, 2, &by_flags, Verdict::Hold);
    #[cfg(target_arch = "x86_64")]
    filter.call_by_argument(libc::SYS_open, 1, &by_flags, Verdict::Hold);
}

/// The filter for a parser, unless the kernel or the processor has none.
pub(super) fn for_parser() -> Option<Vec<sock_filter>> {
    let mut filter = Filter::new().filter(|_| is_supported())?;
    filter.calls(FOR_PARSING, Verdict::Allow);
    Some(filter.finish(REFUSE))
}
