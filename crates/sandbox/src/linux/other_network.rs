//! Listening on the loopback of another process's network namespace, such as a container's.

use std::fs::{self, File};
use std::io;
use std::net::TcpListener;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use super::errand;
use super::launch::enter_namespaces;
use super::raw::checked;

/// Listens on `port` where `process` can connect to it. It takes root, or the user who owns that namespace.
pub fn listen_in_network_of(process: i32, port: u16) -> io::Result<TcpListener> {
    let network = File::open(format!("/proc/{process}/ns/net"))?;
    // SAFETY: it takes no pointers.
    let owner = checked(unsafe { libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS) });
    // SAFETY: the kernel has just made the descriptor.
    let owner = File::from(unsafe { OwnedFd::from_raw_fd(owner.map_err(io::Error::from_raw_os_error)?) });

    let mut namespaces = vec![network.as_raw_fd()];
    if owner.metadata()?.ino() != fs::metadata("/proc/self/ns/user")?.ino() {
        namespaces.insert(0, owner.as_raw_fd());
    }
    let make_socket = || {
        enter_namespaces(&namespaces)?;
        // SAFETY: it takes no pointers.
        checked(unsafe { libc::socket(libc::AF_INET, libc::SOCK_STREAM, 0) })
    };
    // SAFETY: the closure only makes system calls.
    let socket = unsafe { errand::fetch_descriptor(make_socket) }?;
    super::listen_on_loopback(socket, port)
}
