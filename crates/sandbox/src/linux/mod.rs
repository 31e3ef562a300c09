//! The Linux sandbox: namespaces where the kernel gives them, then Landlock and seccomp.
//!
//! ```text
//! toolrack ── keeper       holds the session's user, PID, mount and network namespaces
//!         └── supervisor   one for each command: adopts its orphans, ends its tree
//!              └── command
//! ```
//!
//! [`Sandbox::spawn`] prepares all that a command needs: a namespace (`views`) with its `mounts`, its Landlock rules
//! (`access`), its seccomp filter (`syscalls`), and the `broker`, a thread that judges the calls which that filter holds.
//! `launch` then starts the `supervisor`, which starts the command under its `restrictions`.
//!
//! # Code that must not allocate, lock or panic
//!
//! The keeper is a fork of a process with threads, and the supervisors share toolrack's memory. Neither executes
//! another program. So the code that they run only makes system calls on prepared data. That is `keeper::keeper_main`,
//! `Mounts::apply`, `Restrictions::enter`, `ExecStrings::execute`, and all of `supervisor`, `children`, `clone` and
//! `raw`.

#![allow(unsafe_code, reason = "forking and confining a process cannot be done without it")]

mod access;
mod broker;
mod children;
mod clone;
mod errand;
mod exec;
mod filter;
mod keeper;
mod launch;
mod mounts;
mod other_network;
mod raw;
mod restrictions;
mod supervisor;
mod support;
mod syscalls;
mod views;

use std::ffi::c_int;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::{io, thread};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, unlockpt};

use crate::child::SupervisorPid;
use crate::{Child, Confinement, Enforcement, Network, Program, Terminal};
use broker::Broker;
use exec::ExecStrings;
use keeper::{Keeper, Wanted};
use launch::Launch;
use mounts::Mounts;
pub use other_network::listen_in_network_of;
pub(crate) use raw::keep_only;
use restrictions::Restrictions;
use supervisor::{Descriptors, Supervisor};
use support::KernelSupport;
use syscalls::{HeldFiles, Sockets};

const LISTEN_BACKLOG: c_int = 1024;

/// Starts one session's programs. Its namespaces are made on first use, and end with it.
#[derive(Default)]
pub struct Sandbox {
    keeper: Mutex<KeeperState>,
    last_ruleset: access::LastRuleset,
    views: views::Views,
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
    pub fn enforcement(&self) -> Option<Enforcement> {
        KernelSupport::detect(self.keeper().as_deref()).enforcement()
    }

    /// A new terminal among the session's own, if it has such.
    pub fn open_terminal(&self) -> io::Result<Option<Terminal>> {
        let Some(keeper) = self.keeper() else { return Ok(None) };
        let master = keeper.open(Wanted::Terminal)?;
        unlockpt(&master)?;
        let slave = ioctl_tiocgptpeer(&master, OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        Ok(Some(Terminal { master, slave }))
    }

    /// A free port on the loopback that a command with [`Network::Loopback`] has.
    pub fn listen(&self) -> io::Result<TcpListener> {
        let keeper = self.keeper().ok_or(io::ErrorKind::Unsupported)?;
        listen_on_loopback(keeper.open(Wanted::Tcp4Socket)?, 0)
    }

    /// Starts `program`, confined if a confinement is given. The error is `Unsupported` if that cannot be applied.
    pub fn spawn(&self, program: Program, confinement: Option<&Confinement>) -> io::Result<Child> {
        let prepared = match confinement {
            Some(confinement) => PreparedConfinement::new(confinement, self)?,
            None => PreparedConfinement::default(),
        };
        let (our_socket, their_socket) = UnixStream::pair()?;

        let supervisor = Supervisor {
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
        let view = prepared.view;
        let child = Child::new(our_socket, pid.clone(), move |exited_cleanly| {
            reap_supervisor(&pid, &launcher, exited_cleanly);
            drop(view); // The launcher needed it open.
            // A supervisor that was killed has left its tree to the keeper.
            if !exited_cleanly && let Some(keeper) = keeper {
                keeper.end_orphans();
            }
        });

        if let Some((broker, socket)) = prepared.broker {
            broker.start(socket)?;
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
    /// The mount namespace.
    view: Option<Arc<OwnedFd>>,
    /// The descriptors of the namespaces to enter, which `keeper` and `view` keep open.
    namespaces: Vec<c_int>,
    restrictions: Option<Restrictions>,
    ruleset: Option<OwnedFd>,
    /// Where the command sends its seccomp listener, if its calls are held.
    listener_socket: Option<OwnedFd>,
    /// What judges those calls, and the other end of that socket.
    broker: Option<(Broker, UnixStream)>,
}

impl PreparedConfinement {
    fn new(confinement: &Confinement, sandbox: &Sandbox) -> io::Result<Self> {
        let keeper = sandbox.keeper();
        let has_namespaces = keeper.is_some();

        let ruleset = access::ruleset(confinement, &sandbox.last_ruleset, keeper.as_deref())?;
        if !has_namespaces && ruleset.is_none() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let mut prepared = Self { keeper: keeper.clone(), ..Self::default() };

        let mut listener_flags = None;
        let mut held_files = HeldFiles::None;
        if let Some(files) = &confinement.file_filter {
            listener_flags = Some(broker::listener_flags(has_namespaces).ok_or(io::ErrorKind::Unsupported)?);
            held_files = if has_namespaces { HeldFiles::BesideMounts } else { HeldFiles::All };
            let sockets = match &confinement.network {
                Network::Filtered(filter) => Some(Arc::clone(filter)),
                Network::Loopback | Network::Direct => None,
            };
            let (ours, theirs) = UnixStream::pair()?;
            prepared.listener_socket = Some(theirs.into());
            prepared.broker = Some((Broker { files: Arc::clone(files), sockets, keeper: keeper.clone() }, ours));
        }

        let sockets = match confinement.network {
            Network::Direct => Sockets::All,
            Network::Filtered(_) if listener_flags.is_some() => Sockets::Held,
            _ if has_namespaces => Sockets::LocalAndLoopback,
            _ => Sockets::LocalOnly,
        };
        if let Some(keeper) = &keeper {
            let view = sandbox.views.namespace_for(Mounts::plan(confinement)?, keeper).map_err(mounting_failed)?;
            prepared.namespaces = keeper.namespaces(&view, sockets == Sockets::LocalAndLoopback);
            prepared.view = Some(view);
        }

        let holds_signals = listener_flags.is_some() && !keeper.as_deref().is_some_and(Keeper::has_own_pids);
        let filter = syscalls::for_command(sockets, held_files, holds_signals);
        prepared.restrictions = Some(Restrictions { landlock: ruleset.is_some(), filter, listener_flags });
        prepared.ruleset = ruleset;
        Ok(prepared)
    }
}

fn listen_on_loopback(socket: OwnedFd, port: u16) -> io::Result<TcpListener> {
    rustix::net::bind(&socket, &SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
    rustix::net::listen(&socket, LISTEN_BACKLOG)?;
    Ok(socket.into())
}

fn mounting_failed(cause: io::Error) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("mounting the sandbox failed: {cause}"))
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
