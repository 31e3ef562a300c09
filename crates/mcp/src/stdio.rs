//! The stdio transport. Reading and writing have a thread each, so a slow client never stalls a call.

use std::io::{self, BufReader, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::framing::{self, Incoming};

enum Outgoing {
    Line(Vec<u8>),
    /// Answered once all before it is written.
    Flush(oneshot::Sender<()>),
}

pub(crate) struct Stdio {
    incoming: tokio::sync::mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Outgoing>,
    /// The server has sent a request of its own.
    has_asked: Arc<AtomicBool>,
}

fn send(outgoing: &mpsc::Sender<Outgoing>, message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    outgoing.send(Outgoing::Line(line)).map_err(|_| io::ErrorKind::BrokenPipe.into())
}

fn write_output(items: mpsc::Receiver<Outgoing>) -> io::Result<()> {
    for item in items {
        match item {
            Outgoing::Line(line) => io::stdout().lock().write_all(&line)?,
            Outgoing::Flush(done) => {
                let _ = done.send(());
            }
        }
    }
    Ok(())
}

struct Reader {
    received: tokio::sync::mpsc::Sender<ClientJsonRpcMessage>,
    /// For answering what is refused.
    outgoing: mpsc::Sender<Outgoing>,
    has_asked: Arc<AtomicBool>,
}

impl Reader {
    fn run(&self) -> io::Result<()> {
        let mut input = BufReader::with_capacity(64 << 10, io::stdin().lock());
        while let Some(next) = framing::next(&mut input)? {
            match next {
                Incoming::Refused(error, id) => {
                    send(&self.outgoing, &serde_json::json!({ "jsonrpc": "2.0", "id": id, "error": error }))?;
                }
                // rmcp would end the connection over a stray answer before the handshake.
                Incoming::Message(message) if is_answer(&message) && !self.has_asked.load(SeqCst) => {}
                Incoming::Message(message) => {
                    self.received.blocking_send(*message).map_err(|_| io::ErrorKind::BrokenPipe)?;
                }
            }
        }
        Ok(())
    }
}

impl Stdio {
    /// `closed` fires when the input ends.
    pub fn start(closed: CancellationToken) -> io::Result<Self> {
        let (outgoing, to_write) = mpsc::channel();
        let (received, incoming) = tokio::sync::mpsc::channel(8);
        let has_asked = Arc::new(AtomicBool::new(false));
        let reader = Reader { received, outgoing: outgoing.clone(), has_asked: has_asked.clone() };
        thread::Builder::new().name("mcp-write".into()).spawn(move || write_output(to_write))?;
        // Parsing deeply nested JSON needs the large stack.
        thread::Builder::new().name("mcp-read".into()).stack_size(8 << 20).spawn(move || {
            let _on_exit = closed.drop_guard();
            reader.run()
        })?;
        Ok(Self { incoming, outgoing, has_asked })
    }

    /// Completes once all that has been sent by the time it is first polled is written.
    pub fn flushed(&self) -> impl Future<Output = ()> + use<> {
        let outgoing = self.outgoing.clone();
        async move {
            let (done, written) = oneshot::channel();
            let _ = outgoing.send(Outgoing::Flush(done));
            let _ = written.await;
        }
    }
}

fn is_answer(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked.fetch_or(matches!(message, JsonRpcMessage::Request(_)), SeqCst);
        std::future::ready(send(&self.outgoing, &message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
