//! The seccomp filters. A command's refuses the system calls that no everyday command needs and that reach past the
//! other mechanisms, and holds those that change files for `changes`. A parser's allows computing and nothing else.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_long, c_ulong};
use std::sync::OnceLock;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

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
];
#[cfg(target_arch = "x86_64")]
const CHANGING_IN_OLDER_WAYS: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_unlink,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_rename,
    libc::SYS_renameat,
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

const RETURN: u32 = libc::BPF_RET | libc::BPF_K;

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

pub(super) fn is_supported() -> bool {
    // SAFETY: it takes no pointers.
    let has_seccomp = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0;
    has_seccomp && seccompiler::TargetArch::try_from(std::env::consts::ARCH).is_ok()
}

/// Binds the calling thread and all that it starts. With the flag for a listener, it gives the listener.
pub(super) fn install(filter: &[sock_filter], flags: c_ulong) -> SysResult<c_int> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only reads them.
    checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
}

/// The best flags with which a filter gets a listener. It leaves a filter on its thread, so that should then end.
pub(super) fn probe_listener() -> Option<c_ulong> {
    const LISTENER: c_ulong = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    raw::prctl(libc::PR_SET_NO_NEW_PRIVS, 1).ok()?;
    let allow_all = [statement(RETURN, libc::SECCOMP_RET_ALLOW, 0)];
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

/// The filter for a command, unless the kernel or the processor has none. Each variant is compiled once.
pub(super) fn for_command(sockets: Sockets, holds_changes: bool) -> Option<&'static [sock_filter]> {
    /// One for each value of `Sockets`.
    type Cache = [OnceLock<Option<BpfProgram>>; 3];
    static HOLDING_CHANGES: Cache = [const { OnceLock::new() }; 3];
    static NOT_HOLDING_CHANGES: Cache = [const { OnceLock::new() }; 3];

    let cache = if holds_changes { &HOLDING_CHANGES } else { &NOT_HOLDING_CHANGES };
    cache[sockets as usize].get_or_init(|| compile_for_command(sockets, holds_changes)).as_deref()
}

fn compile_for_command(sockets: Sockets, holds_changes: bool) -> Option<BpfProgram> {
    if !is_supported() {
        return None;
    }
    let refusing = refusing(sockets.families()).ok()?;
    if !holds_changes {
        return Some(refusing);
    }
    Some(one_after_another(refusing, holding_changes().ok()?))
}

/// The filter for a parser, unless the kernel or the processor has none.
pub(super) fn for_parser() -> Option<BpfProgram> {
    if !is_supported() {
        return None;
    }
    let refuse = SeccompAction::Errno(libc::EPERM as _);
    compile(every_call(FOR_PARSING), SeccompAction::Allow, refuse).ok()
}

fn statement(code: u32, k: u32, jump_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: jump_if_false, k }
}

fn every_call(calls: &[c_long]) -> Rules {
    calls.iter().map(|&call| (call as _, Vec::new())).collect()
}

fn argument(index: u8, test: SeccompCmpOp, value: u64) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value)
}

fn compile(rules: Rules, on_match: SeccompAction, otherwise: SeccompAction) -> Result<BpfProgram, BackendError> {
    SeccompFilter::new(rules, otherwise, on_match, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// Sockets are limited to `families`, unless that is empty.
fn refusing(families: &[c_int]) -> Result<BpfProgram, BackendError> {
    let mut rules = every_call(REFUSED);
    // These two type into a terminal.
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        let rule = SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request as _)?])?;
        rules.entry(libc::SYS_ioctl as _).or_default().push(rule);
    }
    if !families.is_empty() {
        let none_of_them =
            families.iter().map(|&family| argument(0, SeccompCmpOp::Ne, family as _)).collect::<Result<_, _>>()?;
        rules.insert(libc::SYS_socket as _, vec![SeccompRule::new(none_of_them)?]);
    }
    let program = compile(rules, SeccompAction::Errno(libc::EPERM as _), SeccompAction::Allow)?;
    // x86-64 has a second numbering of the same calls, with bit 30 set.
    let other_numbering = vec![
        statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        statement(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1 << 30, 1),
        statement(RETURN, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
    ];
    Ok([other_numbering, program].concat())
}

/// Making or removing an empty folder changes no file, and is not held.
fn holding_changes() -> Result<BpfProgram, BackendError> {
    let mut rules = every_call(&[CHANGING, CHANGING_IN_OLDER_WAYS].concat());
    let flag_is = |index, flag: c_int, value: c_int| {
        SeccompRule::new(vec![argument(index, SeccompCmpOp::MaskedEq(flag as _), value as _)?])
    };
    rules.insert(libc::SYS_unlinkat as _, vec![flag_is(2, libc::AT_REMOVEDIR, 0)?]);
    for flag in [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC] {
        rules.entry(libc::SYS_openat as _).or_default().push(flag_is(2, flag, flag)?);
        #[cfg(target_arch = "x86_64")]
        rules.entry(libc::SYS_open as _).or_default().push(flag_is(1, flag, flag)?);
    }
    // seccompiler has no action for a listener, so another stands in for it.
    let mut program = compile(rules, SeccompAction::Log, SeccompAction::Allow)?;
    for step in &mut program {
        if *step == statement(RETURN, libc::SECCOMP_RET_LOG, 0) {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

/// What `first` allows goes on to `second`. Installing two filters would take twice as long.
fn one_after_another(mut first: BpfProgram, second: BpfProgram) -> BpfProgram {
    for (steps_after, step) in (0..).zip(first.iter_mut().rev()) {
        if *step == statement(RETURN, libc::SECCOMP_RET_ALLOW, 0) {
            *step = statement(libc::BPF_JMP | libc::BPF_JA, steps_after, 0);
        }
    }
    [first, second].concat()
}
