//! JSON-RPC with one server. Nothing here waits for the server to read, so a hung one holds up no caller.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot, watch};
use toolrack_api::exec::{Receiver, Sender};
use toolrack_api::util::lock;
use toolrack_api::{Error, Result, bail, clip, error, on_one_line};

use super::messages::{
    ConfigurationRequest, Diagnostic, Incoming, Progress, PublishedDiagnostics, Refusal, Registrations, ServerStatus,
    path_of,
};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_HEADER_BYTES: u64 = 4 << 10;
/// With these codes a server says that the files changed while it worked, and that it should be asked again.
const ASK_AGAIN: [i64; 3] = [-32800, -32801, -32802];
const ATTEMPTS: u32 = 20;
const RETRY_PAUSE: Duration = Duration::from_millis(20);
const METHOD_NOT_FOUND: i64 = -32601;

/// The [detail](Error::detail) of the error that a server has ended.
#[derive(Debug)]
pub(super) struct Ended;

impl std::fmt::Display for Ended {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the language server has ended")
    }
}

impl std::error::Error for Ended {}

/// What a server has said without being asked.
#[derive(Default)]
pub(super) struct News {
    pub published: HashMap<PathBuf, Published>,
    /// Counts the publications.
    pub serial: u64,
    /// It says which version of a file its diagnostics are about.
    pub has_versions: bool,
    /// The tasks that it has begun and not ended, each with its start.
    pub tasks: HashMap<String, Instant>,
    pub status: Option<ServerStatus>,
    /// It can be asked for a file's diagnostics.
    pub gives_diagnostics: bool,
    pub has_ended: bool,
}

pub(super) struct Published {
    pub version: Option<i64>,
    pub serial: u64,
    pub time: Instant,
    pub diagnostics: Vec<Diagnostic>,
}

struct Unanswered {
    since: Instant,
    reply: oneshot::Sender<Result<Value, Refusal>>,
}

pub(super) struct Connection {
    name: String,
    outgoing: mpsc::UnboundedSender<Value>,
    unanswered: Mutex<HashMap<u64, Unanswered>>,
    last_id: AtomicU64,
    /// What it gets when it asks for its configuration.
    options: Value,
    pub news: watch::Sender<News>,
}

impl Connection {
    pub fn open(name: &str, options: Value, input: Sender, output: Receiver) -> Arc<Self> {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let connection = Arc::new(Self {
            name: name.into(),
            outgoing,
            unanswered: Mutex::default(),
            last_id: AtomicU64::new(0),
            options,
            news: watch::Sender::default(),
        });
        tokio::spawn(write_all(queue, input));
        tokio::spawn(connection.clone().read_all(output));
        connection
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // If the server has ended, the next request says so.
        let _ = self.outgoing.send(message);
    }

    /// How long the oldest request has waited, even if its caller has given up.
    pub fn stalled_for(&self) -> Duration {
        lock(&self.unanswered).values().map(|request| request.since.elapsed()).max().unwrap_or_default()
    }

    pub fn ended(&self) -> Error {
        error!(Unavailable, "{} has ended", self.name).with_source(Ended)
    }

    /// It waits for as long as the server lives, so give it a timeout.
    pub async fn request<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        let name = &self.name;
        for attempt in 1..=ATTEMPTS {
            match self.request_once(method, &params).await? {
                Ok(result) => {
                    return from_value(result)
                        .map_err(|cause| error!(Failed, "{name}'s answer makes no sense: {cause}"));
                }
                Err(refusal) if ASK_AGAIN.contains(&refusal.code) => tokio::time::sleep(RETRY_PAUSE * attempt).await,
                Err(refusal) if refusal.code == METHOD_NOT_FOUND => bail!(Unsupported, "{name} cannot do this"),
                Err(refusal) => bail!(Failed, "{name} says: {}", clip(&on_one_line(&refusal.message), 300)),
            }
        }
        bail!(Failed, "{name} keeps starting over; call again")
    }

    async fn request_once(&self, method: &str, params: &Value) -> Result<Result<Value, Refusal>> {
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let (reply, replied) = oneshot::channel();
        lock(&self.unanswered).insert(id, Unanswered { since: Instant::now(), reply });
        if self.news.borrow().has_ended {
            return Err(self.ended());
        }
        self.send(json!({ "id": id, "method": method, "params": params }));
        replied.await.map_err(|_| self.ended())
    }

    /// Waits until the news satisfy `holds`.
    pub async fn until(&self, mut holds: impl FnMut(&News) -> bool) -> Result<()> {
        let mut news = self.news.subscribe();
        let has_ended = news.wait_for(|news| news.has_ended || holds(news)).await.map_or(true, |news| news.has_ended);
        if has_ended { Err(self.ended()) } else { Ok(()) }
    }

    async fn read_all(self: Arc<Self>, output: Receiver) {
        let mut reader = BufReader::new(output);
        while let Some(body) = read_message(&mut reader).await {
            if let Ok(message) = serde_json::from_slice(&body) {
                self.take(message);
            }
        }
        self.news.send_modify(|news| news.has_ended = true);
        lock(&self.unanswered).clear();
    }

    fn take(&self, message: Incoming) {
        match (message.id, message.method) {
            (Some(id), Some(method)) => self.send(json!({ "id": id, "result": self.answer(&method, message.params) })),
            (None, Some(method)) => self.news.send_modify(|news| {
                news.take(&method, message.params);
            }),
            (Some(id), None) => {
                if let Some(request) = id.as_u64().and_then(|id| lock(&self.unanswered).remove(&id)) {
                    let _ = request.reply.send(message.error.map_or(Ok(message.result), Err));
                }
            }
            (None, None) => {}
        }
    }

    /// The result for a request of the server's.
    fn answer(&self, method: &str, params: Value) -> Value {
        match method {
            "workspace/configuration" => {
                let items = from_value(params).map(|request: ConfigurationRequest| request.items).unwrap_or_default();
                items.iter().map(|item| self.configuration(item.section.as_deref().unwrap_or_default())).collect()
            }
            "client/registerCapability" => {
                let all = from_value(params).map(|sent: Registrations| sent.registrations).unwrap_or_default();
                if all.iter().any(|registration| registration.method == "textDocument/diagnostic") {
                    self.news.send_modify(|news| news.gives_diagnostics = true);
                }
                Value::Null
            }
            // Only a call that the gate has judged changes files.
            "workspace/applyEdit" => json!({ "applied": false }),
            _ => Value::Null,
        }
    }

    /// The part of the options at a dotted name. Under the server's own name, or none, it is all of them.
    fn configuration(&self, section: &str) -> Value {
        match self.options.pointer(&format!("/{}", section.replace('.', "/"))) {
            Some(part) => part.clone(),
            None if section.is_empty() || section == self.name => self.options.clone(),
            None => Value::Null,
        }
    }
}

impl News {
    /// `None` if the notification is malformed.
    fn take(&mut self, method: &str, params: Value) -> Option<()> {
        match method {
            "textDocument/publishDiagnostics" => {
                let PublishedDiagnostics { uri, version, diagnostics } = from_value(params).ok()?;
                self.serial += 1;
                self.has_versions |= version.is_some();
                self.published.insert(
                    path_of(&uri)?,
                    Published { version, serial: self.serial, time: Instant::now(), diagnostics },
                );
            }
            "experimental/serverStatus" => self.status = Some(from_value(params).ok()?),
            "$/progress" => {
                let Progress { token, value } = from_value(params).ok()?;
                match value.kind.as_str() {
                    "begin" => self.tasks.insert(token.to_string(), Instant::now()),
                    "end" => self.tasks.remove(&token.to_string()),
                    _ => None,
                };
            }
            _ => {}
        }
        Some(())
    }
}

async fn write_all(mut queue: mpsc::UnboundedReceiver<Value>, mut input: Sender) {
    while let Some(message) = queue.recv().await {
        let body = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        if input.write_all(framed.as_bytes()).await.is_err() || input.flush().await.is_err() {
            return;
        }
    }
}

/// `None` at the end of the output, or if it is not the protocol.
async fn read_message(reader: &mut BufReader<Receiver>) -> Option<Vec<u8>> {
    let mut length = None;
    let mut headers = (&mut *reader).take(MAX_HEADER_BYTES);
    loop {
        let mut line = String::new();
        headers.read_line(&mut line).await.ok().filter(|&count| count > 0)?;
        if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case("content-length")
        {
            length = value.trim().parse().ok();
        } else if line.trim().is_empty() && length.is_some() {
            break;
        }
    }
    let mut body = vec![0; length.filter(|&length| length <= MAX_MESSAGE_BYTES)?];
    reader.read_exact(&mut body).await.ok()?;
    Some(body)
}
