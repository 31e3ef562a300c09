//! Starting a program so that it is confined, and so that nothing it starts can outlive it unnoticed.
//!
//! - A [`Sandbox`] belongs to one session. [`Sandbox::enforcement`] says how well it can confine on this machine.
//! - [`Sandbox::spawn`] starts a [`Program`], under a [`Confinement`] that says what it may read, write and reach.
//!   On Linux, a [`FileFilter`] and a [`SocketFilter`] can also be asked about single system calls.
//! - That gives a [`Child`]: one end of a socket whose other end a supervisor holds. The supervisor reports
//!   [`Event`]s. It ends the whole process tree when the socket closes, which also happens if toolrack is killed.
//!
//! Each system has its own `Sandbox`, with the same methods:
//!
//! | Module | What supervises | What confines |
//! |---|---|---|
//! | `linux` | A process that adopts every orphan | Namespaces, Landlock and seccomp |
//! | `portable` | Two threads that watch a process group | Seatbelt on macOS, and nothing elsewhere |
//! | `windows` | A job object | Nothing |
//!
//! Apart from all that, [`isolated()`] runs one of toolrack's own [`Parser`]s where untrusted input can do no harm.
//!
//! Start reading at `confinement.rs`, and go on to `linux/mod.rs`.
//!
//! This is the only crate with `unsafe` code. It is internal: the supported API is the `toolrack` crate.

#[cfg(unix)]
mod child;
mod confinement;
mod filters;
mod heap;
#[cfg(unix)]
mod isolated;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod portable;
#[cfg(unix)]
mod report;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod seatbelt;
#[cfg(windows)]
mod windows;
mod writers;

use std::ffi::OsString;
use std::io;
#[cfg(unix)]
pub use std::os::fd::OwnedFd as Stream;
#[cfg(windows)]
pub use std::os::windows::io::OwnedHandle as Stream;
use std::path::PathBuf;

#[cfg(unix)]
pub use child::{Child, Stopper};
pub use confinement::{Confinement, Connections, Enforcement, Layer, Link, Network, StandIn, is_within, layer_at};
pub use filters::{FileCall, FileFilter, Handled, Route, SocketFilter};
pub use heap::release_free_memory;
#[cfg(unix)]
pub use isolated::{init_parsers, isolated, limited};
#[cfg(target_os = "linux")]
pub use linux::{Sandbox, listen_in_network_of};
#[cfg(all(unix, not(target_os = "linux")))]
pub use portable::Sandbox;
#[cfg(windows)]
pub use windows::{Child, Sandbox, Stopper, init_parsers, isolated, limited, waiting_bytes};
pub use writers::has_writers;

/// A function that is given untrusted bytes, and so runs [`isolated()`].
#[derive(Debug)]
pub struct Parser {
    /// Tells it from the program's other parsers.
    pub name: &'static str,
    /// From some options and the input to the result. It can only compute.
    pub parse: fn(&str, &[u8]) -> Vec<u8>,
    /// It is ended after this long.
    pub max_time: std::time::Duration,
    /// It gets no more memory than this.
    pub max_memory_bytes: u64,
}

/// What a supervisor reports.
#[derive(Debug)]
pub enum Event {
    /// The program has ended; by a signal if the code is above 128.
    Exited {
        /// Its exit status.
        code: i32,
        /// Something that it started still runs.
        leftovers: bool,
    },
    /// The program could not be started: what was being done, and the cause.
    Failed(Stage, io::Error),
    /// Nothing runs any more, or the supervisor is gone.
    Over,
}

/// The step at which a start failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Making the process.
    Start = 0,
    /// Applying Landlock and seccomp.
    Restrictions = 1,
    /// Entering the working folder.
    Folder = 2,
    /// Executing the program.
    Execute = 3,
}

/// What was being done, for an error message.
impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Start => "starting",
            Self::Restrictions => "entering the sandbox",
            Self::Folder => "entering the folder",
            Self::Execute => "executing",
        })
    }
}

/// The two ends of a pseudo-terminal.
#[derive(Debug)]
pub struct Terminal {
    /// toolrack's end.
    pub master: Stream,
    /// The program's end.
    pub slave: Stream,
}

/// A program to start.
#[derive(Debug)]
pub struct Program {
    /// The executable's path, and then its arguments.
    pub command: Vec<OsString>,
    /// Its `argv[0]`, if that should not be its path.
    pub name: Option<OsString>,
    /// Its whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// Where it starts.
    pub cwd: PathBuf,
    /// Its stdin, stdout and stderr.
    pub stdio: [Stream; 3],
    /// Its stdin is a terminal, which should become its controlling one.
    pub terminal: bool,
    /// For a container engine's client, whose work goes on elsewhere: the command that ends that work.
    pub remote_stop: Option<Vec<OsString>>,
}
