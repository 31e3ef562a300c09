//! Reading a line from the terminal in a way that can be given up, since a question can time out.

pub use os::Keyboard;

#[cfg(unix)]
mod os {
    use std::fs::File;
    use std::io::{ErrorKind, Read};
    use std::time::Duration;

    use rustix::termios::{QueueSelector, tcflush};

    /// A blocked read could not be given up, and would take the next line that is typed.
    const LOOK_UP: Duration = Duration::from_millis(20);

    pub struct Keyboard(File);

    impl Keyboard {
        /// With the screen.
        pub fn open() -> Option<(Self, File)> {
            let input = File::open("/dev/tty").ok()?;
            rustix::io::ioctl_fionbio(&input, true).ok()?;
            Some((Self(input), File::options().write(true).open("/dev/tty").ok()?))
        }

        pub fn drop_typeahead(&mut self) {
            let _ = tcflush(&self.0, QueueSelector::IFlush);
        }

        /// `None` at the end of the input.
        pub async fn line(&mut self) -> Option<String> {
            let (mut line, mut byte) = (Vec::new(), [0]);
            loop {
                match self.0.read(&mut byte) {
                    Ok(1) if byte == *b"\n" => return Some(String::from_utf8_lossy(&line).into()),
                    Ok(1) => line.extend(byte),
                    Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                        tokio::time::sleep(LOOK_UP).await;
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

    use tokio::sync::oneshot::{Receiver, channel};

    /// A console's read cannot be given up, so the next question takes over the one that is under way.
    pub struct Keyboard(File, Option<Receiver<String>>);

    impl Keyboard {
        /// With the screen.
        pub fn open() -> Option<(Self, File)> {
            let open = |name| File::options().read(true).write(true).open(name).ok();
            Some((Self(open("CONIN$")?, None), open("CONOUT$")?))
        }

        pub fn drop_typeahead(&mut self) {
            self.1.take_if(|reading| reading.try_recv().is_ok());
        }

        /// `None` at the end of the input.
        pub async fn line(&mut self) -> Option<String> {
            let input = self.0.try_clone().ok()?;
            let start = || {
                let ((sender, reading), mut line) = (channel(), Vec::new());
                std::thread::spawn(move || {
                    BufReader::new(input).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
                    sender.send(String::from_utf8_lossy(&line).into()).ok()
                });
                reading
            };
            let line = self.1.get_or_insert_with(start).await.ok();
            self.1 = None;
            line
        }
    }
}
