//! toolrack's ends of a command's pipes or terminal.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

/// All are non-blocking.
pub(super) struct Streams {
    pub input: Option<File>,
    /// Stdout and stderr. A terminal has only the first.
    pub outputs: [Option<File>; 2],
}

fn ours(descriptor: impl Into<OwnedFd>) -> io::Result<Option<File>> {
    let descriptor = descriptor.into();
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    Ok(Some(descriptor.into()))
}

impl Streams {
    /// Also gives the command's stdin, stdout and stderr.
    pub fn open(terminal: bool, has_input: bool) -> io::Result<(Self, [OwnedFd; 3])> {
        if terminal {
            let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
            rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
            pty::grantpt(&master)?;
            pty::unlockpt(&master)?;
            tcsetwinsize(&master, Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 })?;
            let slave = rustix::fs::open(
                pty::ptsname(&master, Vec::new())?,
                OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
                Mode::empty(),
            )?;
            let streams = Self { input: ours(master.try_clone()?)?, outputs: [ours(master)?, None] };
            return Ok((streams, [slave.try_clone()?, slave.try_clone()?, slave]));
        }
        let (stdin, input) = match has_input.then(io::pipe).transpose()? {
            Some((reader, writer)) => (reader.into(), ours(writer)?),
            None => (File::open("/dev/null")?.into(), None),
        };
        let ((output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?);
        Ok((Self { input, outputs: [ours(output)?, ours(errors)?] }, [stdin, stdout.into(), stderr.into()]))
    }
}

/// Writes what is sent, on a thread of its own, since the command may never read. Dropping the sender closes the input.
pub(super) fn feed(mut input: File) -> io::Result<mpsc::SyncSender<Vec<u8>>> {
    let (sender, chunks) = mpsc::sync_channel::<Vec<u8>>(16);
    std::thread::Builder::new().name("command-input".into()).spawn(move || {
        for chunk in chunks {
            let mut rest = &chunk[..];
            while !rest.is_empty() {
                let mut waiting = [PollFd::new(&input, PollFlags::OUT)];
                if poll(&mut waiting, None).is_ok() && waiting[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
                {
                    return;
                }
                match input.write(rest) {
                    Ok(written) => rest = &rest[written..],
                    Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                    Err(_) => return,
                }
            }
        }
    })?;
    Ok(sender)
}
