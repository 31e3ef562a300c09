//! What a command's process gives up just before it executes. Nothing here allocates, locks or panics.

use std::ffi::{c_int, c_ulong};

use libc::sock_filter;

use super::raw::{self, SysResult, checked};
use super::syscalls;

/// What root keeps, so that it can still work on any user's files: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID,
/// SETUID and NET_BIND_SERVICE.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;
const CAPABILITY_VERSION_3: u32 = 0x2008_0522;

pub(super) struct Restrictions {
    /// There is a Landlock ruleset to enter.
    pub landlock: bool,
    /// The seccomp filter.
    pub filter: Option<Vec<sock_filter>>,
    /// Given if the filter holds calls, and so needs a listener.
    pub listener_flags: Option<c_ulong>,
}

impl Restrictions {
    /// Restricts the calling process for good. Each descriptor is used only if these restrictions call for it.
    pub fn enter(&self, ruleset: c_int, listener_socket: c_int) -> SysResult {
        // With no new privileges, a program can never hold more capabilities than this process has when it executes.
        raw::prctl(libc::PR_SET_NO_NEW_PRIVS, 1)?;
        drop_capabilities()?;

        if self.landlock {
            raw::enter_ruleset(ruleset)?;
        }

        let Some(filter) = &self.filter else { return Ok(()) };
        let listener = syscalls::install(filter, self.listener_flags.unwrap_or(0))?;
        if self.listener_flags.is_some() {
            // The command's own copy closes when it executes.
            raw::send_descriptor(listener_socket, listener)?;
        }
        Ok(())
    }
}

/// The kernel's `__user_cap_header_struct`.
#[repr(C)]
struct CapabilityHeader {
    version: u32,
    /// 0 means the calling thread.
    pid: c_int,
}

/// The kernel's `__user_cap_data_struct`, which has a bit for each of 32 capabilities.
#[repr(C)]
struct CapabilitySets {
    effective: u32,
    permitted: u32,
    inheritable: u32,
}

const NO_CAPABILITIES: CapabilitySets = CapabilitySets { effective: 0, permitted: 0, inheritable: 0 };

fn drop_capabilities() -> SysResult {
    let mut header = CapabilityHeader { version: CAPABILITY_VERSION_3, pid: 0 };
    let mut current = [NO_CAPABILITIES; 2];
    // SAFETY: version 3 takes this header, and one set each for the lower and the higher 32 capabilities.
    checked(unsafe { libc::syscall(libc::SYS_capget, &mut header, &mut current) })?;

    let [lower, _higher] = current;
    let kept_lower = CapabilitySets {
        effective: lower.effective & KEPT_CAPABILITIES,
        permitted: lower.permitted & KEPT_CAPABILITIES,
        inheritable: 0,
    };
    let kept = [kept_lower, NO_CAPABILITIES];
    // SAFETY: as above.
    checked(unsafe { libc::syscall(libc::SYS_capset, &header, &kept) })?;
    Ok(())
}
