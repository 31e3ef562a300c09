//! Which of the machine's sockets, terminals and processes belong to a session's own programs.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use toolrack_types::lock;

use crate::Job;
use crate::processes::Running;
use crate::tree::{OpenFile, descendants, descends_from, group_of, open_files};

/// A socket's state in `/proc/net/tcp`.
const LISTENING: &str = "0A";
const MAX_REMEMBERED: usize = 1024;

/// Whose programs count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owners {
    /// Those in the sandbox. For a command, a server outside it would be a way out.
    Confined,
    /// All that the session has started.
    All,
}

/// Who listens at an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listener {
    Session,
    Other,
    Nobody,
}

/// The servers of one session. It does not keep the session alive.
#[derive(Clone)]
pub struct Servers {
    running: Weak<Mutex<Running>>,
    /// The socket that was last found at each address. Checking that is far quicker than looking again.
    remembered: Arc<Mutex<HashMap<SocketAddr, OpenFile>>>,
}

/// A listening TCP socket, by the name that a descriptor's link has for it.
struct TcpSocket {
    name: PathBuf,
    address: IpAddr,
}

impl TcpSocket {
    /// A socket for all IPv6 addresses usually takes IPv4 too.
    fn may_take(&self, to: IpAddr) -> bool {
        self.address == to || self.address == Ipv6Addr::UNSPECIFIED || (self.address.is_unspecified() && to.is_ipv4())
    }
}

impl Servers {
    pub(crate) fn new(running: &Arc<Mutex<Running>>) -> Self {
        Self { running: Arc::downgrade(running), remembered: Arc::default() }
    }

    /// The loopback addresses at which the session's programs, and no others, listen on `port`.
    pub fn addresses(&self, port: u16, owners: Owners) -> Vec<IpAddr> {
        if self.supervisors(owners).is_empty() {
            return Vec::new();
        }
        let sockets = tcp_sockets(port).unwrap_or_default();
        let mut addresses = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        for socket in &sockets {
            if socket.address.is_loopback() && !addresses.contains(&socket.address) {
                addresses.push(socket.address);
            }
        }
        addresses.retain(|&address| self.owner_at(address, &sockets, owners).is_some());
        addresses
    }

    /// Who would get a command's connection to a loopback address.
    pub(crate) fn listener_at(&self, to: SocketAddr) -> Listener {
        if lock(&self.remembered).get(&to).is_some_and(|socket| socket.still_listens_on(to.port())) {
            return Listener::Session;
        }
        let Some(sockets) = tcp_sockets(to.port()) else { return Listener::Other };
        if !sockets.iter().any(|socket| socket.may_take(to.ip())) {
            return Listener::Nobody;
        }
        let Some(file) = self.owner_at(to.ip(), &sockets, Owners::Confined) else { return Listener::Other };

        let mut remembered = lock(&self.remembered);
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        // One for all of IPv6 may not take IPv4, which another program could then start to.
        if to.is_ipv6() || sockets.iter().all(|socket| socket.address.is_ipv4()) {
            remembered.insert(to, file);
        }
        Listener::Session
    }

    /// One of the session's descriptors, if it has all the sockets that may take a connection to `to`.
    fn owner_at(&self, to: IpAddr, sockets: &[TcpSocket], owners: Owners) -> Option<OpenFile> {
        let mut owner = None;
        for socket in sockets.iter().filter(|socket| socket.may_take(to)) {
            owner = Some(self.find(owners, |file| file.target == socket.name)?);
        }
        owner
    }

    /// Whether a program in the sandbox has the socket with this abstract name.
    pub(crate) fn has_abstract_socket(&self, name: &[u8]) -> bool {
        let Ok(table) = File::open("/proc/net/unix") else { return false };
        let mut shown = b" @".to_vec();
        shown.extend(name.iter().map(|&byte| if byte == 0 { b'@' } else { byte }));

        let mut is_found = false;
        for line in BufReader::new(table).split(b'\n').map_while(Result::ok) {
            let Some(start) = line.strip_suffix(&shown[..]) else { continue };
            let start = String::from_utf8_lossy(start);
            // A connection that the server has not taken yet has the name too, but no inode.
            let Some(inode) = start.split_whitespace().nth(6).filter(|inode| *inode != "0") else { continue };
            let socket = socket_name(inode);
            if self.find(Owners::Confined, |file| file.target == socket).is_none() {
                return false;
            }
            is_found = true;
        }
        is_found
    }

    /// Whether a program in the sandbox has either end of the terminal `/dev/pts/NUMBER`.
    pub(crate) fn has_terminal(&self, path: &Path, number: u64) -> bool {
        let is_master = |file: &OpenFile| file.target.ends_with("ptmx") && file.detail("tty-index") == Some(number);
        self.find(Owners::Confined, |file| file.target == path || is_master(file)).is_some()
    }

    /// Whether this process, or with a negative id this group, is in the sandbox.
    pub(crate) fn has_process(&self, id: i32) -> bool {
        let supervisors = self.supervisors(Owners::Confined);
        if id > 0 {
            return descends_from(id, &supervisors);
        }
        // No group has members both inside and outside, since each command has a session of its own.
        let group = Some(u64::from(id.unsigned_abs()));
        supervisors.into_iter().flat_map(descendants).any(|process| group_of(process) == group)
    }

    fn find(&self, owners: Owners, is_wanted: impl Fn(&OpenFile) -> bool) -> Option<OpenFile> {
        for process in self.supervisors(owners).into_iter().flat_map(descendants) {
            if let Some(file) = open_files(process).into_iter().find(&is_wanted) {
                return Some(file);
            }
        }
        None
    }

    fn supervisors(&self, owners: Owners) -> Vec<i32> {
        let Some(running) = self.running.upgrade() else { return Vec::new() };
        let running = lock(&running);
        let counted = running.jobs.iter().filter(|job| owners == Owners::All || job.confined.is_sandboxed());
        counted.filter_map(|job| job.supervisor()).collect()
    }
}

/// Whether one of the job's own processes listens on this TCP port.
pub(crate) fn job_listens_on(job: &Job, port: u16) -> bool {
    let sockets = tcp_sockets(port).unwrap_or_default();
    if sockets.is_empty() {
        return false;
    }
    let mut files = job.supervisor().into_iter().flat_map(descendants).flat_map(open_files);
    files.any(|file| sockets.iter().any(|socket| socket.name == file.target))
}

fn socket_name(inode: &str) -> PathBuf {
    format!("socket:[{inode}]").into()
}

/// All the machine's sockets that listen on `port`. `None` if the system does not tell.
fn tcp_sockets(port: u16) -> Option<Vec<TcpSocket>> {
    let mut tables = vec![File::open("/proc/net/tcp").ok()?];
    tables.extend(File::open("/proc/net/tcp6").ok());

    let mut sockets = Vec::new();
    for table in tables {
        for line in BufReader::new(table).lines().map_while(Result::ok).skip(1) {
            let fields: Vec<&str> = line.split_whitespace().collect();
            // Those that listen come first, and a busy machine has thousands of others.
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { break };
            if let Some((host, bound_port)) = local.split_once(':')
                && u16::from_str_radix(bound_port, 16) == Ok(port)
                && let Some(address) = parse_address(host)
            {
                sockets.push(TcpSocket { name: socket_name(inode), address: address.to_canonical() });
            }
        }
    }
    Some(sockets)
}

/// The kernel prints an address as 32-bit words in the machine's byte order.
fn parse_address(hex: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for digits in hex.as_bytes().chunks_exact(8) {
        let word = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    if let Ok(v4) = <[u8; 4]>::try_from(&bytes[..]) {
        return Some(v4.into());
    }
    Some(<[u8; 16]>::try_from(&bytes[..]).ok()?.into())
}
