//! Judging each connection that a command makes.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use toolrack_net::proxy::Proxy;
use toolrack_sandbox::{Route, SocketFilter};
use toolrack_types::lock;

use crate::Obstacle;
use crate::extent::Extent;
use crate::obstacle::Obstacles;
use crate::servers::{Listener, Servers};

/// Nothing listens here, so no other program can use a command's proxy. A connection to it is handed over instead.
pub(crate) const PROXY_ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(127, 0, 84, 82), 3128);
const NAME_SERVER_PORT: u16 = 53;

/// They tell the names of users and groups, where those are not in /etc/passwd.
const USER_DIRECTORIES: [&str; 2] = ["/var/lib/sss/pipes/nss", "/run/systemd/userdb"];
/// The C library and desktop libraries try these unasked, and do without.
const TRIED_IN_PASSING: [&str; 6] =
    ["/run/nscd", "/run/systemd", "/run/dbus", "/run/avahi-daemon", "/run/samba", "/dev/log"];

/// A file's times come from a clock that lags by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);
const MAX_ANNOUNCED: usize = 256;

/// The socket files that a session's commands have made.
#[derive(Default)]
pub(crate) struct SocketFiles(Mutex<KnownFiles>);

#[derive(Default)]
struct KnownFiles {
    /// The paths where one was about to be made, and when.
    announced: Vec<(PathBuf, SystemTime)>,
    /// A file is known by when it was made too, since the number of a removed inode is soon given to the next.
    made: HashSet<(u64, SystemTime)>,
}

impl KnownFiles {
    fn look_at_announced(&mut self) {
        self.announced.retain(|(path, announced_at)| {
            let Some((inode, made_at)) = path.symlink_metadata().ok().as_ref().and_then(identity) else { return true };
            // An older one has been moved there, and a later one is another program's.
            if made_at + CLOCK_TICK >= *announced_at && made_at <= *announced_at + Duration::from_secs(2) {
                self.made.insert((inode, made_at));
            }
            false
        });
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.ino(), file.created().or_else(|_| file.modified()).ok()?))
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(u64, SystemTime)> {
    None
}

/// Judges the connections of one command.
pub(crate) struct SocketGuard {
    pub extent: Arc<Extent>,
    pub proxy: Arc<Proxy>,
    pub servers: Servers,
    pub files: Arc<SocketFiles>,
    pub obstacles: Arc<Obstacles>,
}

impl SocketFilter for SocketGuard {
    fn route(&self, mut to: SocketAddr) -> io::Result<Route> {
        if to == SocketAddr::V4(PROXY_ADDRESS) {
            return Ok(Route::Relayed(self.proxy.serve()));
        }
        match to.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => to.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => to.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }

        // Finding out who listens takes a few milliseconds, and does not matter for a port that is allowed anyway.
        let needs_look = to.ip().is_loopback() && self.proxy.judge().admit_unasked(&to.into()).is_none();
        let listener = needs_look.then(|| self.servers.listener_at(to));
        match listener {
            Some(Listener::Session) => Ok(Route::Direct),
            _ if to.port() == NAME_SERVER_PORT => Ok(Route::Relayed(self.proxy.serve_names())),
            // A command that waits for its server to start must not have a person asked.
            Some(Listener::Nobody) => Err(io::ErrorKind::ConnectionRefused.into()),
            Some(Listener::Other) | None => Ok(self.proxy.open(to)?.map_or(Route::Direct, Route::Relayed)),
        }
    }

    fn before_socket_file(&self, path: &Path) {
        let mut files = lock(&self.files.0);
        files.look_at_announced();
        if files.announced.len() == MAX_ANNOUNCED {
            files.announced.remove(0);
        }
        files.announced.push((path.to_owned(), SystemTime::now()));
    }

    fn allows_socket_file(&self, path: &Path, file: &Metadata) -> bool {
        let mut files = lock(&self.files.0);
        files.look_at_announced();
        let is_own = identity(file).is_some_and(|identity| files.made.contains(&identity));
        if is_own || self.extent.opens_socket(path) || USER_DIRECTORIES.iter().any(|known| path.starts_with(known)) {
            return true;
        }

        if !TRIED_IN_PASSING.iter().any(|known| path.starts_with(known)) {
            self.obstacles.add(Obstacle::Foreign(path.into()));
        }
        false
    }

    fn allows_abstract_socket(&self, name: &[u8]) -> bool {
        self.servers.has_abstract_socket(name)
    }
}
