//! Anonymous pipes cannot be waited for here, so they are looked into.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

pub use tokio::fs::{File as Receiver, File as Sender};
use toolrack_sandbox::{Child, Stream, waiting_bytes};

use super::Streams;

const LONGEST_PAUSE: Duration = Duration::from_millis(20);

impl Streams {
    /// Also gives the command's stdin, stdout and stderr.
    pub fn open(
        terminal: bool,
        _: Option<toolrack_sandbox::Terminal>,
        has_input: bool,
    ) -> io::Result<(Self, [Stream; 3])> {
        if terminal {
            return Err(io::Error::other("a command cannot have a terminal on Windows; leave out tty"));
        }
        let [(stdin, input), (output, stdout), (errors, stderr)] = [io::pipe()?, io::pipe()?, io::pipe()?];
        let outputs = [output, errors].map(|pipe| Some(Stream::from(pipe).into()));
        let input = has_input.then(|| Stream::from(input).into());
        Ok((Self { input, outputs }, [stdin.into(), stdout.into(), stderr.into()]))
    }
}

pub fn asynchronous(input: File, output: File) -> io::Result<(Sender, Receiver)> {
    Ok((input.into(), output.into()))
}

/// Waits for output or an event, and says whether there is an event.
pub fn wait(child: &mut Child, outputs: &[Option<File>], timeout: Duration) -> bool {
    let started = Instant::now();
    let is_quiet = |pipe| matches!(waiting_bytes(pipe), Ok(0));
    while !child.has_event() && outputs.iter().flatten().all(is_quiet) && started.elapsed() < timeout {
        std::thread::sleep(started.elapsed().min(LONGEST_PAUSE));
    }
    child.has_event()
}

/// Reads what is there into the buffer's spare room, or fails with `WouldBlock`.
pub fn read_ready(output: &File, buffer: &mut Vec<u8>) -> io::Result<usize> {
    match waiting_bytes(output)?.min(buffer.capacity() - buffer.len()) {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        count => output.take(count as u64).read_to_end(buffer),
    }
}

pub fn write_all(mut input: &File, bytes: &[u8]) -> io::Result<()> {
    input.write_all(bytes)
}
