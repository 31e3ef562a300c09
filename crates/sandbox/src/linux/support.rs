//! Which mechanisms this kernel offers, and what goes unenforced without the others.

use super::keeper::Keeper;
use super::{access, broker, syscalls};
use crate::{Connections, Enforcement};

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

    /// What would confine a command. `None` if nothing can.
    pub fn enforcement(&self) -> Option<Enforcement> {
        if !self.namespaces && self.landlock_version == 0 {
            return None;
        }
        let holds_calls = self.seccomp && broker::listener_flags(self.namespaces).is_some();
        let connections = if holds_calls {
            Connections::Filtered
        } else if self.namespaces {
            Connections::PrivateLoopback
        } else {
            Connections::Refused
        };
        Some(Enforcement {
            by: self.mechanisms().join("+"),
            gaps: self.gaps(holds_calls),
            has_mounts: self.namespaces,
            filters_files: holds_calls,
            connections,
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

    fn gaps(&self, holds_calls: bool) -> Vec<&'static str> {
        let mut gaps = Vec::new();
        if !holds_calls {
            gaps.push("denied and protected paths that are made later");
            gaps.push(if self.landlock_version < LANDLOCK_SOCKET_FILES {
                "hiding other programs' sockets"
            } else {
                "hiding other programs' sockets in writable folders"
            });
        }
        if !holds_calls && !self.namespaces {
            gaps.push("denied and protected paths inside writable folders, other terminals, and modes anywhere");
            if !self.seccomp {
                gaps.push("the network");
            }
            if self.landlock_version < LANDLOCK_TRUNCATE {
                gaps.push("truncating files");
            }
        }
        if self.landlock_version == 0 {
            gaps.push("writing to devices");
        }
        if !holds_calls && !self.own_pids && self.landlock_version < LANDLOCK_SIGNALS {
            gaps.push("signals to other processes");
        }
        gaps
    }
}
