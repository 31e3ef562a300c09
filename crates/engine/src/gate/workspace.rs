//! The answer "workspace": it covers the calls that stay in the roots and the sandbox, and that undo can take back.

use std::path::Path;

use toolrack_api::backend::RequestedAccess;
use toolrack_exec::{Isolation, Owners, Trust};
use toolrack_fs::Access;
use toolrack_policy::{Decision, DecisionBasis, Intent};
use toolrack_types::{Effect, lock};

use super::GateCall;
use super::commands::AnalysedCommands;

impl GateCall {
    /// The verdict on a call, with all that the session remembers.
    pub(super) fn decide(&self, intent: &Intent, access: &RequestedAccess, commands: &AnalysedCommands) -> Decision {
        if let Some(loss) = &commands.lasting_loss {
            let mut decision = self.policy_without_approvals().judge(intent);
            if decision.basis == DecisionBasis::Closed {
                decision.reason += &format!("; no earlier approval covers it, since {loss}");
            }
            return decision;
        }

        let decision = self.policy(&intent.effects).judge(intent);
        let is_trusted = lock(&self.session.remembered).iter().any(|remembered| remembered.covers_workspace);
        // A command that only the open effects allow could not write the roots.
        let could_gain = decision.basis == DecisionBasis::Closed
            || (decision.basis == DecisionBasis::Open && !access.commands.is_empty());
        if is_trusted && could_gain && self.stays_in_workspace(intent, access, commands) {
            return Decision::new(DecisionBasis::Rule, "a person allowed all that stays in the workspace");
        }
        decision
    }

    /// Whether each effect that needs an approval stays there.
    pub(super) fn stays_in_workspace(
        &self,
        intent: &Intent,
        access: &RequestedAccess,
        commands: &AnalysedCommands,
    ) -> bool {
        let scope = &self.settings.snapshot.scope;
        let mut changed = access.paths.iter().filter(|(_, access)| *access == Access::Write).peekable();
        let names_changes = changed.peek().is_some();
        // What a command needs beyond the roots has been put to a person by itself.
        let is_needed =
            |path: &Path| access.commands.iter().any(|command| command.needs.write.iter().any(|needed| needed == path));
        let leaves_roots = changed.any(|(place, _)| scope.root_of(place.path()).is_none() && !is_needed(place.path()));
        if commands.lasting_loss.is_some() || leaves_roots {
            return false;
        }

        // Another crate's tool may have an effect in ways that its plan does not show.
        let is_built_in = self.session.view(&self.settings).is_built_in(&intent.tool);
        let policy = self.session.policy(&self.settings);
        intent.effects.iter().all(|&effect| match effect {
            _ if policy.is_open(effect) => true,
            Effect::Write => names_changes || is_built_in,
            Effect::Process => self.runs_only_in_sandbox(access, commands),
            Effect::External => is_built_in && access.commands.is_empty() && self.contacts_only_jobs(access),
            _ => false,
        })
    }

    fn runs_only_in_sandbox(&self, access: &RequestedAccess, commands: &AnalysedCommands) -> bool {
        let isolations = || access.helpers.iter().map(|(_, isolation)| *isolation);
        let starts_something = !access.commands.is_empty()
            || access.typed.is_some()
            || isolations().any(|how| matches!(how, Isolation::Sandboxed | Isolation::Observing));
        let trust = Trust::Confined { write: true, network: false };
        starts_something
            && !commands.any_is_unconfined()
            && isolations().all(|how| matches!(how, Isolation::Sandboxed | Isolation::Observing | Isolation::ReadOnly))
            && self.session.processes.is_confined(&self.settings.sandbox, trust)
    }

    /// A browser that is on no site names no host. Any that it then meets is judged by itself.
    fn contacts_only_jobs(&self, access: &RequestedAccess) -> bool {
        let mut permit = self.session.engine.closed_permit(&self.settings);
        permit.job_servers = self.session.job_servers(Owners::Confined);
        (access.any_host || !access.hosts.is_empty()) && access.hosts.iter().all(|(to, _)| permit.is_job_server(to))
    }
}
