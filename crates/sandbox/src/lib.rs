//! Starting a program so that it is confined, and so that nothing it starts can outlive it unnoticed.
//!
//! A [`Sandbox`] belongs to one session. It starts a [`Program`] under a [`Confinement`] and gives a [`Child`]: one
//! end of a socket whose other end a supervisor holds. The supervisor reports [`Event`]s, and ends the whole process
//! tree when the socket closes, which it also does if toolrack is killed.
//!
//! This is the only crate with `unsafe` code. It is internal: the supported API is the `toolrack` crate.

mod child;
mod confinement;
mod isolated;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

pub use child::{Child, Event, Stopper};
pub use confinement::{Confinement, Enforcement, Layer};
pub use isolated::isolated;
#[cfg(target_os = "linux")]
pub use linux::Sandbox;
#[cfg(not(target_os = "linux"))]
pub use portable::Sandbox;

/// A program to start.
#[derive(Debug)]
pub struct Program {
    /// The executable's path, and then its arguments.
    pub command: Vec<OsString>,
    /// What it is told that it was called as, in place of its path.
    pub name: Option<OsString>,
    /// Its whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// Where it starts.
    pub cwd: PathBuf,
    /// Its stdin, stdout and stderr.
    pub stdio: [OwnedFd; 3],
    /// Its stdin is a terminal, which should become its controlling one.
    pub terminal: bool,
    /// For a container engine's client, whose work goes on elsewhere: the command that ends that work.
    pub remote_stop: Option<Vec<OsString>>,
}
