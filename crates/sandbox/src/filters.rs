//! The questions that the sandbox asks while a command's system call waits. All paths in them are real.

use std::fs::Metadata;
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};

/// A system call that is about to change files. It may yet fail.
#[derive(Debug, Clone, Copy)]
pub enum FileCall<'a> {
    /// The file is opened for writing or cut short. It may not exist yet.
    Write(&'a Path),
    /// A symbolic link or a pipe is made there.
    MakeSpecial(&'a Path),
    /// The folder is made.
    MakeFolder(&'a Path),
    /// The entry is removed, and is no folder.
    Remove(&'a Path),
    /// The folder is removed if it is empty.
    RemoveFolder(&'a Path),
    /// The entry gets this mode.
    SetMode(&'a Path, u32),
    /// The entry gets other times, another owner or other extended attributes.
    SetAttributes(&'a Path),
    /// The first file gets the second name too.
    Link(&'a Path, &'a Path),
    /// The first entry takes the place of the second.
    Rename(&'a Path, &'a Path),
    /// The two entries swap places.
    Exchange(&'a Path, &'a Path),
}

/// What becomes of a change that was not refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handled {
    /// The kernel makes it.
    ByKernel,
    /// The filter has made it, so the system call only reports success.
    ByFilter,
}

/// Says which files a command may read and change. An error becomes that of the system call.
pub trait FileFilter: Send + Sync {
    /// The folders in which the command may read all, wherever their links lead. `read` is not asked about those.
    fn system_folders(&self) -> Vec<&'static Path>;

    /// The command opens `path`, which exists. This may give another file to open in its place.
    fn read(&self, path: &Path) -> io::Result<Option<PathBuf>>;

    /// The command is about to make this change.
    fn change(&self, call: FileCall) -> io::Result<Handled>;

    /// Whether it may signal this process, or with a negative id this group. It is asked only if the command has no PID namespace.
    fn allows_signal(&self, target: i32) -> bool;
}

/// Where a TCP connection goes.
pub enum Route {
    /// To the loopback address that the command gave.
    Direct,
    /// To this function, which gets the other end. It must not block.
    Relayed(Box<dyn FnOnce(TcpStream) + Send>),
}

/// Says what a command may connect to. Each connection is asked about on a thread of its own, which may wait.
pub trait SocketFilter: Send + Sync {
    /// The command connects to `to`. An error becomes that of the system call.
    fn route(&self, to: SocketAddr) -> io::Result<Route>;

    /// The command is about to make a socket file.
    fn before_socket_file(&self, path: &Path);

    /// Whether it may connect to this socket file.
    fn allows_socket_file(&self, path: &Path, file: &Metadata) -> bool;

    /// Whether it may connect to the socket with this name in Linux's abstract namespace.
    fn allows_abstract_socket(&self, name: &[u8]) -> bool;
}
