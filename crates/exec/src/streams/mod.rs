//! toolrack's ends of a command's pipes or terminal.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::fs::File;
use std::io;
use std::sync::mpsc;

pub use os::{Receiver, Sender};
pub(super) use os::{asynchronous, read_ready, wait};

pub(super) struct Streams {
    pub input: Option<File>,
    /// Stdout and stderr. A terminal has only the first.
    pub outputs: [Option<File>; 2],
}

/// Writes what is sent, on a thread of its own, since the command may never read. Dropping the sender closes the input.
pub(super) fn feed(input: File) -> io::Result<mpsc::SyncSender<Vec<u8>>> {
    let (sender, chunks) = mpsc::sync_channel::<Vec<u8>>(16);
    let write = move || chunks.iter().try_for_each(|chunk| os::write_all(&input, &chunk));
    std::thread::Builder::new().name("command-input".into()).spawn(write)?;
    Ok(sender)
}
