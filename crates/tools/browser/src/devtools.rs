//! A DevTools connection: it sends commands, matches their answers, and applies events to the browser's `State`.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot, watch};
use toolrack_api::util::lock;
use toolrack_api::{Error, Result, error};

use crate::cdp::{Command, Event};
use crate::state::State;

/// In place of a session: the command is for the browser itself.
pub(crate) const BROWSER_SESSION: &str = "";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OutgoingMessage<'a, C> {
    id: u64,
    method: &'a str,
    params: C,
    #[serde(skip_serializing_if = "str::is_empty")]
    session_id: &'a str,
}

/// An answer, which has an `id`, or an event, which has a `method`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IncomingMessage {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<ProtocolError>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    session_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProtocolError {
    message: String,
}

type AnswerSender = oneshot::Sender<Result<Box<RawValue>>>;

/// One connection, and what its events have reported. `transport` makes one.
pub(crate) struct DevTools {
    outgoing: mpsc::UnboundedSender<String>,
    /// The commands that await an answer, by id.
    pending: Mutex<HashMap<u64, AnswerSender>>,
    next_id: AtomicU64,
    state: watch::Sender<State>,
}

impl DevTools {
    /// The transport sends what arrives on `outgoing`, and calls `receive` and `close`.
    pub fn new(outgoing: mpsc::UnboundedSender<String>) -> Arc<Self> {
        Arc::new(Self {
            outgoing,
            pending: Mutex::default(),
            next_id: AtomicU64::new(1),
            state: watch::Sender::default(),
        })
    }

    /// Sends a command, and waits for its answer.
    pub async fn call<C: Command>(&self, session: &str, command: C) -> Result<C::Response> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = oneshot::channel();
        lock(&self.pending).insert(id, sender);
        if self.state().has_ended {
            return Err(browser_ended());
        }
        self.send(id, session, command);

        let Ok(answer) = receiver.await else { return Err(browser_ended()) };
        serde_json::from_str(answer?.get())
            .map_err(|cause| error!(Failed, "the answer to {}: {cause}", C::METHOD).with_source(cause))
    }

    /// Sends a command whose answer does not matter.
    pub fn notify(&self, session: &str, command: impl Command) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send(id, session, command);
    }

    fn send<C: Command>(&self, id: u64, session: &str, command: C) {
        let message = OutgoingMessage { id, method: C::METHOD, params: command, session_id: session };
        // Commands are plain structs, which always serialise.
        if let Ok(json) = serde_json::to_string(&message) {
            let _ = self.outgoing.send(json);
        }
    }

    /// No event is applied while this is held, so drop it soon.
    pub fn state(&self) -> watch::Ref<'_, State> {
        self.state.borrow()
    }

    pub fn update_state(&self, update: impl FnOnce(&mut State)) {
        self.state.send_modify(update);
    }

    /// Waits until `find` finds something in the state. It fails if the browser ends first.
    pub async fn wait_for<T>(&self, find: impl Fn(&State) -> Option<T>) -> Result<T> {
        let mut changes = self.state.subscribe();
        loop {
            {
                let state = changes.borrow_and_update();
                if let Some(found) = find(&state) {
                    return Ok(found);
                }
                if state.has_ended {
                    return Err(browser_ended());
                }
            }
            if changes.changed().await.is_err() {
                return Err(browser_ended());
            }
        }
    }

    /// Waits until `condition` is true. It fails if the browser ends first.
    pub async fn wait_until(&self, condition: impl Fn(&State) -> bool) -> Result<()> {
        self.wait_for(|state| condition(state).then_some(())).await
    }

    /// Handles one message from the browser.
    pub fn receive(&self, mut json: Vec<u8>) {
        replace_lone_surrogates(&mut json);
        let Ok(message) = serde_json::from_slice::<IncomingMessage>(&json) else { return };

        if let Some(id) = message.id {
            let answer = match message.result {
                Some(result) => Ok(result),
                None => Err(error!(Failed, "{}", message.error.unwrap_or_default().message)),
            };
            self.deliver_answer(id, answer);
        }

        if let (Some(method), Some(params)) = (message.method, message.params)
            && let Some(event) = Event::parse(&method, &params)
        {
            let session = message.session_id.as_deref().unwrap_or(BROWSER_SESSION);
            self.state.send_if_modified(|state| state.apply(self, session, event));
        }
    }

    fn deliver_answer(&self, id: u64, answer: Result<Box<RawValue>>) {
        let sender = lock(&self.pending).remove(&id);
        if let Some(sender) = sender {
            let _ = sender.send(answer);
        }
    }

    /// Fails every command that is waiting, and all later ones.
    pub fn close(&self) {
        self.update_state(|state| state.has_ended = true);
        lock(&self.pending).clear();
    }
}

fn browser_ended() -> Error {
    error!(Unavailable, "the browser has ended; open_tab starts a new one")
}

/// The length of `\uXXXX`.
const ESCAPE_LEN: usize = 6;

/// A page's text may hold half a surrogate pair, which JSON parsers refuse. This puts U+FFFD in its place.
///
/// Chromium escapes all that is not ASCII, so only escapes need to be looked at.
fn replace_lone_surrogates(json: &mut [u8]) {
    let mut position = 0;
    while let Some(start) = next_backslash(json, position) {
        let next = start + ESCAPE_LEN;
        position = match (escaped_code_unit(json, start), escaped_code_unit(json, next)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next + ESCAPE_LEN,
            (Some(0xd800..=0xdfff), _) => {
                json[start..next].copy_from_slice(b"\\ufffd");
                next
            }
            // Skips the escaped character too, since that may be another backslash.
            _ => start + 2,
        };
    }
}

fn next_backslash(json: &[u8], from: usize) -> Option<usize> {
    let distance = json.get(from..)?.iter().position(|&byte| byte == b'\\')?;
    Some(from + distance)
}

/// The number in the `\uXXXX` at `start`, if there is one.
fn escaped_code_unit(json: &[u8], start: usize) -> Option<u16> {
    let digits = json.get(start..start + ESCAPE_LEN)?.strip_prefix(b"\\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
