//! From a name and JSON to a verdict on what the call would really touch.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolrack_api::backend::{
    Backend, CallParts, Entry, Next, Prepared, Progress, Prompters, RequestedAccess, coerce_arguments, entry_of,
    plan_parts, take_fallback,
};
use toolrack_api::{Context, Plan};
use toolrack_policy::{Decision, Intent, Verdict};
use toolrack_types::{Result, bail};

use super::GateCall;
use super::commands::AnalysedCommands;
use super::limits::{MAX_NESTING, guarded};

/// A short timeout is meant for the work, and must not fail its planning.
const MIN_PLAN_TIMEOUT: Duration = Duration::from_secs(5);

/// Where a call came from.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub progress: Option<Progress>,
    pub prompters: Prompters,
    pub is_scripted: bool,
}

/// A call with its verdict.
pub(super) struct Judged {
    pub entry: Arc<Entry>,
    pub origin: Origin,
    /// The context of the planning: it can read inside the roots, and no more.
    pub planning_context: Context,
    /// After coercion. Null unless a person, a hook or middleware may need them.
    pub arguments: Value,
    pub access: RequestedAccess,
    pub commands: AnalysedCommands,
    pub intent: Intent,
    pub decision: Decision,
    /// What a person is shown, if the call is not to run.
    pub only_judged: Option<String>,
    /// A person has said yes to this very call.
    pub is_approved: bool,
}

/// A judged call, with what its tool's `plan` handed on to `run`.
pub(super) struct PlannedCall {
    pub judged: Judged,
    pub prepared: Prepared,
}

/// One plan with its verdict.
struct JudgedPlan {
    next: Next<Prepared>,
    access: RequestedAccess,
    commands: AnalysedCommands,
    intent: Intent,
    decision: Decision,
}

impl GateCall {
    /// Some tools only pass a call on. This follows them to the tool that would run.
    pub(super) async fn judge(&mut self, call: CallParts) -> Result<PlannedCall> {
        let prompters =
            if call.is_scripted { Prompters::default() } else { call.prompters.or(&self.session.prompters()) };
        let origin = Origin { progress: call.progress, prompters, is_scripted: call.is_scripted };
        let mut name = call.tool.clone();
        let mut args = call.args;
        // The tools of which this call is an action.
        let mut via = Vec::new();
        let session = self.session.clone();
        let settings = self.settings.clone();
        let view = session.view(&settings);

        for _ in 0..MAX_NESTING {
            let entry = entry_of(&view.tool(&name)?).clone();
            self.record.tool = entry.name().into();
            self.record.called_as = (call.tool != entry.name()).then(|| call.tool.clone());
            let may_be_unselected = call.is_from_program || entry.declared.is_callable_unselected;
            let is_exempt = !via.is_empty() || (call.is_unselected && may_be_unselected);
            self.require_usable(&entry, is_exempt)?;

            let cx = self.planning_context(&entry, &via, &origin);
            let coerced = coerce_arguments(&entry, &name, args)?;
            let arguments = if self.needs_arguments(&origin) { coerced.clone() } else { Value::Null };
            let planning = entry.tool.clone().plan(coerced, cx.clone());
            let plan = guarded(&cx, Some(cx.timeout().max(MIN_PLAN_TIMEOUT)), planning).await?;
            let JudgedPlan { next, access, commands, intent, decision } =
                self.judge_with_fallback(plan, &entry, &via, &origin, &cx).await?;

            match next {
                Next::Run(prepared) => {
                    let judged = Judged {
                        entry,
                        origin,
                        planning_context: cx,
                        arguments,
                        access,
                        commands,
                        intent,
                        decision,
                        only_judged: call.only_judged,
                        is_approved: false,
                    };
                    return Ok(PlannedCall { judged, prepared });
                }
                Next::Forward { tool, args: inner_args, as_action } => {
                    if as_action {
                        // Choosing or allowing one tool must not open a tool of another group.
                        if view.tool(&tool)?.group() != entry.group {
                            bail!(Denied, "{tool} is in another group, so it cannot be an action of {}", entry.name());
                        }
                        via.push(intent.tool);
                    } else if decision.verdict == Verdict::Allow {
                        via.clear();
                    } else {
                        self.record.judged(&intent, &decision);
                        bail!(Denied, "{}", decision.reason);
                    }
                    name = tool;
                    args = inner_args;
                }
            }
        }
        bail!(TooLarge, "calls are nested more than {MAX_NESTING} deep")
    }

    async fn judge_with_fallback(
        &self,
        mut plan: Plan<Prepared>,
        entry: &Arc<Entry>,
        via: &[String],
        origin: &Origin,
        cx: &Context,
    ) -> Result<JudgedPlan> {
        loop {
            let fallback = take_fallback(&mut plan);
            let judged = self.judge_plan(plan, entry, via, cx).await?;
            let may_run = match judged.decision.verdict {
                Verdict::Allow => true,
                Verdict::Ask => origin.prompters.approver.is_some(),
                _ => false,
            };
            match fallback {
                Some(fallback) if !may_run => plan = fallback,
                _ => return Ok(judged),
            }
        }
    }

    async fn judge_plan(
        &self,
        plan: Plan<Prepared>,
        entry: &Arc<Entry>,
        via: &[String],
        cx: &Context,
    ) -> Result<JudgedPlan> {
        let (next, mut access) = plan_parts(plan);
        let commands = self.analyse_commands(&mut access, cx).await?;
        let mut intent = self.intent(entry, via, &access, commands.script.clone());
        self.put_needs_to_a_person(&mut intent, &access);
        if let Some(family) = &intent.family
            && cx.view().is_built_in(family)
        {
            bail!(Denied, "{family} is a tool, so it cannot be the family of {}", entry.name());
        }
        super::commands::check_helpers(&access, &intent.effects)?;
        let decision = self.decide(&intent, &access, &commands);
        Ok(JudgedPlan { next, access, commands, intent, decision })
    }

    fn require_usable(&mut self, entry: &Entry, is_exempt_from_selection: bool) -> Result<()> {
        if let Some(reason) = self.session.switched_off(&self.settings, entry, is_exempt_from_selection) {
            self.record.verdict = Some(Verdict::Deny);
            self.record.reason = Some(reason.clone());
            bail!(Denied, "{reason}");
        }
        if let Some(lack) = self.session.unavailable(&self.settings, entry) {
            bail!(Unavailable, "{lack}");
        }
        Ok(())
    }

    /// Arguments can be large, so they are copied only for someone who may look at them.
    fn needs_arguments(&self, origin: &Origin) -> bool {
        origin.prompters.approver.is_some()
            || !self.settings.before_hooks.is_empty()
            || !self.settings.after_hooks.is_empty()
            || !self.session.engine.registry.middleware.is_empty()
    }
}
