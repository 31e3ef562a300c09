//! Writing to stdout without ever waiting for the client.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use toolrack_api::util::lock;

use crate::backlog::Backlog;

enum Outgoing {
    Line(Vec<u8>),
    /// Answered once all before it is written.
    Flush(oneshot::Sender<()>),
}

/// What the system does not take at once goes to a thread, which waits.
#[derive(Clone)]
pub(crate) struct Output {
    /// It is locked while a message is sent, so that two do not mix.
    items: Arc<Mutex<mpsc::Sender<Outgoing>>>,
    pub backlog: Arc<Backlog>,
}

impl Output {
    /// `broken` fires when stdout can no longer be written.
    pub fn start(backlog: Arc<Backlog>, broken: CancellationToken) -> io::Result<Self> {
        let (items, to_write) = mpsc::channel();
        let output = Self { items: Arc::new(Mutex::new(items)), backlog: backlog.clone() };
        thread::Builder::new().name("mcp-write".into()).spawn(move || write_all(to_write, &backlog, &broken))?;
        Ok(output)
    }

    pub fn send(&self, message: &impl serde::Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');

        let items = lock(&self.items);
        // Waking the thread would add a tenth to a small call.
        if self.backlog.is_empty() {
            line.drain(..write_without_waiting(&line));
        }
        if line.is_empty() {
            return Ok(());
        }
        self.backlog.add(line.capacity());
        items.send(Outgoing::Line(line)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// Completes once all that has been sent is written.
    pub async fn flush(self) {
        let (done, written) = oneshot::channel();
        let _ = lock(&self.items).send(Outgoing::Flush(done));
        let _ = written.await;
    }
}

/// Gives how many bytes were taken.
#[cfg(target_os = "linux")]
fn write_without_waiting(bytes: &[u8]) -> usize {
    const AT_THE_CURRENT_PLACE: u64 = u64::MAX;
    let flags = rustix::io::ReadWriteFlags::NOWAIT;
    rustix::io::pwritev2(io::stdout(), &[io::IoSlice::new(bytes)], AT_THE_CURRENT_PLACE, flags).unwrap_or(0)
}

#[cfg(not(target_os = "linux"))]
fn write_without_waiting(_: &[u8]) -> usize {
    0
}

fn write_all(items: mpsc::Receiver<Outgoing>, backlog: &Backlog, broken: &CancellationToken) {
    for item in items {
        match item {
            Outgoing::Line(line) => {
                if io::stdout().lock().write_all(&line).is_err() {
                    broken.cancel();
                }
                backlog.remove(line.capacity());
            }
            Outgoing::Flush(done) => {
                let _ = done.send(());
            }
        }
    }
}
