//! The stdio transport. Reading is a task of its own, so a slow client never stalls a call.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage, ServerNotification};
use rmcp::transport::Transport;
use tokio::io::{AsyncBufRead, BufReader};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::backlog::Backlog;
use crate::framing::{self, Incoming, Line};
use crate::input;
use crate::output::Output;

/// Parsing deeply nested JSON needs it.
const STACK_BYTES: usize = 8 << 20;
/// A line with no more opening brackets than this is not deeply nested.
const FEW_BRACKETS: usize = 32;
/// A longer line is parsed aside, so that the requests behind it need not wait.
const LONG_LINE_BYTES: usize = 1 << 20;

pub(crate) struct Stdio {
    incoming: tokio::sync::mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: Output,
    /// The server has sent a request of its own.
    has_asked: Arc<AtomicBool>,
}

#[derive(Clone)]
struct Reader {
    received: tokio::sync::mpsc::Sender<ClientJsonRpcMessage>,
    /// For answering what is refused.
    outgoing: Output,
    has_asked: Arc<AtomicBool>,
}

impl Reader {
    async fn run(&self, mut input: impl AsyncBufRead + Unpin) -> io::Result<()> {
        let mut aside = None;
        while let Some(line) = framing::next_line(&mut input).await? {
            self.outgoing.backlog.wait_while_full().await;
            let incoming = match &line {
                Line::Whole(bytes) if bytes.len() > LONG_LINE_BYTES => {
                    finish(&mut aside).await;
                    let reader = self.clone();
                    aside = Some(tokio::spawn(async move { reader.pass_on(parse_on_thread(line).await?).await }));
                    continue;
                }
                Line::Whole(bytes) if may_be_deeply_nested(bytes) => parse_on_thread(line).await?,
                _ => line.parse(),
            };

            // A cancellation must not overtake its request.
            if !matches!(&incoming, Incoming::Message(message) if matches!(**message, JsonRpcMessage::Request(_))) {
                finish(&mut aside).await;
            }
            self.pass_on(incoming).await?;
        }
        finish(&mut aside).await;
        Ok(())
    }

    async fn pass_on(&self, incoming: Incoming) -> io::Result<()> {
        match incoming {
            Incoming::Refused(error, id) => {
                self.outgoing.send(&serde_json::json!({ "jsonrpc": "2.0", "id": id, "error": error }))
            }
            // rmcp would end the connection over a stray answer before the handshake.
            Incoming::Message(message) if is_answer(&message) && !self.has_asked.load(SeqCst) => Ok(()),
            Incoming::Message(message) => {
                self.received.send(*message).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
            }
        }
    }
}

fn may_be_deeply_nested(line: &[u8]) -> bool {
    line.iter().filter(|byte| matches!(byte, b'[' | b'{')).count() > FEW_BRACKETS
}

async fn parse_on_thread(line: Line) -> io::Result<Incoming> {
    let (done, parsed) = tokio::sync::oneshot::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(done.send(line.parse())))?;
    parsed.await.map_err(io::Error::other)
}

async fn finish(aside: &mut Option<JoinHandle<io::Result<()>>>) {
    if let Some(parsing) = aside.take() {
        let _ = parsing.await;
    }
}

impl Stdio {
    /// `closed` fires when the input ends, and `broken` when the output can no longer be written.
    pub fn start(backlog: Arc<Backlog>, closed: CancellationToken, broken: CancellationToken) -> io::Result<Self> {
        let outgoing = Output::start(backlog, broken)?;
        let (received, incoming) = tokio::sync::mpsc::channel(8);
        let has_asked = Arc::new(AtomicBool::new(false));
        let reader = Reader { received, outgoing: outgoing.clone(), has_asked: has_asked.clone() };
        let input = BufReader::with_capacity(input::BUFFER_BYTES, input::stdin()?);
        tokio::spawn(async move {
            let _on_exit = closed.drop_guard();
            reader.run(input).await
        });
        Ok(Self { incoming, outgoing, has_asked })
    }

    /// Completes once all that has been sent by the time it is first polled is written.
    pub fn flushed(&self) -> impl Future<Output = ()> + use<> {
        self.outgoing.clone().flush()
    }
}

fn is_answer(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked.fetch_or(matches!(message, JsonRpcMessage::Request(_)), SeqCst);
        // A report can be dropped, since the result holds all that matters.
        let is_progress = matches!(&message, JsonRpcMessage::Notification(sent)
            if matches!(sent.notification, ServerNotification::ProgressNotification(_)));
        if is_progress && self.outgoing.backlog.is_full() {
            return std::future::ready(Ok(()));
        }
        std::future::ready(self.outgoing.send(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
