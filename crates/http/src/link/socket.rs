//! The console's socket: one with a name in its folder or, on Windows, a loopback port.

#[cfg(unix)]
pub(super) use named::*;
#[cfg(not(unix))]
pub(super) use port::*;

#[cfg(unix)]
mod named {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    pub use tokio::net::{UnixListener as Listener, UnixStream as Stream};

    const NAME: &str = "link.sock";

    /// A socket's path may have only about 100 bytes. On Linux, an open folder has a short one.
    fn path(folder: &Path, opened: &File) -> PathBuf {
        let short = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
        if cfg!(target_os = "linux") { short.join(NAME) } else { folder.join(NAME) }
    }

    /// Gives the port too, which is 0.
    pub fn listen(folder: &Path) -> io::Result<(Listener, u16)> {
        let _ = std::fs::remove_file(folder.join(NAME));
        Ok((Listener::bind(path(folder, &File::open(folder)?))?, 0))
    }

    pub async fn connect(folder: &Path, _port: u16) -> io::Result<Stream> {
        let opened = File::open(folder)?;
        Stream::connect(path(folder, &opened)).await
    }
}

#[cfg(not(unix))]
mod port {
    use std::io;
    use std::net::Ipv4Addr;
    use std::path::Path;

    pub use tokio::net::{TcpListener as Listener, TcpStream as Stream};

    pub fn listen(_folder: &Path) -> io::Result<(Listener, u16)> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        Ok((Listener::from_std(listener)?, port))
    }

    pub async fn connect(_folder: &Path, port: u16) -> io::Result<Stream> {
        Stream::connect((Ipv4Addr::LOCALHOST, port)).await
    }
}
