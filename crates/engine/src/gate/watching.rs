//! Telling whoever watches the engine, such as the console, about each call.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use toolrack_api::backend::{CallParts, visible};
use toolrack_api::{Context, Reply, clip, subject_of};
use toolrack_exec::latest_job;
use toolrack_types::Result;

use super::GateCall;
use crate::activity::both_ends;
use crate::{EndedCall, Observation};

const MAX_REPORT_BYTES: usize = 4000;

impl GateCall {
    pub(super) fn announce_start(&mut self, call: &mut CallParts) {
        // Otherwise looking at the console would be something to show there.
        if self.record.by_person {
            return;
        }
        let engine = self.session.engine.clone();
        let secrets = self.settings.snapshot.secrets.clone();
        let mut brief = visible(&subject_of(&call.args));
        secrets.text(&mut brief);
        let id = engine.activity().start(&self.record, brief.clone());
        self.watched_as = Some(id);

        let is_watched = engine.announce(|| {
            json!({
                "event": "started",
                "id": id,
                "tool": self.record.tool,
                "brief": brief,
                "caller": self.record.caller,
                "channel": self.record.channel,
                "time": self.record.time,
            })
        });
        if !is_watched && !engine.activity().is_kept() {
            return;
        }
        let own_listener = call.progress.take();
        let caller = self.record.caller.clone();
        call.progress = Some(Arc::new(move |message| {
            let shown = clip(message, MAX_REPORT_BYTES);
            engine.activity().add_report(id, &shown);
            engine.announce(|| json!({ "event": "progress", "id": id, "caller": caller, "message": shown }));
            if let Some(listener) = &own_listener {
                listener(message);
            }
        }));
    }

    pub(super) fn announce_waiting(&self) {
        if let Some(id) = self.watched_as {
            self.session.engine.activity().set_waiting(id);
        }
    }

    pub(super) fn announce_running(&self, cx: &Context) {
        if let Some(id) = self.watched_as {
            let mut commands = self.record.commands.clone();
            for command in &mut commands {
                self.settings.snapshot.secrets.text(command);
            }
            self.session.engine.activity().set_running(id, commands, latest_job(cx.commands()));
        }
    }

    pub(super) fn end_observations(&self, observations: Vec<Box<dyn Observation>>, started: Instant) {
        for observation in observations {
            let is_known =
                self.record.verdict.is_some() || self.session.view(&self.settings).tool(&self.record.tool).is_ok();
            observation.end(&EndedCall {
                tool: if is_known { &self.record.tool } else { "unknown" },
                caller: &self.session.caller,
                error: self.record.error,
                duration: started.elapsed(),
            });
        }
    }

    /// The audit line, with both ends of the result's text.
    pub(super) fn announce_end(&self, result: &Result<Reply>) {
        let Some(id) = self.watched_as else { return };
        let (text, job_id) = match result {
            Ok(reply) => (&reply.text, reply.data["job_id"].as_str()),
            Err(error) => (&error.message, None),
        };
        let secrets = &self.settings.snapshot.secrets;
        let engine = &self.session.engine;
        engine.activity().end(id, || self.record.redacted(secrets), text, job_id);
        engine.announce(|| {
            let mut event = json!(self.record);
            secrets.json(&mut event);
            event["event"] = "finished".into();
            event["id"] = id.into();
            event["text"] = both_ends(text).into();
            event
        });
    }
}
