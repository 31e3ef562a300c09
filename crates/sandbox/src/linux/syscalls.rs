//! The seccomp filter: system calls that no everyday command needs, and that reach past the other mechanisms.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

const REFUSED: &[libc::c_long] = &[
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

pub(super) fn is_supported() -> bool {
    // SAFETY: it takes no pointers.
    (unsafe { libc::prctl(libc::PR_GET_SECCOMP) }) >= 0
        && seccompiler::TargetArch::try_from(std::env::consts::ARCH).is_ok()
}

/// The filter for a command, unless the kernel or the processor has none.
pub(super) fn filter(network: bool, own_loopback: bool) -> Option<&'static [sock_filter]> {
    static FILTERS: [OnceLock<Option<BpfProgram>>; 3] = [const { OnceLock::new() }; 3];
    let (which, families): (_, &[_]) = match (network, own_loopback) {
        (true, _) => (0, &[]),
        (false, true) => (1, &[libc::AF_UNIX, libc::AF_NETLINK, libc::AF_INET, libc::AF_INET6]),
        (false, false) => (2, &[libc::AF_UNIX, libc::AF_NETLINK]),
    };
    FILTERS[which].get_or_init(|| is_supported().then(|| compile(families).ok()).flatten()).as_deref()
}

/// Sockets are limited to `families`, unless that is empty.
fn compile(families: &[libc::c_int]) -> Result<BpfProgram, seccompiler::BackendError> {
    let argument = |index, test, value| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value);
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = REFUSED.iter().map(|&call| (call as _, Vec::new())).collect();
    // These two type into a terminal.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX]
        .map(|request| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request as _)?]));
    rules.insert(libc::SYS_ioctl as _, typing.into_iter().collect::<Result<_, _>>()?);
    if !families.is_empty() {
        let none_of_them =
            families.iter().map(|&family| argument(0, SeccompCmpOp::Ne, family as _)).collect::<Result<_, _>>()?;
        rules.insert(libc::SYS_socket as _, vec![SeccompRule::new(none_of_them)?]);
    }
    let refuse = SeccompAction::Errno(libc::EPERM as _);
    let program = BpfProgram::try_from(SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?)?;
    // x86-64 has a second numbering of the same calls, with bit 30 set.
    let statement = |code: u32, k: u32, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let other_numbering = vec![
        statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        statement(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1 << 30, 1),
        statement(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
    ];
    Ok([other_numbering, program].concat())
}
