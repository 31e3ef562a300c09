//! Running the groups' middleware around a call.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolrack_api::backend::{call_info, context_of, context_parts};
use toolrack_api::{CallInfo, Context, Reply};
use toolrack_fs::{Files, Kind};
use toolrack_types::{Cancel, Result};

use super::judging::Judged;
use super::limits::guarded;
use super::{GateCall, add_note, change_id};

const TIMEOUT: Duration = Duration::from_secs(30);

fn describe(judged: &Judged, arguments: Value) -> CallInfo {
    let Judged { intent, access, .. } = judged;
    call_info(&intent.tool, arguments, intent.effects.clone(), intent.tier, &access.paths)
}

impl GateCall {
    pub(super) async fn before_middleware(&self, judged: &Judged) -> Result<()> {
        let all = &self.session.engine.registry.middleware;
        let interested: Vec<_> = all.iter().filter(|middleware| middleware.wants_before()).collect();
        if interested.is_empty() {
            return Ok(());
        }
        let call = Arc::new(describe(judged, judged.arguments.clone()));
        let cx = &judged.planning_context;
        for middleware in interested {
            guarded(cx, Some(TIMEOUT), middleware.clone().before(call.clone(), cx.clone())).await?;
        }
        Ok(())
    }

    /// The call has happened, so middleware that fails is only reported.
    pub(super) async fn after_middleware(&self, judged: &mut Judged, result: &mut Result<Reply>) {
        let all = &self.session.engine.registry.middleware;
        if all.is_empty() {
            return;
        }
        // The arguments can be large, and only hooks come later.
        let has_hooks = !self.settings.after_hooks.is_empty();
        let arguments = if has_hooks { judged.arguments.clone() } else { judged.arguments.take() };
        let mut call = describe(judged, arguments);
        call.change_id = change_id(result).or(self.record.change_id.as_deref()).map(str::to_owned);
        let interested: Vec<_> =
            all.iter().filter(|middleware| middleware.wants_after(&call, &judged.planning_context)).collect();
        if interested.is_empty() {
            return;
        }

        if let Some(id) = call.change_id.clone() {
            let cx = self.context_after(judged);
            let find = move |files: &Files| Ok(files.past_change(&id)?.places(files));
            // The record of one file's change takes less time to read than to hand to another thread.
            let is_one_file = matches!(&call.planned_changes[..], [place] if place.kind() == Some(Kind::File));
            let changed = if is_one_file { find(cx.files()) } else { cx.with_files(find).await };
            call.changed_paths = changed.unwrap_or_default();
        }
        let call = Arc::new(call);
        let outcome = Arc::new(result.clone());
        for middleware in interested {
            let cx = self.context_after(judged);
            match guarded(&cx, Some(TIMEOUT), middleware.clone().after(call.clone(), outcome.clone(), cx.clone())).await
            {
                Ok(notes) => notes.iter().for_each(|note| add_note(result, &note.text)),
                // The session has ended, which the result says.
                Err(error) if error.code == toolrack_api::ErrorCode::Cancelled && result.is_err() => {}
                Err(error) => add_note(result, &format!("middleware failed: {}", error.message)),
            }
        }
    }

    /// The planning context with a stop signal of its own, since the call's has fired if it ran out of time.
    fn context_after(&self, judged: &Judged) -> Context {
        let mut parts = context_parts(&judged.planning_context).clone();
        let grant = super::grants::reading_grant(&self.settings, &judged.intent);
        parts.files = grant.into_files(self.settings.snapshot.scope.clone(), Cancel::under(&self.session.ended));
        context_of(parts)
    }
}
