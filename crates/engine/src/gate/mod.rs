//! The one path that every call takes, from whichever front end. [`GateCall::judge_and_run`] has its steps in order.

mod asking;
mod changes;
mod command_hosts;
mod commands;
mod definitions;
mod gateway;
mod grants;
mod hooks;
mod intent;
mod judging;
mod limits;
mod middleware;
mod needs;
mod network;
mod refusal;
mod remembered;
mod watching;
mod workspace;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolrack_api::backend::{AnyApprover, CallParts, entry_of, explanation};
use toolrack_api::{Explanation, NoAnswer, Pending, Reply};
use toolrack_exec::Trust;
use toolrack_policy::Verdict;
use toolrack_types::{Cancel, Result, bail, error, lock};
use tracing::Instrument;

use crate::settings::Settings;
use crate::{SessionState, audit, bounds};
pub(crate) use definitions::PinnedDefinition;
use gateway::CallNetwork;
pub(crate) use grants::discovery_context;
pub(crate) use hooks::Hook;
use judging::{Judged, PlannedCall};
use refusal::Refusal;
pub(crate) use remembered::{AllowedHosts, Remembered};

/// How many notes about look-alike names a result gets.
const MAX_PATH_NOTES: usize = 10;

/// One call on its way through the gate.
struct GateCall {
    session: Arc<SessionState>,
    settings: Arc<Settings>,
    cancel: Cancel,
    /// How many calls this one is nested in.
    depth: usize,
    record: audit::Entry,
    /// Its id in the engine's activity, if it is shown there.
    watched_as: Option<u64>,
    /// What the calls inside it continue.
    trace_parent: Option<String>,
    /// What the proxies of its programs share, once it may start some.
    network: OnceLock<Arc<CallNetwork>>,
}

/// The call runs as a task of its own, so that it is ended and audited properly even if its caller goes away.
pub(crate) fn call(
    session: Arc<SessionState>,
    call: CallParts,
    parent: &CancellationToken,
    depth: usize,
) -> Pending<Reply> {
    let cancel = Cancel::under(parent);
    Box::pin(async move {
        if tokio::runtime::Handle::try_current().is_err() {
            bail!(Unavailable, "toolrack's calls must be made inside a Tokio runtime");
        }
        let _cancel_on_drop = cancel.token().clone().drop_guard();
        // The arguments may be file contents or secrets, so the span has none.
        let span =
            tracing::info_span!("call", tool = %toolrack_api::clip(&call.tool, 80), caller = session.caller.name());
        let running_calls = session.running_calls.clone();
        let task = running_calls.spawn(pass(session, call, cancel, depth).instrument(span));
        task.await.map_err(|failure| error!(Failed, "the call did not finish: {failure}"))?
    })
}

pub(crate) async fn explain(session: Arc<SessionState>, call: CallParts) -> Explanation {
    let (settings, _) = session.engine.settings_for_call().await;
    let tool = session.view(&settings).tool(&call.tool).ok();
    let cancel = Cancel::under(&session.ended);
    let mut gate_call = GateCall::new(session, settings, cancel, 0, audit::Entry::default());
    let mut answer = match gate_call.judge(call).await {
        Ok(PlannedCall { judged: Judged { intent, decision, .. }, .. }) => {
            explanation(decision.verdict, Some(intent.tier), intent.effects, decision.reason)
        }
        Err(error) => {
            let declared = tool.as_ref().map(|tool| &entry_of(tool).declared);
            let effects = declared.map(|declared| declared.effects.clone()).unwrap_or_default();
            let reason = gate_call.record.reason.take().unwrap_or_else(|| error.to_string());
            explanation(Verdict::Deny, declared.map(|declared| declared.tier), effects, reason)
        }
    };
    gate_call.settings.snapshot.secrets.text(&mut answer.reason);
    answer
}

async fn pass(session: Arc<SessionState>, mut call: CallParts, cancel: Cancel, depth: usize) -> Result<Reply> {
    let started = Instant::now();
    let observations = session.engine.observers.start(call.trace_parent.as_deref());
    let (settings, settings_fault) = session.engine.settings_for_call().await;
    let within_limits = limits::check(&call.args, depth);
    let record = audit::Entry::new(&call.tool, if within_limits.is_ok() { &call.args } else { &Value::Null });
    let mut gate_call = GateCall::new(session, settings, cancel, depth, record);
    gate_call.trace_parent = observations.iter().find_map(|observation| observation.trace_parent());

    gate_call.announce_start(&mut call);
    let mut result = match within_limits {
        Ok(()) => gate_call.judge_and_run(call).await,
        Err(error) => Err(error),
    };

    gate_call.complete_record(&result, started);
    let mut logged = gate_call.record.append(&gate_call.session.engine, &gate_call.settings);
    if let Ok(Some(delivery)) = &mut logged {
        delivery.await;
    }
    let log_fault = logged.err().map(|error| format!("the audit log cannot be written: {error}"));
    gate_call.report_once(settings_fault.or(log_fault), &mut result);
    gate_call.redact_and_bound(&mut result);
    gate_call.announce_end(&result);
    gate_call.end_observations(observations, started);
    result
}

/// Adds a line in brackets to what the model reads.
fn add_note(result: &mut Result<Reply>, note: &str) {
    let text = match result {
        Ok(reply) => &mut reply.text,
        Err(error) => &mut error.message,
    };
    text.push_str(&format!("\n[{note}]"));
}

impl GateCall {
    fn new(
        session: Arc<SessionState>,
        settings: Arc<Settings>,
        cancel: Cancel,
        depth: usize,
        mut record: audit::Entry,
    ) -> Self {
        record.caller = session.caller.name().into();
        record.channel = session.caller.channel().map(Into::into);
        record.by_person = session.is_persons.load(Relaxed);
        Self {
            session,
            settings,
            cancel,
            depth,
            record,
            watched_as: None,
            trace_parent: None,
            network: OnceLock::new(),
        }
    }

    async fn judge_and_run(&mut self, mut call: CallParts) -> Result<Reply> {
        let files_go_to = call.files_go_to.take();
        let mut planned = self.judge(call).await?;
        self.record.judged(&planned.judged.intent, &planned.judged.decision);
        self.end_outdated_approval(&mut planned.judged).await?;
        self.record.decided(&planned.judged.decision);
        let approver = self.whom_to_ask(&planned.judged)?;

        // These come before the person, who should not be asked about what is then refused.
        self.before_hooks(&planned.judged).await.inspect_err(|_| self.record.refused_by("a hook"))?;
        self.before_middleware(&planned.judged).await.inspect_err(|_| self.record.refused_by("middleware"))?;
        if let Some(approver) = approver {
            planned = self.ask(planned, approver).await?;
        }

        let PlannedCall { mut judged, prepared } = planned;
        if judged.only_judged.is_some() {
            if let Some(sender) = files_go_to {
                let _ = sender.send(self.preview_context(&judged).files().clone());
            }
            return Reply::of(&json!({}));
        }
        self.require_sandbox(&judged)?;
        self.redact_needed_secrets(&judged.access)?;
        let cx = self.running_context(&judged);
        self.announce_running(&cx);
        let timeout = if judged.access.keeps_own_time { None } else { Some(cx.timeout()) };
        let work = judged.entry.tool.clone().run(prepared, cx.clone());
        let mut result = limits::guarded(&cx, timeout, work).await;
        self.report_command_changes(&cx, &mut result).await;

        if result.is_ok() {
            for note in judged.access.paths.iter().filter_map(|(place, _)| place.note()).take(MAX_PATH_NOTES) {
                add_note(&mut result, note);
            }
        }
        self.after_middleware(&mut judged, &mut result).await;
        self.after_hooks(&judged, &mut result).await;
        result
    }

    /// `None` if the call needs no approval. Fails if it is denied, or needs one that nobody can give.
    fn whom_to_ask(&mut self, judged: &Judged) -> Result<Option<Arc<dyn AnyApprover>>> {
        match judged.decision.verdict {
            Verdict::Allow => return Ok(None),
            Verdict::Ask => {}
            _ => bail!(Denied, "{}", judged.decision.reason),
        }
        if let Some(approver) = &judged.origin.prompters.approver {
            return Ok(Some(approver.clone()));
        }
        let was_told_to_ask = self.session.can_ask.load(Relaxed) && self.session.parent.is_none();
        let refusal = if judged.origin.is_scripted {
            Refusal::InScript
        } else if was_told_to_ask {
            Refusal::Unanswered(NoAnswer::CannotAsk)
        } else {
            Refusal::NobodyToAsk
        };
        Err(self.refuse(refusal, &judged.decision.reason))
    }

    fn require_sandbox(&self, judged: &Judged) -> Result<()> {
        let trust = Trust::Confined { write: false, network: false };
        if judged.entry.declared.requires_sandbox && !self.session.processes.is_confined(&self.settings.sandbox, trust)
        {
            bail!(Unavailable, "{} requires the sandbox, which is off or missing on this system", judged.entry.name());
        }
        Ok(())
    }

    fn complete_record(&mut self, result: &Result<Reply>, started: Instant) {
        let record = &mut self.record;
        if let Some(network) = self.network.get() {
            network.end_call(record);
        }
        record.workspace = self.session.engine.roots.base().display().to_string();
        if let Ok(reply) = result {
            record.exit_code = reply.data["exit_code"].as_i64().and_then(|code| code.try_into().ok());
            record.timed_out = reply.data["timed_out"] == true;
        }
        record.ok = result.is_ok();
        record.error = result.as_ref().err().map(|error| error.code);
        if let Some(id) = change_id(result) {
            record.change_id = Some(id.into());
        }
        record.duration_ms = (started.elapsed().as_secs_f64() * 1e5).round() / 100.0;
        tracing::info!(
            verdict = record.verdict.map(tracing::field::debug),
            approval = record.approval,
            error = record.error.map(|code| code.as_str()),
            ms = record.duration_ms,
            "finished"
        );
    }

    /// Adds a fault of toolrack's own to the first result after it appears.
    fn report_once(&self, fault: Option<String>, result: &mut Result<Reply>) {
        let mut reported = lock(&self.session.reported_fault);
        if let Some(new) = &fault
            && *reported != fault
        {
            add_note(result, &format!("toolrack: {new}"));
        }
        *reported = fault;
    }

    /// Redacts first, so that no secret reaches an output file or is cut in two.
    fn redact_and_bound(&self, result: &mut Result<Reply>) {
        let secrets = &self.settings.snapshot.secrets;
        let roots = &self.session.engine.roots;
        match result {
            Ok(reply) => {
                secrets.text(&mut reply.text);
                secrets.json(&mut reply.data);
                bounds::bound_reply(reply, roots);
            }
            Err(error) => {
                secrets.text(&mut error.message);
                bounds::bound_error(error, roots);
            }
        }
    }
}

/// The id of the change in the journal that a result reports.
fn change_id(result: &Result<Reply>) -> Option<&str> {
    result.as_ref().ok()?.data["change_id"].as_str()
}
