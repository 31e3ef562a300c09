//! Writing a seccomp filter in classic BPF.
//!
//! For each command, the kernel compiles the filter anew and runs it once for every system call that there is. So this
//! finds a call's rule by halving, and keeps each rule short.

use std::collections::BTreeMap;
use std::ffi::c_long;

use libc::{BPF_ABS, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// The kernel's `AUDIT_ARCH` for this processor. All of these are little-endian.
pub(super) const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xc000_00b7)
} else if cfg!(target_arch = "riscv64") {
    Some(0xc000_00f3)
} else {
    None
};

/// Where the kernel's `seccomp_data` has each field.
const NUMBER_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;
const ARGUMENT_BYTES: u32 = 8;
/// x86-64 has a second numbering of the same calls, which starts here.
const OTHER_NUMBERING: u32 = 1 << 30;

/// What becomes of a system call.
#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Allow,
    /// It fails with this `errno`.
    Refuse(i32),
    /// It reports success, and does nothing.
    Ignore,
    /// It waits for the filter's listener.
    Hold,
    Kill,
}

/// A test of the low 32 bits of an argument.
#[derive(Clone, Copy)]
pub(super) enum Test<'a> {
    IsOneOf(&'a [u32]),
    HasAnyBitOf(u32),
}

/// The rules for system calls. Of two that name the same call, the first decides it.
pub(super) struct Filter {
    architecture: u32,
    /// The instructions that give each call's verdict.
    rules: BTreeMap<u32, Vec<sock_filter>>,
}

impl Filter {
    pub fn new() -> Option<Self> {
        Some(Self { architecture: ARCHITECTURE?, rules: BTreeMap::new() })
    }

    pub fn calls(&mut self, calls: &[c_long], verdict: Verdict) {
        for &call in calls {
            self.rules.entry(call as u32).or_insert_with(|| vec![give(verdict)]);
        }
    }

    /// Decides `call` by its argument with this index. The first test that holds gives the verdict.
    pub fn call_by_argument(&mut self, call: c_long, index: u32, tests: &[(Test, Verdict)], otherwise: Verdict) {
        let mut block = vec![load(ARGUMENTS_OFFSET + index * ARGUMENT_BYTES)];
        for &(test, verdict) in tests {
            match test {
                Test::IsOneOf(values) => block.extend(if_one_of(values, verdict)),
                Test::HasAnyBitOf(bits) => block.extend([jump(BPF_JSET, bits, 0, 1), give(verdict)]),
            }
        }
        block.push(give(otherwise));
        self.rules.entry(call as u32).or_insert(block);
    }

    /// The program, with this verdict for all other calls.
    pub fn finish(self, otherwise: Verdict) -> Vec<sock_filter> {
        // The rules hold only for this processor's own numbers, so a call by any others is never made.
        let mut program = vec![
            load(ARCHITECTURE_OFFSET),
            jump(BPF_JEQ, self.architecture, 1, 0),
            give(Verdict::Kill),
            load(NUMBER_OFFSET),
            jump(BPF_JGE, OTHER_NUMBERING, 0, 1),
            give(Verdict::Refuse(libc::ENOSYS)),
        ];
        let rules: Vec<_> = self.rules.into_iter().collect();
        program.extend(search(&rules, otherwise));
        program
    }
}

/// Runs the rule for the loaded number. `rules` are in the order of their numbers.
fn search(rules: &[(u32, Vec<sock_filter>)], otherwise: Verdict) -> Vec<sock_filter> {
    const TRIED_IN_TURN: usize = 6;
    let mut code = Vec::new();
    if rules.len() <= TRIED_IN_TURN {
        for (number, block) in rules {
            code.push(jump(BPF_JEQ, *number, 0, block.len() as u8));
            code.extend_from_slice(block);
        }
        code.push(give(otherwise));
        return code;
    }

    let (lower, higher) = rules.split_at(rules.len() / 2);
    let for_lower = search(lower, otherwise);
    code.push(jump(BPF_JGE, higher[0].0, 0, 1));
    // Only this kind of jump can skip more than 255 instructions.
    code.push(jump(BPF_JA, for_lower.len() as u32, 0, 0));
    code.extend(for_lower);
    code.extend(search(higher, otherwise));
    code
}

/// Gives `verdict` if the loaded value is one of `values`, and otherwise goes on.
fn if_one_of(values: &[u32], verdict: Verdict) -> Vec<sock_filter> {
    let mut block = Vec::new();
    for (index, &value) in values.iter().enumerate() {
        let tests_left = (values.len() - index - 1) as u8;
        // After the last test, a miss skips the verdict.
        block.push(jump(BPF_JEQ, value, tests_left, u8::from(tests_left == 0)));
    }
    if !values.is_empty() {
        block.push(give(verdict));
    }
    block
}

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// Skips one of two numbers of instructions.
fn jump(comparison: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | comparison | BPF_K) as u16, jt: if_true, jf: if_false, k: value }
}

pub(super) fn give(verdict: Verdict) -> sock_filter {
    let k = match verdict {
        Verdict::Allow => libc::SECCOMP_RET_ALLOW,
        Verdict::Refuse(errno) => libc::SECCOMP_RET_ERRNO | errno.cast_unsigned(),
        Verdict::Ignore => libc::SECCOMP_RET_ERRNO,
        Verdict::Hold => libc::SECCOMP_RET_USER_NOTIF,
        Verdict::Kill => libc::SECCOMP_RET_KILL_PROCESS,
    };
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k }
}
