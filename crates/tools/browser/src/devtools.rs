//! The DevTools protocol: commands with their answers, and events, over a pipe or a WebSocket.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use toolrack_api::util::lock;
use toolrack_api::{Result, error};

use crate::state::State;

type Waiting = HashMap<u64, oneshot::Sender<Result<Box<RawValue>>>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<Value>,
    method: Option<String>,
    params: Option<Value>,
    session_id: Option<String>,
}

/// One connection, and what its events have said.
pub(crate) struct DevTools {
    outgoing: mpsc::UnboundedSender<String>,
    waiting: Mutex<Waiting>,
    count: AtomicU64,
    pub state: watch::Sender<State>,
}

fn gone() -> toolrack_api::Error {
    error!(Unavailable, "the browser has ended; open_tab starts a new one")
}

/// A page's text may hold half a surrogate pair, which JSON parsers refuse. Chromium escapes all that is not ASCII.
fn mend_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        u16::from_str_radix(str::from_utf8(json.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = json.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += found;
        match (unit(json, at), unit(json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 6,
            (Some(0xd800..=0xdfff), _) => json[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
}

impl DevTools {
    fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        (
            Arc::new(Self { outgoing, waiting: Mutex::default(), count: 1.into(), state: watch::Sender::default() }),
            to_send,
        )
    }

    /// Messages end in a NUL. Dropping the last handle closes the pipe.
    pub fn over_pipes(
        mut input: impl AsyncWrite + Unpin + Send + 'static,
        output: impl AsyncRead + Unpin + Send + 'static,
    ) -> Arc<Self> {
        let (devtools, mut to_send) = Self::new();
        tokio::spawn(async move {
            while let Some(message) = to_send.recv().await
                && input.write_all((message + "\0").as_bytes()).await.is_ok()
            {}
        });
        let (reader, mut messages) = (Arc::downgrade(&devtools), BufReader::with_capacity(256 << 10, output).split(0));
        tokio::spawn(async move {
            while let Ok(Some(message)) = messages.next_segment().await
                && let Some(devtools) = reader.upgrade()
            {
                devtools.receive(message);
            }
            reader.upgrade().iter().for_each(|devtools| devtools.close());
        });
        devtools
    }

    pub async fn over_socket(url: &url::Url) -> Result<Arc<Self>> {
        let unreachable = |cause: &dyn std::fmt::Display| {
            error!(Unavailable, "cannot attach to the browser in browser.connect: {cause}")
        };
        let address = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80));
        let stream = tokio::net::TcpStream::connect(address).await.map_err(|cause| unreachable(&cause))?;
        let (_, limits) =
            (stream.set_nodelay(true), WebSocketConfig::default().max_message_size(None).max_frame_size(None));
        let handshake = tokio_tungstenite::client_async_with_config(url.as_str(), stream, Some(limits));
        let (mut sink, mut messages) = handshake.await.map_err(|cause| unreachable(&cause))?.0.split();
        let (devtools, mut to_send) = Self::new();
        tokio::spawn(async move {
            while let Some(message) = to_send.recv().await
                && sink.send(message.into()).await.is_ok()
            {}
            let _ = sink.close().await;
        });
        let reader = Arc::downgrade(&devtools);
        tokio::spawn(async move {
            while let Some(Ok(message)) = messages.next().await
                && let Some(devtools) = reader.upgrade()
            {
                devtools.receive(message.into_data().into());
            }
            reader.upgrade().iter().for_each(|devtools| devtools.close());
        });
        Ok(devtools)
    }

    fn close(&self) {
        self.state.send_modify(|state| state.has_ended = true);
        lock(&self.waiting).clear();
    }

    fn receive(&self, mut json: Vec<u8>) {
        mend_surrogates(&mut json);
        let Ok(Message { id, result, error, method, params, session_id }) = serde_json::from_slice(&json) else {
            return;
        };
        if let Some(caller) = id.and_then(|id| lock(&self.waiting).remove(&id)) {
            let _ = caller.send(result.ok_or_else(|| {
                error!(Failed, "{}", error.unwrap_or_default()["message"].as_str().unwrap_or_default())
            }));
        }
        if let Some((method, params)) = method.zip(params) {
            self.state.send_if_modified(|state| {
                state.note(self, session_id.as_deref().unwrap_or_default(), &method, &params)
            });
        }
    }

    fn transmit(&self, id: u64, session: &str, method: &str, params: Value) {
        let mut message = json!({ "id": id, "method": method, "params": params });
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        let _ = self.outgoing.send(message.to_string());
    }

    /// A command whose answer does not matter. An empty `session` is the browser itself.
    pub fn tell(&self, session: &str, method: &str, params: Value) {
        self.transmit(self.count.fetch_add(1, Relaxed), session, method, params);
    }

    pub async fn ask<T: DeserializeOwned>(&self, session: &str, method: &str, params: Value) -> Result<T> {
        let (id, (caller, answer)) = (self.count.fetch_add(1, Relaxed), oneshot::channel());
        lock(&self.waiting).insert(id, caller);
        if self.state.borrow().has_ended {
            return Err(gone());
        }
        self.transmit(id, session, method, params);
        serde_json::from_str(answer.await.map_err(|_| gone())??.get())
            .map_err(|cause| error!(Failed, "the answer to {method}: {cause}"))
    }

    /// Completes with what `find` gives, once it gives something.
    pub async fn until<T>(&self, mut find: impl FnMut(&State) -> Option<T>) -> Result<T> {
        let mut found = None;
        let _ = self.state.subscribe().wait_for(|state| found.insert(find(state)).is_some() || state.has_ended).await;
        found.flatten().ok_or_else(gone)
    }
}
