//! The Linux sandbox: namespaces where the kernel gives them, then Landlock and seccomp.
//!
//! ```text
//! toolrack ── keeper       holds the session's user, PID, mount and network namespaces
//!         └── supervisor   one for each command: makes its mounts, adopts its orphans, ends its tree
//!              └── command
//! ```
//!
//! The keeper is a fork of a process with threads, and the supervisors share toolrack's memory. Neither executes another
//! program. So the code that they run (`keeper::hold`, `supervisor`, `Mounts::apply`, `raw`) only makes system calls on
//! prepared data.

#![allow(unsafe_code, reason = "forking and confining a process cannot be done without it")]

mod access;
mod changes;
mod keeper;
mod mounts;
mod raw;
mod supervisor;
mod syscalls;

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, thread};

use crate::{Child, Confinement, Enforcement, Program};
use keeper::Keeper;
use mounts::Mounts;
pub(crate) use raw::keep_only;
use supervisor::{Launch, Restrictions, Words};

/// Leaves the calling process, which has one thread, nothing but computing and the descriptors that it has.
pub(crate) fn confine_parser() -> io::Result<()> {
    raw::prctl(libc::PR_SET_NO_NEW_PRIVS, 1).map_err(io::Error::from_raw_os_error)?;
    if let Some(ruleset) = access::empty_ruleset()? {
        raw::enter_ruleset(ruleset.as_raw_fd()).map_err(io::Error::from_raw_os_error)?;
    }
    if let Some(filter) = syscalls::for_parser() {
        syscalls::install(&filter, 0).map_err(io::Error::from_raw_os_error)?;
    }
    Ok(())
}

/// Starts one session's programs. Its namespaces are made on first use, and end with it.
#[derive(Default)]
pub struct Sandbox {
    /// `Some(None)` once the kernel has refused.
    keeper: Mutex<Option<Option<Arc<Keeper>>>>,
}

impl Sandbox {
    fn keeper(&self) -> Option<Arc<Keeper>> {
        let mut keeper = self.keeper.lock().unwrap_or_else(PoisonError::into_inner);
        keeper.take_if(|known| known.as_ref().is_some_and(|keeper| !keeper.is_alive()));
        // Inside a container a fresh /proc may be refused, and without one a PID namespace would mislead.
        keeper.get_or_insert_with(|| Keeper::start(true).or_else(|_| Keeper::start(false)).ok().map(Arc::new)).clone()
    }

    /// What would confine a command, or `None` if nothing can.
    pub fn enforcement(&self, network: bool) -> Option<Enforcement> {
        let (keeper, landlock, seccomp) = (self.keeper(), access::version(), syscalls::is_supported());
        let (namespaces, own_pids) = (keeper.is_some(), keeper.is_some_and(|keeper| keeper.has_own_pids()));
        if !namespaces && landlock == 0 {
            return None;
        }
        let filters_changes = seccomp && changes::listener_flags(namespaces).is_some();
        let by = [(namespaces, "namespaces"), (landlock > 0, "landlock"), (seccomp, "seccomp")];
        let gaps = [
            (!namespaces, "denied and protected paths inside writable folders, and modes and times anywhere"),
            (!namespaces && !network && seccomp, "a private loopback (there is none)"),
            (!namespaces && !network && !seccomp, "the network"),
            (!namespaces && (network || landlock < 9), "hiding container and desktop sockets"),
            (!namespaces && landlock < 3, "truncating files"),
            (landlock == 0, "writing to devices"),
            (!own_pids && landlock < 6, "signals to other processes"),
        ];
        let chosen = |list: &[(bool, &'static str)]| {
            list.iter().filter(|(applies, _)| *applies).map(|(_, name)| *name).collect::<Vec<_>>()
        };
        Some(Enforcement { by: chosen(&by).join("+"), gaps: chosen(&gaps), hides: namespaces, filters_changes })
    }

    /// Starts `program`, confined if a confinement is given.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let keeper = confinement.and_then(|_| self.keeper());
        let own_pids = keeper.as_ref().is_some_and(|keeper| keeper.has_own_pids());
        let ruleset =
            confinement.map(|rules| access::ruleset(rules, keeper.is_some(), own_pids)).transpose()?.flatten();
        if confinement.is_some() && keeper.is_none() && ruleset.is_none() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let change_filter = confinement.and_then(|rules| rules.change_filter.clone());
        let listener_flags = change_filter.as_ref().and_then(|_| changes::listener_flags(keeper.is_some()));
        let listener_socket = change_filter.filter(|_| listener_flags.is_some()).map(changes::watch).transpose()?;
        let (ours, theirs) = UnixStream::pair()?;
        let [input, output, errors] = program.stdio.each_ref().map(AsRawFd::as_raw_fd);
        let env = program.env.iter().map(|(name, value)| [name.as_os_str(), "=".as_ref(), value].into_iter().collect());
        let launch = Launch {
            descriptors: [
                input,
                output,
                errors,
                theirs.as_raw_fd(),
                ruleset.as_ref().map_or(input, AsRawFd::as_raw_fd),
                listener_socket.as_ref().map_or(input, AsRawFd::as_raw_fd),
            ],
            namespaces: keeper
                .iter()
                .zip(confinement)
                .flat_map(|(keeper, rules)| keeper.namespaces(!rules.network))
                .collect(),
            mounts: confinement.filter(|_| keeper.is_some()).map(Mounts::plan).transpose()?,
            restrictions: confinement.map(|rules| Restrictions {
                landlock: ruleset.is_some(),
                filter: syscalls::for_command(rules.network, keeper.is_some(), listener_flags.is_some()),
                listener_flags,
            }),
            command: Words::new(program.command)?.called(program.name)?,
            env: Words::new(env)?,
            cwd: raw::c_path(&program.cwd)?,
            terminal: program.terminal,
            remote_stop: program.remote_stop.map(Words::new).transpose()?,
        };
        let descriptors = [theirs.into()]
            .into_iter()
            .chain(program.stdio)
            .chain(ruleset)
            .chain(listener_socket.map(Into::into))
            .collect();
        let supervisor = Arc::new(AtomicI32::new(0));
        let (started, id) = (supervisor.clone(), supervisor.clone());
        let lender = thread::Builder::new()
            .name("command-parent".into())
            .stack_size(256 << 10)
            .spawn(move || launch.run(descriptors, &started))?;
        let mut child = Child::new(ours, move |in_good_order| {
            while supervisor.load(Ordering::SeqCst) == 0 && !lender.is_finished() {
                thread::yield_now();
            }
            let pid = supervisor.load(Ordering::SeqCst);
            if pid != 0 {
                raw::collect(pid, !in_good_order);
            }
            // A supervisor that was killed has left its tree to the keeper.
            if !in_good_order && let Some(keeper) = keeper {
                keeper.end_orphans();
            }
        });
        child.id = id;
        Ok(child)
    }
}
