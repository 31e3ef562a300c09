//! The process that holds a session's namespaces, so that its commands share a loopback and see each other.
//!
//! It is the first process of its PID namespace. When it ends, the kernel kills all the others.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::ptr::null;

use super::mounts;
use super::raw::{self, Raw, checked};

const SOCKET: c_int = 0;

pub(super) struct Keeper {
    pid: c_int,
    socket: UnixStream,
    /// User, mount, network and, if there is one, PID.
    namespaces: Vec<File>,
}

impl Keeper {
    pub fn start(own_pids: bool) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let flags = libc::CLONE_NEWUSER
            | libc::CLONE_NEWNS
            | libc::CLONE_NEWNET
            | if own_pids { libc::CLONE_NEWPID } else { 0 };
        let mask = raw::block_signals().map_err(io::Error::from_raw_os_error)?;
        // SAFETY: the child runs `hold`, which only makes system calls and never returns.
        let forked = unsafe { raw::fork(flags) };
        if forked == Ok(0) {
            hold(theirs.as_raw_fd(), own_pids);
        }
        raw::restore_signals(&mask);
        let pid = forked.map_err(io::Error::from_raw_os_error)?;
        drop(theirs);
        let mut keeper = Self { pid, socket, namespaces: Vec::new() };
        map_ids(pid)?;
        for name in ["user", "mnt", "net"].into_iter().chain(own_pids.then_some("pid")) {
            keeper.namespaces.push(File::open(format!("/proc/{pid}/ns/{name}"))?);
        }
        keeper.ask()?;
        Ok(keeper)
    }

    fn ask(&self) -> io::Result<()> {
        (&self.socket).write_all(&[0])?;
        (&self.socket).read_exact(&mut [0])
    }

    pub fn has_own_pids(&self) -> bool {
        self.namespaces.len() == 4
    }

    pub fn is_alive(&self) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let mut socket = [PollFd::new(&self.socket, PollFlags::empty())];
        poll(&mut socket, Some(&Timespec::default())) != Ok(1)
    }

    /// The descriptors of the namespaces to enter, in the order to enter them.
    pub fn namespaces(&self, with_network: bool) -> Vec<c_int> {
        self.namespaces
            .iter()
            .enumerate()
            .filter(|(at, _)| with_network || *at != 2)
            .map(|(_, file)| file.as_raw_fd())
            .collect()
    }

    /// Ends the processes whose supervisor has died.
    pub fn end_orphans(&self) {
        let _ = self.ask();
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        raw::collect(self.pid, true);
    }
}

/// Every id stays what it is. Root can map them all, and so keeps its access to other users' files.
fn map_ids(pid: c_int) -> io::Result<()> {
    let own = [("uid_map", rustix::process::geteuid().as_raw()), ("gid_map", rustix::process::getegid().as_raw())];
    for (map, id) in own {
        let same = |line: &str| {
            let mut fields = line.split_whitespace();
            let (first, count) = (fields.next()?, fields.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        };
        let all: String = fs::read_to_string(format!("/proc/self/{map}"))?.lines().filter_map(same).collect();
        if fs::write(format!("/proc/{pid}/{map}"), all).is_err() {
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
            fs::write(format!("/proc/{pid}/{map}"), format!("{id} {id} 1"))?;
        }
    }
    Ok(())
}

fn hold(socket: c_int, own_pids: bool) -> ! {
    if raw::keep_only([socket]).is_err() || raw::read(SOCKET, &mut [0]) == 0 || furnish(own_pids).is_err() {
        raw::exit(1);
    }
    raw::become_helper(c"toolrack-keeper");
    let _ = raw::prctl(libc::PR_SET_DUMPABLE, 0);
    loop {
        raw::send(SOCKET, &[0]);
        if raw::read(SOCKET, &mut [0]) == 0 {
            raw::exit(0);
        }
        raw::kill_descendants();
    }
}

/// This also proves that the kernel grants what commands will need: some give a user namespace with no rights in it.
fn furnish(own_pids: bool) -> Raw {
    // SAFETY: every pointer is to a string literal or to `request`, which is plain data.
    unsafe {
        checked(libc::mount(null(), c"/".as_ptr(), null(), libc::MS_SLAVE | libc::MS_REC, null()))?;
        if own_pids {
            let flags = libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC;
            checked(libc::mount(c"proc".as_ptr(), c"/proc".as_ptr(), c"proc".as_ptr(), flags, null()))?;
        }
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        let socket = checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request))?;
        raw::close(socket);
    }
    mounts::clone_tree(c"/dev/null", libc::MOUNT_ATTR_RDONLY).map(raw::close)
}
