//! Telling whoever watches the rack, such as the console, about each call. With nobody watching it costs nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::{Value, json};

use super::GateCall;
use crate::{Call, Reply, Result, clip};

const MAX_SHOWN_BYTES: usize = 4000;

/// The argument that says the most about a call, on one short line.
pub fn subject_of(arguments: &Value) -> String {
    const TELLING: [&str; 9] =
        ["command", "pattern", "query", "url", "path", "description", "name", "prompt", "question"];
    let telling = TELLING.iter().find_map(|key| arguments[*key].as_str());
    let text = telling.or_else(|| arguments.as_object()?.values().find_map(Value::as_str)).unwrap_or_default();
    clip(text.trim(), 100).replace('\n', " ")
}

impl GateCall {
    /// Gives the id under which the call's events go out.
    pub(super) fn announce_start(&self, call: &mut Call) -> u64 {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (id, rack) = (COUNT.fetch_add(1, Relaxed), &self.session.rack);
        let is_watched = rack.announce(|| {
            let mut brief = subject_of(&call.args);
            self.settings.secrets.text(&mut brief);
            json!({ "event": "started", "id": id, "tool": self.record.tool, "brief": brief, "channel": self.session.channel, "time": self.record.time })
        });
        if is_watched {
            let (rack, listener) = (rack.clone(), call.progress.take());
            call.progress = Some(Arc::new(move |message| {
                rack.announce(|| json!({ "event": "progress", "id": id, "message": clip(message, MAX_SHOWN_BYTES) }));
                listener.iter().for_each(|listener| listener(message));
            }));
        }
        id
    }

    /// The audit line, with the start of the result's text.
    pub(super) fn announce_end(&self, id: u64, result: &Result<Reply>) {
        self.session.rack.announce(|| {
            let mut event = json!(self.record);
            self.settings.secrets.json(&mut event);
            let text = result.as_ref().map_or_else(|error| &error.message, |reply| &reply.text);
            (event["event"], event["id"], event["text"]) =
                ("finished".into(), id.into(), clip(text, MAX_SHOWN_BYTES).into());
            event
        });
    }
}
