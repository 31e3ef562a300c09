//! A remembered approval of a tool that another program defines holds only while that definition stays the same.

use toolrack_policy::{DecisionBasis, Rule};
use toolrack_types::{Result, lock, sha256, warn};

use super::judging::Judged;
use super::{GateCall, Remembered, limits};

const DIGEST_LENGTH: usize = 16;

/// The definition that a tool had when it was approved.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PinnedDefinition {
    pub tool: String,
    pub digest: String,
}

impl GateCall {
    /// `None` for a tool whose definition cannot change.
    pub(super) async fn current_definition(&self, judged: &Judged) -> Result<Option<PinnedDefinition>> {
        if !judged.entry.declared.is_defined_elsewhere {
            return Ok(None);
        }
        let cx = self.running_context(judged);
        let asking = judged.entry.tool.clone().current_definition(cx.clone());
        let mut digest = sha256(limits::guarded(&cx, Some(cx.timeout()), asking).await?.as_bytes());
        digest.truncate(DIGEST_LENGTH);
        Ok(Some(PinnedDefinition { tool: judged.entry.name().into(), digest }))
    }

    /// If only an approval of another definition allows the call, this ends that approval and judges the call without it.
    pub(super) async fn end_outdated_approval(&mut self, judged: &mut Judged) -> Result<()> {
        if judged.decision.basis != DecisionBasis::Rule || !judged.entry.declared.is_defined_elsewhere {
            return Ok(());
        }
        let mut unapproved = self.policy_without_approvals().judge(&judged.intent);
        if unapproved.basis != DecisionBasis::Closed {
            return Ok(());
        }
        let Some(current) = self.current_definition(judged).await? else { return Ok(()) };

        let mut pinned = self.settings.saved.definitions.clone();
        pinned.extend(lock(&self.session.remembered).iter().filter_map(|known| known.definition.clone()));
        pinned.retain(|known| known.tool == current.tool);
        if pinned.contains(&current) {
            return Ok(());
        }
        if pinned.is_empty() {
            // An approval that was saved without its definition gets the one that it is first used with.
            let rules = vec![Rule::new(&current.tool, None)];
            self.session.save(Remembered { rules, definition: Some(current), ..Remembered::default() }).await;
            return Ok(());
        }

        let is_of_tool = |known: &Remembered| known.definition.as_ref().is_some_and(|old| old.tool == current.tool);
        lock(&self.session.remembered).retain(|known| !is_of_tool(known));
        if self.settings.saved.definitions.iter().any(|saved| saved.tool == current.tool) {
            let engine = self.session.engine.clone();
            let tool = current.tool.clone();
            if let Err(cause) = judged.planning_context.with_files(move |_| engine.end_approval_of(&tool)).await {
                warn(format_args!("an outdated approval could not be removed from the settings: {}", cause.message));
            }
        }
        unapproved.reason = format!("the definition of {} has changed since it was approved", current.tool);
        judged.decision = unapproved;
        Ok(())
    }
}
