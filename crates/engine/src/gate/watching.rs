//! Telling whoever watches the engine, such as the console, about each call. With nobody watching it costs nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::json;
use toolrack_api::backend::CallParts;
use toolrack_api::{Reply, clip, subject_of};
use toolrack_types::Result;

use super::GateCall;

const MAX_SHOWN_BYTES: usize = 4000;

impl GateCall {
    /// Gives the id under which the call's events go out.
    pub(super) fn announce_start(&self, call: &mut CallParts) -> u64 {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let is_watched = self.session.engine.announce(|| {
            let mut brief = subject_of(&call.args);
            self.settings.snapshot.secrets.text(&mut brief);
            json!({
                "event": "started",
                "id": id,
                "tool": self.record.tool,
                "brief": brief,
                "channel": self.session.caller.channel(),
                "time": self.record.time,
            })
        });
        if is_watched {
            let engine = self.session.engine.clone();
            let own_listener = call.progress.take();
            call.progress = Some(Arc::new(move |message| {
                engine.announce(|| json!({ "event": "progress", "id": id, "message": clip(message, MAX_SHOWN_BYTES) }));
                if let Some(listener) = &own_listener {
                    listener(message);
                }
            }));
        }
        id
    }

    /// The audit line, with the start of the result's text.
    pub(super) fn announce_end(&self, id: u64, result: &Result<Reply>) {
        self.session.engine.announce(|| {
            let text = match result {
                Ok(reply) => &reply.text,
                Err(error) => &error.message,
            };
            let mut event = json!(self.record);
            self.settings.snapshot.secrets.json(&mut event);
            event["event"] = "finished".into();
            event["id"] = id.into();
            event["text"] = clip(text, MAX_SHOWN_BYTES).into();
            event
        });
    }
}
