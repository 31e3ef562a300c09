//! Reading a line from the terminal in a way that can be given up, since a question can time out.

pub use os::{Keyboard, open_display};

#[cfg(unix)]
mod os {
    use std::fs::File;
    use std::io::{ErrorKind, Read};
    use std::time::Duration;

    use rustix::termios::{QueueSelector, tcflush};

    const TERMINAL: &str = "/dev/tty";
    /// It polls, because a blocked read could not be given up, and would take the next line that is typed.
    const POLL_INTERVAL: Duration = Duration::from_millis(20);

    /// Where questions are written, whatever stdout and stderr are.
    pub fn open_display() -> Option<File> {
        File::options().write(true).open(TERMINAL).ok()
    }

    pub struct Keyboard {
        input: File,
    }

    impl Keyboard {
        pub fn open() -> Option<Self> {
            let input = File::open(TERMINAL).ok()?;
            // Reads no longer block.
            rustix::io::ioctl_fionbio(&input, true).ok()?;
            Some(Self { input })
        }

        pub fn discard_typeahead(&mut self) {
            let _ = tcflush(&self.input, QueueSelector::IFlush);
        }

        /// `None` at the end of the input.
        pub async fn read_line(&mut self) -> Option<String> {
            let mut line = Vec::new();
            loop {
                let byte = self.read_byte().await?;
                if byte == b'\n' {
                    return Some(String::from_utf8_lossy(&line).into_owned());
                }
                line.push(byte);
            }
        }

        async fn read_byte(&mut self) -> Option<u8> {
            let mut byte = 0;
            loop {
                match self.input.read(std::slice::from_mut(&mut byte)) {
                    Ok(1) => return Some(byte),
                    Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                        tokio::time::sleep(POLL_INTERVAL).await;
                    }
                    _ => return None,
                }
            }
        }
    }
}

#[cfg(windows)]
mod os {
    use std::fs::File;
    use std::io::{BufRead, BufReader};

    use tokio::sync::oneshot::{self, Receiver};

    /// Where questions are written, whatever stdout and stderr are.
    pub fn open_display() -> Option<File> {
        open_console("CONOUT$")
    }

    fn open_console(name: &str) -> Option<File> {
        File::options().read(true).write(true).open(name).ok()
    }

    pub struct Keyboard {
        input: File,
        /// A console's read cannot be given up, so the next question takes over the one that is under way.
        pending: Option<Receiver<String>>,
    }

    impl Keyboard {
        pub fn open() -> Option<Self> {
            let input = open_console("CONIN$")?;
            Some(Self { input, pending: None })
        }

        pub fn discard_typeahead(&mut self) {
            if let Some(pending) = &mut self.pending
                && pending.try_recv().is_ok()
            {
                self.pending = None;
            }
        }

        /// `None` at the end of the input.
        pub async fn read_line(&mut self) -> Option<String> {
            let input = self.input.try_clone().ok()?;
            let pending = self.pending.get_or_insert_with(|| start_reading(input));
            let line = pending.await.ok();
            self.pending = None;
            line
        }
    }

    /// Reads one line on a new thread. At the end of the input, the channel closes without one.
    fn start_reading(input: File) -> Receiver<String> {
        let (sender, receiver) = oneshot::channel();
        std::thread::spawn(move || {
            let mut line = Vec::new();
            let read = BufReader::new(input).read_until(b'\n', &mut line);
            if read.is_ok_and(|count| count > 0) {
                let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            }
        });
        receiver
    }
}
