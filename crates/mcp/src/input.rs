//! Reading stdin without holding up the runtime.

use std::io::{self, BufRead};
use std::pin::Pin;
use std::thread;

use tokio::io::{AsyncRead, AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

pub(crate) const BUFFER_BYTES: usize = 64 << 10;

pub(crate) fn stdin() -> io::Result<Pin<Box<dyn AsyncRead + Send>>> {
    // Being woken by another thread would add a tenth to a small call.
    #[cfg(target_os = "linux")]
    if let Ok(watched) = linux::Watched::stdin() {
        return Ok(Box::pin(watched));
    }

    let (reader, writer) = tokio::io::duplex(BUFFER_BYTES);
    let runtime = Handle::current();
    // Tokio's own stdin would keep the runtime from ending while it waits.
    thread::Builder::new().name("mcp-read".into()).spawn(move || copy_stdin(writer, &runtime))?;
    Ok(Box::pin(reader))
}

fn copy_stdin(mut writer: DuplexStream, runtime: &Handle) -> io::Result<()> {
    let mut input = io::BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock());
    loop {
        let bytes = match input.fill_buf() {
            Ok([]) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        let count = runtime.block_on(writer.write(bytes))?;
        input.consume(count);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::AsFd;
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::retry_on_intr;
    use tokio::io::{AsyncRead, ReadBuf};
    use tokio::net::unix::pipe;

    /// A pipe, a socket or a terminal. It stays a blocking descriptor, since other processes may share it.
    pub struct Watched(pipe::Receiver);

    impl Watched {
        /// Fails for a regular file.
        pub fn stdin() -> io::Result<Self> {
            pipe::Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?).map(Self)
        }

        fn read_if_ready(&self, buffer: &mut ReadBuf) -> io::Result<()> {
            let no_time = Timespec::default();
            if retry_on_intr(|| poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&no_time)))? == 0 {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let count = retry_on_intr(|| rustix::io::read(&self.0, buffer.initialize_unfilled()))?;
            buffer.advance(count);
            Ok(())
        }
    }

    impl AsyncRead for Watched {
        fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
            loop {
                ready!(self.0.poll_read_ready(cx))?;
                match self.0.try_io(|| self.read_if_ready(buffer)) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    read => return Poll::Ready(read),
                }
            }
        }
    }
}
