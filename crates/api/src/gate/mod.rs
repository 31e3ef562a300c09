//! The one path that every call takes, from whichever entrance.

mod asking;
mod hooks;
mod judging;
mod limits;
mod network;
mod refusal;
mod watching;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use serde::Serialize;
use tokio_util::sync::CancellationToken;
use toolrack_exec::Trust;
use toolrack_types::{Cancel, lock};

use crate::session::SessionState;
use crate::settings::Settings;
use crate::tool::Pending;
use crate::{Call, Effect, NoAnswer, Reply, Result, Tier, Verdict, audit, bail, bounds, error};
pub(crate) use asking::Allowed;
pub(crate) use hooks::Hook;
use judging::Judged;
pub(crate) use network::guard;
use refusal::Refusal;
pub use watching::subject_of;

/// The gate's answer to a call that was not run.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// `Deny` also for a call that is refused for its name or its arguments.
    pub verdict: Verdict,
    /// The call's tier, if the tool is known.
    pub tier: Option<Tier>,
    /// The call's effects.
    pub effects: Vec<Effect>,
    /// Why.
    pub reason: String,
}

/// One call on its way through the gate.
struct GateCall {
    session: Arc<SessionState>,
    settings: Arc<Settings>,
    cancel: Cancel,
    depth: usize,
    record: audit::Entry,
}

/// The call runs as a task of its own, so that it is ended and audited properly even if its caller goes away.
pub(crate) fn call(session: Arc<SessionState>, call: Call, parent: &CancellationToken, depth: usize) -> Pending<Reply> {
    let cancel = Cancel::under(parent);
    Box::pin(async move {
        if tokio::runtime::Handle::try_current().is_err() {
            bail!(Unavailable, "toolrack's calls must be made inside a Tokio runtime");
        }
        let _on_drop = cancel.token().clone().drop_guard();
        let running_calls = session.running_calls.clone();
        let task = running_calls.spawn(pass(session, call, cancel, depth));
        task.await.map_err(|failure| error!(Failed, "the call did not finish: {failure}"))?
    })
}

pub(crate) async fn explain(session: Arc<SessionState>, call: Call) -> Explanation {
    let (settings, cancel) = (session.rack.settings().0, Cancel::under(&session.ended));
    let declared = session.rack.view(&settings).find(&call.tool).ok().map(|entry| entry.declaration.clone());
    let mut gate_call = GateCall { session, settings, cancel, depth: 0, record: audit::Entry::default() };
    let mut explanation = match gate_call.judge(call).await {
        Ok(Judged { intent, decision, .. }) => Explanation {
            verdict: decision.verdict,
            tier: Some(intent.tier),
            effects: intent.effects,
            reason: decision.reason,
        },
        Err(error) => Explanation {
            verdict: Verdict::Deny,
            tier: declared.as_ref().map(|declared| declared.tier),
            effects: declared.map(|declared| declared.effects).unwrap_or_default(),
            reason: gate_call.record.reason.take().unwrap_or_else(|| error.to_string()),
        },
    };
    gate_call.settings.secrets.text(&mut explanation.reason);
    explanation
}

async fn pass(session: Arc<SessionState>, mut call: Call, cancel: Cancel, depth: usize) -> Result<Reply> {
    let started = Instant::now();
    let (settings, fault) = session.rack.settings();
    let refusal = limits::check(&call.args, depth);
    let record = audit::Entry::new(&call.tool, if refusal.is_ok() { &call.args } else { &serde_json::Value::Null });
    let mut gate_call = GateCall { session, settings, cancel, depth, record };
    let id = gate_call.announce_start(&mut call);
    let mut result = match refusal {
        Ok(()) => gate_call.judge_and_run(call).await,
        Err(error) => Err(error),
    };
    let unlogged =
        gate_call.audit(&result, started).err().map(|error| format!("the audit log cannot be written: {error}"));
    gate_call.tell_once(fault.or(unlogged), &mut result);
    gate_call.make_safe(&mut result);
    gate_call.announce_end(id, &result);
    result
}

impl GateCall {
    async fn judge_and_run(&mut self, call: Call) -> Result<Reply> {
        let mut judged = self.judge(call).await?;
        self.record.judged(&judged.intent, &judged.decision);
        let approver = match (judged.decision.verdict, judged.approver()) {
            (Verdict::Allow, _) => None,
            (Verdict::Ask, Some(approver)) => Some(approver),
            (Verdict::Ask, None) => {
                let was_told_to_ask = self.session.can_ask.load(Relaxed) && self.session.descent.is_none();
                let refusal = if judged.cx.scripted {
                    Refusal::InScript
                } else if was_told_to_ask {
                    Refusal::Unanswered(NoAnswer::CannotAsk)
                } else {
                    Refusal::NobodyToAsk
                };
                return Err(self.refuse(refusal, &judged.decision.reason));
            }
            _ => bail!(Denied, "{}", judged.decision.reason),
        };
        // Before the person, who should not be asked about what a hook then refuses.
        if let Err(refusal) = self.before_hooks(&judged.cx, &judged.intent, &judged.arguments).await {
            // What the hook said may quote the arguments, which the log must not hold.
            (self.record.verdict, self.record.reason) = (Some(Verdict::Deny), Some("a hook did not pass it".into()));
            return Err(refusal);
        }
        if let Some(approver) = approver {
            judged = self.ask(judged, approver).await?;
        }
        if judged.only_judged.is_some() {
            return Reply::of(&serde_json::json!({}));
        }
        let (cx, notes) = (judged.granted(true), judged.notes());
        let (tool, trust) = (cx.entry.name(), Trust::Confined { write: false, network: false });
        if cx.entry.declaration.requires_sandbox && !cx.processes().confines(&cx.settings.sandbox, trust).0 {
            bail!(Unavailable, "{tool} requires the sandbox, which is off or missing on this system");
        }
        let timeout = (!judged.keeps_own_time).then(|| cx.timeout());
        let mut result = limits::guarded(&cx, timeout, cx.entry.tool.clone().run(judged.prepared, cx.clone())).await;
        if let Ok(reply) = &mut result {
            reply.text.extend(notes.iter().map(|note| format!("\n[{note}]")));
        }
        self.after_hooks(&cx, &judged.intent, &judged.arguments, &mut result).await;
        result
    }

    fn audit(&mut self, result: &Result<Reply>, started: Instant) -> std::io::Result<()> {
        let record = &mut self.record;
        record.workspace = self.session.rack.roots.base().display().to_string();
        record.channel = self.session.channel.clone();
        (record.ok, record.error) = (result.is_ok(), result.as_ref().err().map(|error| error.code));
        record.change_id = result.as_ref().ok().and_then(|reply| Some(reply.data["change_id"].as_str()?.into()));
        record.duration_ms = (started.elapsed().as_secs_f64() * 1e5).round() / 100.0;
        let mut line = serde_json::to_value(&self.record)?;
        self.settings.secrets.json(&mut line);
        audit::append(self.session.rack.folders(), &line)
    }

    /// Adds a fault of toolrack's own to the first result after it appears.
    fn tell_once(&self, fault: Option<String>, result: &mut Result<Reply>) {
        let mut reported = lock(&self.session.reported);
        if let Some(new) = fault.as_ref().filter(|&fault| reported.as_ref() != Some(fault)) {
            let text = result.as_mut().map_or_else(|error| &mut error.message, |reply| &mut reply.text);
            text.push_str(&format!("\n[toolrack: {new}]"));
        }
        *reported = fault;
    }

    /// Redacts first, so that no secret reaches an output file or is cut in two.
    fn make_safe(&self, result: &mut Result<Reply>) {
        let secrets = &self.settings.secrets;
        let roots = &self.session.rack.roots;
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
