//! The Linux sandbox: namespaces where the kernel gives them, then Landlock and seccomp.
//!
//! ```text
//! toolrack ── keeper       holds the session's user, PID, mount and network namespaces
//!         └── supervisor   one for each command: makes its mounts, adopts its orphans, ends its tree
//!              └── command
//! ```
//!
//! [`Sandbox::spawn`] prepares all that a command needs: its `mounts`, its Landlock rules (`access`), its seccomp
//! filter (`syscalls`), and the thread that judges its `changes`. `launch` then starts the `supervisor`, which starts
//! the command under its `restrictions`.
//!
//! # Code that must not allocate, lock or panic
//!
//! The keeper is a fork of a process with threads, and the supervisors share toolrack's memory. Neither executes
//! another program. So the code that they run only makes system calls on prepared data. That is `keeper::keeper_main`,
//! `Mounts::apply`, `Restrictions::enter`, `ExecStrings::execute`, and all of `supervisor`, `children`, `clone` and
//! `raw`.

#![allow(unsafe_code, reason = "forking and confining a process cannot be done without it")]

mod access;
mod changes;
mod children;
mod clone;
mod exec;
mod filter;
mod keeper;
mod launch;
mod mounts;
mod raw;
mod restrictions;
mod supervisor;
mod support;
mod syscalls;

use std::ffi::c_int;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::{io, thread};

use crate::child::SupervisorPid;
use crate::{ChangeFilter, Child, Confinement, Enforcement, Program};
use exec::ExecStrings;
use keeper::Keeper;
use launch::Launch;
use mounts::Mounts;
pub(crate) use raw::keep_only;
use restrictions::Restrictions;
use supervisor::{Descriptors, Supervisor};
use support::KernelSupport;
use syscalls::Sockets;

/// Starts one session's programs. Its namespaces are made on first use, and end with it.
#[derive(Default)]
pub struct Sandbox {
    keeper: Mutex<KeeperState>,
    last_ruleset: access::LastRuleset,
}

#[derive(Default)]
enum KeeperState {
    #[default]
    NotStarted,
    Started(Arc<Keeper>),
    /// The kernel gives no namespaces, and is not asked again.
    Refused,
}

impl Sandbox {
    /// What would confine a command, or `None` if nothing can.
    pub fn enforcement(&self, network: bool) -> Option<Enforcement> {
        KernelSupport::detect(self.keeper().as_deref()).enforcement(network)
    }

    /// Starts `program`, confined if a confinement is given.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let prepared = match confinement {
            Some(confinement) => PreparedConfinement::new(confinement, self.keeper(), &self.last_ruleset)?,
            None => PreparedConfinement::default(),
        };
        let (our_socket, their_socket) = UnixStream::pair()?;

        let supervisor = Supervisor {
            mounts: prepared.mounts,
            restrictions: prepared.restrictions,
            command: ExecStrings::new(program.command)?.with_program_name(program.name)?,
            env: ExecStrings::environment(&program.env)?,
            cwd: raw::c_path(&program.cwd)?,
            terminal: program.terminal,
            remote_stop: program.remote_stop.map(ExecStrings::new).transpose()?,
        };
        let descriptors = Descriptors {
            stdio: program.stdio,
            socket: their_socket.into(),
            ruleset: prepared.ruleset,
            listener_socket: prepared.listener_socket,
        };
        let launch = Launch { supervisor, descriptors, namespaces: prepared.namespaces };

        let pid = SupervisorPid::default();
        let launcher = launch.start_thread(pid.clone())?;
        let keeper = prepared.keeper;
        let child = Child::new(our_socket, pid.clone(), move |exited_cleanly| {
            reap_supervisor(&pid, &launcher, exited_cleanly);
            // A supervisor that was killed has left its tree to the keeper.
            if !exited_cleanly && let Some(keeper) = keeper {
                keeper.end_orphans();
            }
        });

        // It is not needed before the command's first change, so it starts while the supervisor makes its mounts.
        if let Some((socket, filter)) = prepared.change_filter {
            changes::watch(socket, filter)?;
        }
        Ok(child)
    }

    /// The session's keeper, which is started if there is none or it has died. `None` if the kernel refuses.
    fn keeper(&self) -> Option<Arc<Keeper>> {
        let mut state = self.keeper.lock().unwrap_or_else(PoisonError::into_inner);
        match &*state {
            KeeperState::Started(keeper) if keeper.is_alive() => return Some(Arc::clone(keeper)),
            KeeperState::Started(_) => *state = KeeperState::NotStarted,
            KeeperState::Refused => return None,
            KeeperState::NotStarted => {}
        }

        let Ok(keeper) = Keeper::start() else {
            *state = KeeperState::Refused;
            return None;
        };
        let keeper = Arc::new(keeper);
        *state = KeeperState::Started(Arc::clone(&keeper));
        Some(keeper)
    }
}

/// A [`Confinement`] in the forms that the kernel takes. The default confines nothing.
#[derive(Default)]
struct PreparedConfinement {
    keeper: Option<Arc<Keeper>>,
    /// The descriptors of the namespaces to enter, which `keeper` keeps open.
    namespaces: Vec<c_int>,
    mounts: Option<Mounts>,
    restrictions: Option<Restrictions>,
    ruleset: Option<OwnedFd>,
    /// Where the command sends its seccomp listener, if its changes are filtered.
    listener_socket: Option<OwnedFd>,
    /// The other end of that socket, and what judges the changes.
    change_filter: Option<(UnixStream, Arc<dyn ChangeFilter>)>,
}

impl PreparedConfinement {
    fn new(
        confinement: &Confinement,
        keeper: Option<Arc<Keeper>>,
        last_ruleset: &access::LastRuleset,
    ) -> io::Result<Self> {
        let has_namespaces = keeper.is_some();
        let has_own_pids = keeper.as_ref().is_some_and(|keeper| keeper.has_own_pids());

        let ruleset = access::ruleset(confinement, last_ruleset, has_namespaces, has_own_pids)?;
        if !has_namespaces && ruleset.is_none() {
            return Err(io::ErrorKind::Unsupported.into());
        }

        let mut listener_flags = None;
        let mut listener_socket = None;
        let mut change_filter = None;
        if let Some(filter) = &confinement.change_filter
            && let Some(flags) = changes::listener_flags(has_namespaces)
        {
            listener_flags = Some(flags);
            let (ours, theirs) = UnixStream::pair()?;
            listener_socket = Some(theirs.into());
            change_filter = Some((ours, Arc::clone(filter)));
        }

        let mut namespaces = Vec::new();
        let mut mounts = None;
        if let Some(keeper) = &keeper {
            let use_private_network = !confinement.network;
            namespaces = keeper.namespaces(use_private_network);
            mounts = Some(Mounts::plan(confinement)?);
        }

        let sockets = if confinement.network {
            Sockets::All
        } else if has_namespaces {
            Sockets::LocalAndLoopback
        } else {
            Sockets::LocalOnly
        };
        let restrictions = Restrictions {
            landlock: ruleset.is_some(),
            filter: syscalls::for_command(sockets, listener_flags.is_some()),
            listener_flags,
        };

        Ok(Self {
            keeper,
            namespaces,
            mounts,
            restrictions: Some(restrictions),
            ruleset,
            listener_socket,
            change_filter,
        })
    }
}

/// Waits for the supervisor to end. One that did not exit cleanly is killed first.
fn reap_supervisor(pid: &SupervisorPid, launcher: &JoinHandle<()>, exited_cleanly: bool) {
    // The launcher may not have got as far as starting it.
    while pid.get().is_none() && !launcher.is_finished() {
        thread::yield_now();
    }
    if let Some(pid) = pid.get() {
        children::reap(pid, !exited_cleanly);
    }
}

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
