//! Making and connecting a command's sockets for it.
//!
//! The command is on the machine's own network, so that its servers can be reached from outside the sandbox. But each of
//! its internet sockets is made here, and the kernel keeps it from leaving the loopback whatever the command does with it.

use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType, sockopt};

use super::caller::{Caller, WrittenPath};
use super::listener::{Answer, HeldCall, Listener};
use super::{checked, errno_of};
use crate::linux::keeper::{Keeper, Wanted};
use crate::{Route, SocketFilter};

/// The size of `sockaddr_storage`.
const MAX_ADDRESS_BYTES: usize = 128;
/// A connection on the loopback is there at once, unless the command has closed its socket.
const RELAY_TIMEOUT: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };

/// `socket`, for the two internet families.
pub(super) fn make(args: [u64; 6], keeper: Option<&Keeper>) -> Result<Answer, Errno> {
    let [family, kind_and_flags, protocol, ..] = args.map(|argument| argument as c_int);
    let is_v6 = family == libc::AF_INET6;
    let family = if is_v6 { AddressFamily::INET6 } else { AddressFamily::INET };
    let kind = kind_and_flags & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);

    let socket = match (kind, protocol, keeper) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP, _) => on_loopback(family, SocketType::STREAM)?,
        // A datagram can be sent with no `connect`, so it must not be on the machine's loopback, where a name server is.
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP, Some(keeper)) => {
            keeper.open(if is_v6 { Wanted::Udp6Socket } else { Wanted::Udp4Socket }).map_err(errno_of)?
        }
        // Programs such as Java need one to start. With its sending half shut, nothing leaves it.
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP, None) => {
            let socket = on_loopback(family, SocketType::DGRAM)?;
            // It takes effect although it reports that the socket is not connected.
            let _ = net::shutdown(&socket, Shutdown::Write);
            socket
        }
        _ => return Err(Errno::PROTONOSUPPORT),
    };
    if kind_and_flags & libc::SOCK_NONBLOCK != 0 {
        rustix::io::ioctl_fionbio(&socket, true)?;
    }
    Ok(Answer::Open { file: socket, closes_on_exec: kind_and_flags & libc::SOCK_CLOEXEC != 0 })
}

/// A socket that is tied to the loopback device. Untying it takes a capability that no command has.
fn on_loopback(family: AddressFamily, kind: SocketType) -> Result<OwnedFd, Errno> {
    let socket = net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
    let device = b"lo";
    let (level, option) = (libc::SOL_SOCKET, libc::SO_BINDTODEVICE);
    // SAFETY: the pointer and length are those of `device`.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, device.as_ptr().cast(), device.len() as _) })?;
    Ok(socket)
}

/// `bind`. The filter only learns of it.
pub(super) fn bind(caller: &Caller, args: [u64; 6], filter: &dyn SocketFilter) -> Result<Answer, Errno> {
    if let Address::File(text) = Address::parse(&address_bytes(caller, args)?) {
        let resolved = caller.resolve(&WrittenPath { text, folder: libc::AT_FDCWD, follows: false })?;
        if !resolved.may_exist || resolved.path.symlink_metadata().is_err() {
            filter.before_socket_file(&resolved.path);
        }
    }
    Ok(Answer::Continue)
}

/// `connect`. It is never left to the kernel, since the command could change the address after it was judged.
pub(super) fn connect(
    listener: &Listener,
    call: &HeldCall,
    caller: &Caller,
    filter: &dyn SocketFilter,
) -> Result<Answer, Errno> {
    let descriptor = call.args[0] as i32;
    let bytes = address_bytes(caller, call.args)?;
    let address = Address::parse(&bytes);

    match caller.copy_descriptor(descriptor) {
        Ok(socket) => {
            listener.require_waiting(call)?;
            connect_socket(&socket, address, &bytes, caller, filter)
        }
        Err(Errno::BADF) => Err(Errno::BADF),
        // Docker's own seccomp filter forbids the copy. A new socket then takes the place of the command's.
        Err(_) => {
            let flags = caller.proc_field(&format!("fdinfo/{descriptor}"), "flags")?;
            let flags = c_int::from_str_radix(&flags, 8).map_err(|_| Errno::BADF)?;
            let socket = socket_like(caller, descriptor)?;
            rustix::io::ioctl_fionbio(&socket, flags & libc::O_NONBLOCK != 0)?;
            listener.give(call, &socket, Some(descriptor), flags & libc::O_CLOEXEC != 0)?;
            connect_socket(&socket, address, &bytes, caller, filter)
        }
    }
}

/// A new stream socket of the same family as one of the caller's.
fn socket_like(caller: &Caller, descriptor: i32) -> Result<OwnedFd, Errno> {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(caller.proc_path(format!("fd/{descriptor}")), "system.sockprotoname", &mut name)?;
    match name[..length].strip_suffix(b"\0") {
        Some(b"TCP") => on_loopback(AddressFamily::INET, SocketType::STREAM),
        Some(b"TCPv6") => on_loopback(AddressFamily::INET6, SocketType::STREAM),
        Some(b"UNIX" | b"UNIX-STREAM") => {
            net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)
        }
        _ => Err(Errno::NETUNREACH),
    }
}

fn connect_socket(
    socket: &OwnedFd,
    address: Address,
    bytes: &[u8],
    caller: &Caller,
    filter: &dyn SocketFilter,
) -> Result<Answer, Errno> {
    match address {
        Address::Internet(to) if sockopt::socket_type(socket)? == SocketType::STREAM => {
            connect_tcp(socket, to, filter)?
        }
        Address::File(text) => connect_to_file(socket, text, caller, filter)?,
        Address::Abstract(name) if !filter.allows_abstract_socket(&name) => return Err(Errno::CONNREFUSED),
        Address::Other if is_family(bytes, libc::AF_NETLINK) || is_family(bytes, libc::AF_UNSPEC) => {
            connect_as_written(socket, bytes)?;
        }
        Address::Other => return Err(Errno::INVAL),
        Address::Internet(_) | Address::Abstract(_) => connect_as_written(socket, bytes)?,
    }
    Ok(Answer::Done)
}

fn connect_as_written(socket: &OwnedFd, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: the pointer and length are those of `address`, which the kernel copies.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })?;
    Ok(())
}

fn connect_to_file(socket: &OwnedFd, text: PathBuf, caller: &Caller, filter: &dyn SocketFilter) -> Result<(), Errno> {
    let path = caller.resolve(&WrittenPath { text, folder: libc::AT_FDCWD, follows: true })?.path;
    let opened = openat2(CWD, &path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
    let file = File::from(opened);
    let meta = file.metadata().map_err(errno_of)?;
    if !meta.file_type().is_socket() || !filter.allows_socket_file(&path, &meta) {
        return Err(Errno::CONNREFUSED);
    }
    // By its descriptor it is the very file that was judged.
    net::connect(socket, &SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?)
}

fn connect_tcp(socket: &OwnedFd, to: SocketAddr, filter: &dyn SocketFilter) -> Result<(), Errno> {
    // Some programs call `connect` again to learn whether the first call has finished.
    if net::getpeername(socket).is_ok() {
        return net::connect(socket, &to);
    }
    match filter.route(SocketAddr::new(to.ip().to_canonical(), to.port())).map_err(errno_of)? {
        Route::Direct => net::connect(socket, &to),
        Route::Relayed(take) => relay(socket, to, take),
    }
}

/// Connects the socket to a port that is opened for just this, and hands the other end to `take`.
fn relay(socket: &OwnedFd, to: SocketAddr, take: Box<dyn FnOnce(TcpStream) + Send>) -> Result<(), Errno> {
    let loopback: IpAddr = match to.ip() {
        IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(_) if !sockopt::ipv6_v6only(socket)? => Ipv4Addr::LOCALHOST.to_ipv6_mapped().into(),
        IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
    };
    let port = TcpListener::bind((loopback.to_canonical(), 0)).map_err(errno_of)?;
    let port_number = port.local_addr().map_err(errno_of)?.port();

    let connected = net::connect(socket, &SocketAddr::new(loopback, port_number));
    if !matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
        return connected;
    }
    let source = SocketAddr::try_from(net::getsockname(socket)?)?;
    while poll(&mut [PollFd::new(&port, PollFlags::IN)], Some(&RELAY_TIMEOUT))? == 1 {
        // Any other program on the machine could have connected first.
        let (stream, peer) = port.accept().map_err(errno_of)?;
        if peer.port() == source.port() && peer.ip() == source.ip().to_canonical() {
            take(stream);
            return connected;
        }
    }
    Err(Errno::TIMEDOUT)
}

fn address_bytes(caller: &Caller, args: [u64; 6]) -> Result<Vec<u8>, Errno> {
    let length = args[2] as u32 as usize;
    if length > MAX_ADDRESS_BYTES {
        return Err(Errno::INVAL);
    }
    let mut bytes = vec![0; length];
    caller.read(args[1], &mut bytes)?;
    Ok(bytes)
}

fn is_family(address: &[u8], family: c_int) -> bool {
    address.starts_with(&(family as libc::sa_family_t).to_ne_bytes())
}

/// A socket's address.
enum Address {
    Internet(SocketAddr),
    File(PathBuf),
    Abstract(Vec<u8>),
    /// Of another family, or too short for its own.
    Other,
}

impl Address {
    fn parse(bytes: &[u8]) -> Self {
        if is_family(bytes, libc::AF_UNIX) {
            return match &bytes[2..] {
                [] => Self::Other,
                [0, name @ ..] => Self::Abstract(name.to_vec()),
                path => {
                    let end = path.iter().position(|&byte| byte == 0).unwrap_or(path.len());
                    Self::File(OsStr::from_bytes(&path[..end]).into())
                }
            };
        }
        Self::parse_internet(bytes).map_or(Self::Other, Self::Internet)
    }

    /// The port follows the family. In IPv6, four bytes of flow information come before the address.
    fn parse_internet(bytes: &[u8]) -> Option<SocketAddr> {
        let port = u16::from_be_bytes(bytes.get(2..4)?.try_into().ok()?);
        if is_family(bytes, libc::AF_INET) {
            return Some((<[u8; 4]>::try_from(bytes.get(4..8)?).ok()?, port).into());
        }
        if is_family(bytes, libc::AF_INET6) {
            return Some((<[u8; 16]>::try_from(bytes.get(8..24)?).ok()?, port).into());
        }
        None
    }
}
