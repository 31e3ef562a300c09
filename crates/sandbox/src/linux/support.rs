//! Which mechanisms this kernel offers, and what goes unenforced without the others.

use super::keeper::Keeper;
use super::{access, changes, syscalls};
use crate::Enforcement;

/// The first Landlock versions that can restrict these.
const LANDLOCK_TRUNCATE: i64 = 3;
const LANDLOCK_SIGNALS: i64 = 6;
const LANDLOCK_SOCKET_FILES: i64 = 9;

pub(super) struct KernelSupport {
    namespaces: bool,
    /// One of the namespaces is a PID namespace.
    own_pids: bool,
    /// 0 if there is no Landlock.
    landlock_version: i64,
    seccomp: bool,
}

impl KernelSupport {
    pub fn detect(keeper: Option<&Keeper>) -> Self {
        Self {
            namespaces: keeper.is_some(),
            own_pids: keeper.is_some_and(Keeper::has_own_pids),
            landlock_version: access::version(),
            seccomp: syscalls::is_supported(),
        }
    }

    /// What would confine a command that may or may not use the `network`. `None` if nothing can.
    pub fn enforcement(&self, network: bool) -> Option<Enforcement> {
        if !self.namespaces && self.landlock_version == 0 {
            return None;
        }
        Some(Enforcement {
            by: self.mechanisms().join("+"),
            gaps: self.gaps(network),
            hides: self.namespaces,
            filters_changes: self.seccomp && changes::listener_flags(self.namespaces).is_some(),
        })
    }

    fn mechanisms(&self) -> Vec<&'static str> {
        let mut mechanisms = Vec::new();
        if self.namespaces {
            mechanisms.push("namespaces");
        }
        if self.landlock_version > 0 {
            mechanisms.push("landlock");
        }
        if self.seccomp {
            mechanisms.push("seccomp");
        }
        mechanisms
    }

    fn gaps(&self, network: bool) -> Vec<&'static str> {
        let mut gaps = Vec::new();
        if !self.namespaces {
            gaps.push("denied and protected paths inside writable folders, and modes and times anywhere");
            if !network {
                gaps.push(if self.seccomp { "a private loopback (there is none)" } else { "the network" });
            }
            if network || self.landlock_version < LANDLOCK_SOCKET_FILES {
                gaps.push("hiding container and desktop sockets");
            }
            if self.landlock_version < LANDLOCK_TRUNCATE {
                gaps.push("truncating files");
            }
        }
        if self.landlock_version == 0 {
            gaps.push("writing to devices");
        }
        if !self.own_pids && self.landlock_version < LANDLOCK_SIGNALS {
            gaps.push("signals to other processes");
        }
        gaps
    }
}
