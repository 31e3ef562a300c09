//! All of toolrack's ends are non-blocking, and are polled.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
pub use tokio::net::unix::pipe::{Receiver, Sender};
use toolrack_sandbox::{Child, Terminal};

use super::Streams;

fn ours(descriptor: impl Into<OwnedFd>) -> io::Result<Option<File>> {
    let descriptor = descriptor.into();
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    Ok(Some(descriptor.into()))
}

fn open_terminal() -> io::Result<Terminal> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
    Ok(Terminal { master, slave })
}

impl Streams {
    /// Also gives the command's stdin, stdout and stderr. `own_terminal` is one that the sandbox has opened for it.
    pub fn open(terminal: bool, own_terminal: Option<Terminal>, has_input: bool) -> io::Result<(Self, [OwnedFd; 3])> {
        if terminal {
            let Terminal { master, slave } = own_terminal.map_or_else(open_terminal, Ok)?;
            // macOS takes a size only once the other end is open.
            tcsetwinsize(&master, Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 })?;
            let streams = Self { input: ours(master.try_clone()?)?, outputs: [ours(master)?, None] };
            return Ok((streams, [slave.try_clone()?, slave.try_clone()?, slave]));
        }
        let (stdin, input) = if has_input {
            let (reader, writer) = io::pipe()?;
            (reader.into(), ours(writer)?)
        } else {
            (File::open("/dev/null")?.into(), None)
        };
        let (output, stdout) = io::pipe()?;
        let (errors, stderr) = io::pipe()?;
        Ok((Self { input, outputs: [ours(output)?, ours(errors)?] }, [stdin, stdout.into(), stderr.into()]))
    }
}

pub fn asynchronous(input: File, output: File) -> io::Result<(Sender, Receiver)> {
    Ok((Sender::from_file(input)?, Receiver::from_file(output)?))
}

/// Waits for output or an event, and says whether there is an event.
pub fn wait(child: &mut Child, outputs: &[Option<File>], timeout: Duration) -> bool {
    let all = [Child::as_fd(child)].into_iter().chain(outputs.iter().flatten().map(AsFd::as_fd));
    let mut waiting: Vec<_> = all.map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN)).collect();
    poll(&mut waiting, Timespec::try_from(timeout).ok().as_ref()).is_ok() && !waiting[0].revents().is_empty()
}

/// Reads what is there into the buffer's spare room, or fails with `WouldBlock`.
pub fn read_ready(output: &File, buffer: &mut Vec<u8>) -> io::Result<usize> {
    Ok(rustix::io::read(output, rustix::buffer::spare_capacity(buffer))?)
}

pub fn write_all(mut input: &File, mut rest: &[u8]) -> io::Result<()> {
    while !rest.is_empty() {
        let mut waiting = [PollFd::new(input, PollFlags::OUT)];
        if poll(&mut waiting, None).is_ok() && waiting[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        match input.write(rest) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            written => rest = &rest[written?..],
        }
    }
    Ok(())
}
