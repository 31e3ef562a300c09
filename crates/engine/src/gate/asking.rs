//! The approval of one call. It is given to the plan that is waiting here, so it cannot serve any other.

use std::sync::Arc;
use std::time::Duration;

use toolrack_api::backend::{AnyApprover, Prepared, context_parts, visible};
use toolrack_api::{Answer, Approval, Context, NoAnswer};
use toolrack_policy::{Decision, DecisionBasis, Intent, Verdict};
use toolrack_types::{Effect, Error, Result, bail};

use super::judging::{Judged, PlannedCall};
use super::refusal::Refusal;
use super::{GateCall, Remembered};
use crate::settings::Settings;

const MAX_DETAIL_BYTES: usize = 60_000;
/// How many paths are named below details that had to be cut.
const MAX_NAMED_PATHS: usize = 200;

const REJUDGING_INTERVAL: Duration = Duration::from_millis(250);

/// The verdict by which a waiting call may run after all.
struct Covered {
    settings: Arc<Settings>,
    intent: Intent,
    decision: Decision,
}

/// What a tool shows of a call, if anything.
type Preview = Result<Option<String>>;

/// `prepared` goes to a thread where the tool may block, and so is handed back.
async fn preview(judged: &Judged, prepared: Prepared, cx: &Context) -> Result<(Prepared, Preview)> {
    if let Some(details) = &judged.only_judged {
        return Ok((prepared, Ok(Some(details.clone()))));
    }
    let inner = cx.clone();
    cx.with_files(move |_| {
        let shown = context_parts(&inner).entry.tool.preview(&prepared, &inner);
        Ok((prepared, shown))
    })
    .await
}

/// A diff that has only moved, because the file has changed elsewhere, is still the same diff.
fn is_same(before: Option<String>, after: Option<String>) -> bool {
    let is_content = |line: &&str| !line.starts_with("@@ ") && !line.starts_with(' ');
    let before = before.unwrap_or_default();
    let after = after.unwrap_or_default();
    before.lines().filter(is_content).eq(after.lines().filter(is_content))
}

impl GateCall {
    /// Returns the call if a person allows it, and it would still do what they saw.
    pub(super) async fn ask(&mut self, planned: PlannedCall, approver: Arc<dyn AnyApprover>) -> Result<PlannedCall> {
        let PlannedCall { mut judged, prepared } = planned;
        let cx = self.preview_context(&judged);
        let (prepared, shown) = preview(&judged, prepared, &cx).await?;
        let details = match &shown {
            Ok(Some(details)) => details.clone(),
            Ok(None) => format!("{:#}", judged.arguments),
            // A call that would fail needs no answer; but its error may quote a file that only a person can open to it.
            Err(error) if judged.decision.basis == DecisionBasis::Closed => return Err(error.clone()),
            Err(error) => format!("{:#}\nIt will probably fail: {error}", judged.arguments),
        };
        let to_remember = self.to_remember(&judged);
        let approval = self.approval(&judged, details, to_remember.as_ref())?;
        let offered = approval.answers();

        self.announce_waiting();
        let answer = tokio::select! {
            biased;
            answer = self.wait_for_yes(&*approver, approval) => answer,
            covered = self.wait_until_covered(&judged) => {
                self.settings = covered.settings;
                judged.intent = covered.intent;
                judged.decision = covered.decision;
                // An approval that is saved for a tool of another server holds only for the definition that it had.
                self.end_outdated_approval(&mut judged).await?;
                if judged.decision.verdict != Verdict::Allow {
                    bail!(Conflict, "the tool has changed since it was approved; make the call again");
                }
                self.record.decided(&judged.decision);
                return Ok(PlannedCall { judged, prepared });
            }
        };
        let answer = match answer {
            Ok(answer) if offered.contains(&answer) => answer,
            Ok(_) => Answer::Once,
            Err(refusal) => return Err(self.refuse(refusal, &judged.decision.reason)),
        };
        self.record.approval = Some(answer.name().into());
        judged.is_approved = true;

        self.require_still_allowed(&judged).await?;
        match (answer, to_remember) {
            (Answer::Workspace, _) => {
                let remembered = Remembered { covers_workspace: true, ..Remembered::default() };
                self.session.remember(Answer::Session, remembered).await;
            }
            (Answer::Session | Answer::Always, Some(mut remembered)) => {
                remembered.definition = self.current_definition(&judged).await?;
                self.session.remember(answer, remembered).await;
            }
            _ => {}
        }

        let (prepared, shown_now) = preview(&judged, prepared, &cx).await?;
        let shown_now = shown_now?;
        if !shown.is_ok_and(|shown| is_same(shown, shown_now)) {
            bail!(Conflict, "the files changed while the approval waited, so it no longer fits; make the call again");
        }
        Ok(PlannedCall { judged, prepared })
    }

    /// Completes once the call needs no approval any more, as when a person has said "always" to one like it. That
    /// may have been in another process.
    async fn wait_until_covered(&self, judged: &Judged) -> Covered {
        loop {
            tokio::time::sleep(REJUDGING_INTERVAL).await;
            let (settings, _) = self.session.engine.settings_for_call().await;
            if self.session.switched_off(&settings, &judged.entry, !judged.intent.via.is_empty()).is_some() {
                continue;
            }
            let afresh =
                Self::new(self.session.clone(), settings.clone(), self.cancel.clone(), self.depth, Default::default());
            let mut intent =
                afresh.intent(&judged.entry, &judged.intent.via, &judged.access, judged.commands.script.clone());
            afresh.put_needs_to_a_person(&mut intent, &judged.access);
            let decision = afresh.decide(&intent, &judged.access, &judged.commands);
            if decision.verdict == Verdict::Allow {
                return Covered { settings, intent, decision };
            }
        }
    }

    async fn wait_for_yes(&self, approver: &dyn AnyApprover, approval: Approval) -> Result<Answer, Refusal> {
        tracing::debug!("waiting for an approval");
        let limit = self.settings.approval_timeout;
        let waiting = tokio::time::timeout(limit, approver.ask(approval));
        match self.cancel.token().run_until_cancelled(waiting).await {
            Some(Ok(answer)) if answer.is_yes() => Ok(answer),
            Some(Ok(Answer::Unanswered(cause))) => Err(Refusal::Unanswered(cause)),
            Some(Ok(_)) => Err(Refusal::ByPerson),
            Some(Err(_)) => Err(Refusal::TimedOut(limit)),
            None if self.session.has_top_session_ended() => Err(Refusal::Unanswered(NoAnswer::ServerStopped)),
            None => Err(Refusal::Cancelled),
        }
    }

    /// Records why there was no approval, and gives the call's error.
    pub(super) fn refuse(&mut self, refusal: Refusal, reason: &str) -> Error {
        self.record.approval = Some(refusal.name().into());
        refusal.error(reason)
    }

    /// The settings may have changed while the question waited.
    async fn require_still_allowed(&self, judged: &Judged) -> Result<()> {
        let (settings, _) = self.session.engine.settings_for_call().await;
        if let Some(reason) = self.session.switched_off(&settings, &judged.entry, !judged.intent.via.is_empty()) {
            bail!(Denied, "{reason}");
        }
        let decision = self.session.policy(&settings).judge(&judged.intent);
        if decision.verdict == Verdict::Deny {
            bail!(Denied, "{}", decision.reason);
        }
        Ok(())
    }

    fn approval(&self, judged: &Judged, mut details: String, to_remember: Option<&Remembered>) -> Result<Approval> {
        let Judged { intent, decision, .. } = judged;
        self.settings.snapshot.secrets.text(&mut details);
        let bytes = details.len();
        if bytes > MAX_DETAIL_BYTES {
            // The unseen end of a command could do anything.
            if intent.script.is_some() {
                bail!(
                    TooLarge,
                    "a command of {bytes} bytes is too long for a person to approve; put it in a file, and run that"
                );
            }
            let paths: Vec<&str> = intent.paths.iter().take(MAX_NAMED_PATHS).map(|path| path.shown.as_str()).collect();
            details.truncate(details.floor_char_boundary(MAX_DETAIL_BYTES));
            details +=
                &format!("\n[{} more bytes are not shown. The paths: {}]", bytes - MAX_DETAIL_BYTES, paths.join(", "));
        }

        let mut approval = Approval::new(&intent.tool, intent.tier, intent.effects.clone(), &decision.reason, &details);
        approval.arguments = judged.arguments.clone();
        self.settings.snapshot.secrets.json(&mut approval.arguments);
        approval.offers_workspace = decision.basis == DecisionBasis::Closed
            && self.stays_in_workspace(intent, &judged.access, &judged.commands);
        if let Some(remembered) = to_remember {
            let workspace = self.session.engine.roots.base().display();
            let mut covered = format!("{}, in the workspace {workspace} only", remembered.describe());
            let has_network =
                intent.effects.contains(&Effect::External) || self.settings.policy.is_open(Effect::External);
            if intent.script.is_some() && !has_network && !remembered.rules.is_empty() {
                covered.push_str("; if saved, also when such a command asks for the network");
            }
            approval.lasting = Some(visible(&covered));
        }
        Ok(approval)
    }
}
