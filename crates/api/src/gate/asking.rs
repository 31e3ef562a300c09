//! The approval of one call. It is given to the plan that is waiting here, so it cannot serve any other.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_fs::{Access, Kind};
use toolrack_net::Destination;
use toolrack_policy::{DecisionBasis, Reach, Rule};
use toolrack_types::{lock, warn};

use super::GateCall;
use super::judging::Judged;
use super::refusal::Refusal;
use crate::approval::{AnyApprover, visible};
use crate::tool::Prepared;
use crate::{Answer, Approval, Context, Effect, Error, NoAnswer, Result, Subject, Verdict, bail};

const MAX_DETAIL_BYTES: usize = 60_000;

/// What a lasting answer allows.
#[derive(Debug, Default, Clone)]
pub(crate) struct Allowed {
    pub rules: Vec<Rule>,
    /// The effects that the person was shown. For the session, the rules cover no others.
    pub effects: Vec<Effect>,
    pub folders: Vec<(PathBuf, Access)>,
    pub private: Vec<Destination>,
}

impl Allowed {
    pub fn covers(&self, path: &Path, access: Access) -> bool {
        self.folders
            .iter()
            .any(|(folder, given)| path.starts_with(folder) && (*given == Access::Write || access == Access::Read))
    }

    fn describe(&self) -> String {
        let folder = |(folder, access): &(PathBuf, Access)| {
            format!("{} {}", if *access == Access::Write { "changing" } else { "reading" }, folder.display())
        };
        self.rules
            .iter()
            .map(ToString::to_string)
            .chain(self.folders.iter().map(folder))
            .chain(self.private.iter().map(|to| format!("reaching {to}")))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

async fn preview(
    prepared: Prepared,
    given: Option<&String>,
    cx: &Context,
) -> Result<(Prepared, Result<Option<String>>)> {
    if given.is_some() {
        return Ok((prepared, Ok(given.cloned())));
    }
    let inner = cx.clone();
    cx.with_files(move |_| {
        let shown = inner.entry.tool.preview(&prepared, &inner);
        Ok((prepared, shown))
    })
    .await
}

/// A diff that has only moved, because the file has changed elsewhere, is still the same diff.
fn is_same(a: &str, b: &str) -> bool {
    let is_content = |line: &&str| !line.starts_with("@@ ") && !line.starts_with(' ');
    a.lines().filter(is_content).eq(b.lines().filter(is_content))
}

impl GateCall {
    /// Returns the call if a person allows it, and it would still do what they saw.
    pub(super) async fn ask(&mut self, mut judged: Judged, approver: Arc<dyn AnyApprover>) -> Result<Judged> {
        let cx = judged.granted(false);
        let (prepared, previewed) = preview(judged.prepared, judged.only_judged.as_ref(), &cx).await?;
        judged.prepared = prepared;
        let details = match &previewed {
            Ok(Some(details)) => details.clone(),
            Ok(None) => format!("{:#}", judged.arguments),
            // A call that would fail needs no answer; but its error may quote a file that only a person can open to it.
            Err(error) if judged.decision.ground == DecisionBasis::Closed => return Err(error.clone()),
            Err(error) => format!("{:#}\nIt will probably fail: {error}", judged.arguments),
        };
        // Settings refuse a rule with brackets about a tool that has no subject.
        let is_valid = |rule: &Rule| cx.entry.declaration.subject != Subject::None || rule.what().is_none();
        let lasting = self.lasting(&judged).filter(|lasting| lasting.rules.iter().all(is_valid));
        let approval = self.approval(&judged, details, lasting.as_ref())?;

        let answer = match self.wait_for_yes(&*approver, approval).await {
            Ok(answer) if lasting.is_some() => answer,
            Ok(_) => Answer::Once,
            Err(refusal) => return Err(self.refuse(refusal, &judged.decision.reason)),
        };
        self.record.approval = Some(format!("{answer:?}").to_lowercase());
        judged.is_approved = true;

        let now = self.session.rack.settings().0;
        let decision = self.session.policy(&now).judge(&judged.intent);
        let denial = (decision.verdict == Verdict::Deny).then_some(decision.reason);
        if let Some(reason) = self.session.switched_off(&now, &cx.entry, !judged.intent.via.is_empty()).or(denial) {
            bail!(Denied, "{reason}");
        }
        if let Some(lasting) = lasting.filter(|_| answer != Answer::Once) {
            self.remember(lasting, answer == Answer::Always);
        }
        let (prepared, again) = preview(judged.prepared, judged.only_judged.as_ref(), &cx).await?;
        judged.prepared = prepared;
        match (previewed, again?) {
            (Ok(before), after)
                if is_same(before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default()) =>
            {
                Ok(judged)
            }
            _ => bail!(
                Conflict,
                "the files changed while the approval waited, so it no longer fits; make the call again"
            ),
        }
    }

    async fn wait_for_yes(&self, approver: &dyn AnyApprover, approval: Approval) -> Result<Answer, Refusal> {
        let limit = self.settings.approval_timeout;
        let waiting = tokio::time::timeout(limit, approver.ask(approval));
        match self.cancel.token().run_until_cancelled(waiting).await {
            Some(Ok(answer @ (Answer::Once | Answer::Session | Answer::Always))) => Ok(answer),
            Some(Ok(Answer::No)) => Err(Refusal::ByPerson),
            Some(Ok(Answer::Unanswered(cause))) => Err(Refusal::Unanswered(cause)),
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

    fn approval(
        &self,
        Judged { intent, decision, .. }: &Judged,
        mut details: String,
        lasting: Option<&Allowed>,
    ) -> Result<Approval> {
        self.settings.secrets.text(&mut details);
        if details.len() > MAX_DETAIL_BYTES {
            // The unseen end of a command could do anything.
            if intent.script.is_some() {
                bail!(
                    TooLarge,
                    "a command of {} bytes is too long for a person to approve; put it in a file, and run that",
                    details.len()
                );
            }
            let paths: Vec<_> = intent.paths.iter().take(200).map(|path| path.shown.as_str()).collect();
            let rest = format!(
                "\n[{} more bytes are not shown. The paths: {}]",
                details.len() - MAX_DETAIL_BYTES,
                paths.join(", ")
            );
            details.replace_range(details.floor_char_boundary(MAX_DETAIL_BYTES).., &rest);
        }
        let could_reach_out = intent.script.is_some()
            && !intent.effects.contains(&Effect::External)
            && !self.settings.policy.is_open(Effect::External);
        let caveat = if could_reach_out { "; if saved, also when such a command asks for the network" } else { "" };
        let workspace = self.session.rack.roots.base().display();
        let describe = |lasting: &Allowed| format!("{}, in the workspace {workspace} only{caveat}", lasting.describe());
        Ok(Approval {
            tool: intent.tool.clone(),
            tier: intent.tier,
            effects: intent.effects.clone(),
            reason: visible(&decision.reason),
            details: visible(&details),
            lasting: lasting.map(|lasting| visible(&describe(lasting))),
        })
    }

    fn lasting(&self, judged: &Judged) -> Option<Allowed> {
        if judged.decision.ground == DecisionBasis::Caution {
            return None;
        }
        let home = self.session.rack.folders().user_home.as_deref();
        let mut folders = Vec::new();
        for ((place, access), _) in
            judged.paths.iter().zip(&judged.intent.paths).filter(|(_, used)| used.reach == Reach::Outside)
        {
            let folder = if place.kind() == Some(Kind::Directory) { place.path() } else { place.path().parent()? };
            // Nobody means to open all of home by allowing one file in it.
            if folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder)) {
                return None;
            }
            folders.push((folder.to_owned(), *access));
        }
        folders.dedup();
        let (rules, effects) =
            (self.policy(&judged.intent.effects).lasting_rules(&judged.intent)?, judged.intent.effects.clone());
        let private = judged
            .intent
            .hosts
            .iter()
            .filter(|used| used.reach == Reach::Outside)
            .map(|used| Destination { host: used.host.clone(), port: used.port });
        Some(Allowed { rules, effects, folders, private: private.collect() })
            .filter(|allowed| allowed.folders.len() <= 4)
    }

    fn remember(&self, lasting: Allowed, always: bool) {
        if always {
            match self.session.rack.save_approval(&lasting) {
                // It is not also kept for the session, so that removing it from the file takes it back at once.
                Ok(()) => return,
                Err(cause) => warn(format_args!(
                    "the answer holds for this session only, since it could not be saved: {}",
                    cause.message
                )),
            }
        }
        lock(&self.session.allowed).push(lasting);
    }
}
