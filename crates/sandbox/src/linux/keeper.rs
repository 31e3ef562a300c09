//! The process that holds a session's namespaces, so that its commands see each other and share their terminals.
//!
//! It is the first process of its PID namespace. When it ends, the kernel kills all the others.
//!
//! toolrack makes a request by sending one byte, and the keeper answers with one when it is done. The first request
//! tells it to set the namespaces up. A later one tells it to end its orphans, or to open something that is [`Wanted`].

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::ptr::null;
use std::sync::{Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{getegid, geteuid};

use super::raw::{self, SysResult, checked};
use super::{children, clone, mounts};

/// The number of the socket inside the keeper.
const SOCKET: c_int = 0;

/// The request for which the keeper opens nothing.
const PLAIN_REQUEST: u8 = 0;

/// What can only be opened from inside the namespaces.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Udp4Socket = 1,
    Udp6Socket,
    Tcp4Socket,
    /// The master end of a new terminal.
    Terminal,
    /// The folder of the terminals.
    Terminals,
}

impl Wanted {
    const ALL: [Self; 5] = [Self::Udp4Socket, Self::Udp6Socket, Self::Tcp4Socket, Self::Terminal, Self::Terminals];

    fn open(self) -> SysResult<c_int> {
        // SAFETY: the only pointer is to a literal.
        checked(unsafe {
            match self {
                Self::Udp4Socket => libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0),
                Self::Udp6Socket => libc::socket(libc::AF_INET6, libc::SOCK_DGRAM, 0),
                Self::Tcp4Socket => libc::socket(libc::AF_INET, libc::SOCK_STREAM, 0),
                Self::Terminal => libc::open(c"/dev/pts/ptmx".as_ptr(), libc::O_RDWR | libc::O_NOCTTY),
                Self::Terminals => libc::open(c"/dev/pts".as_ptr(), libc::O_PATH),
            }
        })
    }
}

pub(super) struct Keeper {
    process: KeeperProcess,
    pub user_namespace: File,
    pub mount_namespace: File,
    network_namespace: File,
    pid_namespace: Option<File>,
}

impl Keeper {
    pub fn start() -> io::Result<Self> {
        // Inside a container a fresh /proc may be refused, and without one a PID namespace would mislead.
        Self::start_with(PidNamespace::Own).or_else(|_| Self::start_with(PidNamespace::Inherited))
    }

    fn start_with(pids: PidNamespace) -> io::Result<Self> {
        let process = KeeperProcess::fork(pids)?;
        let pid = process.pid;
        map_ids(pid, "uid_map", geteuid().as_raw())?;
        map_ids(pid, "gid_map", getegid().as_raw())?;

        let open_namespace = |name: &str| File::open(format!("/proc/{pid}/ns/{name}"));
        let keeper = Self {
            process,
            user_namespace: open_namespace("user")?,
            mount_namespace: open_namespace("mnt")?,
            network_namespace: open_namespace("net")?,
            pid_namespace: match pids {
                PidNamespace::Own => Some(open_namespace("pid")?),
                PidNamespace::Inherited => None,
            },
        };
        keeper.process.request(PLAIN_REQUEST)?;
        Ok(keeper)
    }

    pub fn id(&self) -> c_int {
        self.process.pid
    }

    pub fn has_own_pids(&self) -> bool {
        self.pid_namespace.is_some()
    }

    pub fn is_alive(&self) -> bool {
        // Asked for no events, `poll` still reports that the other end has closed.
        let mut socket = [PollFd::new(&self.process.socket, PollFlags::empty())];
        let no_wait = Timespec::default();
        poll(&mut socket, Some(&no_wait)) != Ok(1)
    }

    /// The descriptors of the namespaces to enter, in the order to enter them.
    pub fn namespaces(&self, view: &OwnedFd, with_network: bool) -> Vec<c_int> {
        let mut namespaces = vec![self.user_namespace.as_raw_fd(), view.as_raw_fd()];
        if with_network {
            namespaces.push(self.network_namespace.as_raw_fd());
        }
        if let Some(pid_namespace) = &self.pid_namespace {
            namespaces.push(pid_namespace.as_raw_fd());
        }
        namespaces
    }

    /// Ends the processes whose supervisor has died.
    pub fn end_orphans(&self) {
        let _ = self.process.request(PLAIN_REQUEST);
    }

    pub fn open(&self, wanted: Wanted) -> io::Result<OwnedFd> {
        let opened = self.process.request(wanted as u8)?;
        opened.ok_or_else(|| io::Error::from_raw_os_error(libc::EAFNOSUPPORT))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PidNamespace {
    Own,
    /// The same as toolrack's.
    Inherited,
}

/// Dropping it kills the process.
struct KeeperProcess {
    pid: c_int,
    socket: UnixStream,
    /// Held from a request until its answer.
    turn: Mutex<()>,
}

impl KeeperProcess {
    fn fork(pids: PidNamespace) -> io::Result<Self> {
        let (our_socket, their_socket) = UnixStream::pair()?;
        let mut flags = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWNET;
        if pids == PidNamespace::Own {
            flags |= libc::CLONE_NEWPID;
        }

        let previous_mask = raw::block_signals().map_err(io::Error::from_raw_os_error)?;
        // SAFETY: the child runs `keeper_main`, which only makes system calls and never returns.
        let forked = unsafe { clone::fork(flags) };
        if forked == Ok(0) {
            keeper_main(their_socket.as_raw_fd(), pids);
        }
        raw::restore_signals(&previous_mask);

        let pid = forked.map_err(io::Error::from_raw_os_error)?;
        Ok(Self { pid, socket: our_socket, turn: Mutex::default() })
    }

    /// Makes a request, and waits until the keeper has carried it out.
    fn request(&self, request: u8) -> io::Result<Option<OwnedFd>> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        (&self.socket).write_all(&[request])?;
        raw::receive_descriptor(&self.socket)
    }
}

impl Drop for KeeperProcess {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        children::reap(self.pid, true);
    }
}

/// Fills in the keeper's `uid_map` or `gid_map` so that every id stays what it is.
///
/// Root can map them all, and so keeps its access to other users' files. Anyone else can map only `own_id`.
fn map_ids(pid: c_int, map_name: &str, own_id: u32) -> io::Result<()> {
    let our_map = fs::read_to_string(format!("/proc/self/{map_name}"))?;
    let all_ids: String = our_map.lines().filter_map(identity_mapping).collect();

    let their_map = format!("/proc/{pid}/{map_name}");
    if fs::write(&their_map, all_ids).is_ok() {
        return Ok(());
    }
    fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
    fs::write(&their_map, format!("{own_id} {own_id} 1"))
}

/// Given a line of an id map, the line that maps its ids to themselves.
fn identity_mapping(line: &str) -> Option<String> {
    let mut fields = line.split_whitespace();
    let first_id = fields.next()?;
    let _first_id_outside = fields.next()?;
    let count = fields.next()?;
    Some(format!("{first_id} {first_id} {count}\n"))
}

/// The keeper's whole life. It is a fork, so nothing from here on may allocate, lock or panic.
fn keeper_main(socket: c_int, pids: PidNamespace) -> ! {
    if raw::keep_only([socket]).is_err() {
        raw::exit(1);
    }
    // The first request comes once the ids are mapped.
    if next_request().is_none() || set_up_namespaces(pids).is_err() {
        raw::exit(1);
    }
    raw::become_helper(c"toolrack-keeper");
    // It has a copy of toolrack's memory, which the commands beside it must not read.
    let _ = raw::prctl(libc::PR_SET_DUMPABLE, 0);
    answer_request();

    while let Some(request) = next_request() {
        match Wanted::ALL.into_iter().find(|wanted| *wanted as u8 == request) {
            Some(wanted) => answer_with(wanted.open()),
            None => {
                children::kill_descendants();
                answer_request();
            }
        }
    }
    raw::exit(0)
}

/// `None` once toolrack has closed its end.
fn next_request() -> Option<u8> {
    let mut request = [0];
    if raw::read(SOCKET, &mut request) > 0 { Some(request[0]) } else { None }
}

fn answer_with(opened: SysResult<c_int>) {
    let Ok(descriptor) = opened else { return answer_request() };
    if raw::send_descriptor(SOCKET, descriptor).is_err() {
        answer_request();
    }
    raw::close(descriptor);
}

fn answer_request() {
    raw::send(SOCKET, &[0]);
}

/// This also proves that the kernel grants what commands will need: some give a user namespace with no rights in it.
fn set_up_namespaces(pids: PidNamespace) -> SysResult {
    // Mounts that are made in here must not show outside.
    // SAFETY: the only pointer is to a literal.
    checked(unsafe { libc::mount(null(), c"/".as_ptr(), null(), libc::MS_SLAVE | libc::MS_REC, null()) })?;

    if pids == PidNamespace::Own {
        let flags = libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC;
        // SAFETY: the only pointers are to literals.
        checked(unsafe { libc::mount(c"proc".as_ptr(), c"/proc".as_ptr(), c"proc".as_ptr(), flags, null()) })?;
    }

    bring_loopback_up()?;
    mount_own_terminals()?;

    let trial_mount = mounts::clone_tree(c"/dev/null", libc::MOUNT_ATTR_RDONLY)?;
    raw::close(trial_mount);
    Ok(())
}

/// A new `/dev/pts` hides the user's other terminals.
fn mount_own_terminals() -> SysResult {
    let kind = c"devpts".as_ptr();
    let flags = libc::MS_NOSUID | libc::MS_NOEXEC;
    let options = c"newinstance,ptmxmode=0666,mode=0600";
    // SAFETY: the only pointers are to literals.
    checked(unsafe { libc::mount(kind, c"/dev/pts".as_ptr(), kind, flags, options.as_ptr().cast()) })?;
    Ok(())
}

fn bring_loopback_up() -> SysResult {
    // SAFETY: the only pointer is to `request`, which is plain data.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;

        let socket = checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request))?;
        raw::close(socket);
    }
    Ok(())
}
