//! From a tool's declaration and plan to the [`Intent`] that the policy judges.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use toolrack_api::backend::{Entry, HostClaim, RequestedAccess};
use toolrack_fs::{Access, ClientFiles, Kind, Place};
use toolrack_net::Destination;
use toolrack_policy::{HostUse, Intent, PathUse, Policy, Reach, Script};
use toolrack_types::{Effect, Standing, Tier, lock};

use super::{GateCall, Remembered};

impl GateCall {
    /// The settings' policy, with the approvals that this session remembers for calls with these effects.
    pub(super) fn policy(&self, effects: &[Effect]) -> Cow<'_, Policy> {
        let mut policy = self.session.policy(&self.settings);
        for remembered in lock(&self.session.remembered).iter() {
            if effects.iter().all(|effect| remembered.effects.contains(effect)) {
                policy.to_mut().allow.extend_from_slice(&remembered.rules);
            }
        }
        policy
    }

    /// The settings' policy, less the approvals that are saved in them.
    pub(super) fn policy_without_approvals(&self) -> Policy {
        let mut policy = self.session.policy(&self.settings).into_owned();
        policy.allow.truncate(policy.allow.len() - self.settings.saved.rule_count);
        policy
    }

    pub(super) fn intent(
        &self,
        entry: &Arc<Entry>,
        via: &[String],
        access: &RequestedAccess,
        script: Option<Script>,
    ) -> Intent {
        let (least_effects, least_tier) = self.session.least(entry);
        let mut effects = [least_effects, &access.effects].concat();
        if access.is_dry_run {
            effects.retain(|&effect| effect != Effect::Write);
            effects.push(Effect::Read);
        }
        effects.sort_unstable();
        effects.dedup();
        if effects.len() > 1 {
            effects.retain(|&effect| effect != Effect::Read);
        }
        let mut tier = access.tier.map_or(least_tier, |tier| tier.max(least_tier));
        if access.is_dry_run && effects == [Effect::Read] && access.danger.is_none() {
            tier = Tier::T0;
        }

        let mut intent = Intent::new(entry.name(), &effects, self.settings.tier(entry, tier));
        intent.via = via.to_vec();
        intent.family = access.family.clone().or_else(|| entry.declared.family.clone());
        intent.danger = access.danger.clone();
        intent.script = script;
        intent.hosts = access.hosts.iter().map(|(to, claim)| self.host_use(entry, to, *claim)).collect();
        intent.paths = self.path_uses(&access.paths);
        intent
    }

    fn host_use(&self, entry: &Arc<Entry>, to: &Destination, claim: HostClaim) -> HostUse {
        let permit = self.session.services_permit(&self.settings, Some(entry));
        let was_allowed = || lock(&self.session.allowed_hosts).contains(&(entry.name().into(), to.clone()));
        let standing = match (claim, permit.standing(to)) {
            (HostClaim::Service, _) if (permit.is_service)(to) => Standing::Inside,
            (HostClaim::AllowedEarlier, Standing::Outside) if was_allowed() => Standing::Inside,
            (_, standing) => standing,
        };
        let reach = self.reach(standing, |remembered| remembered.private.iter().any(|private| private.covers(to)));
        HostUse { host: to.host.clone(), port: to.port, reach }
    }

    fn path_uses(&self, paths: &[(Place, Access)]) -> Vec<PathUse> {
        if paths.is_empty() {
            return Vec::new();
        }
        let scope = &self.settings.snapshot.scope;
        // Spelling a path takes a while, and only a rule with a pattern needs that.
        let needs_spellings = self.policy(&[]).has_patterns();
        let spell = |path: Option<&Path>| match path {
            Some(path) if needs_spellings => scope.spellings(path),
            _ => Vec::new(),
        };
        let changes_files = paths.iter().any(|(_, access)| *access == Access::Write);
        let client_files = changes_files.then(|| ClientFiles::find(scope.clone()));

        let mut uses = Vec::new();
        for (place, access) in paths {
            let writes = *access == Access::Write;
            uses.push(PathUse {
                shown: place.to_string(),
                spellings: spell(Some(place.path())),
                written: spell(place.written()),
                is_folder: place.kind() == Some(Kind::Directory),
                writes,
                caution: None,
                is_client_file: writes && client_files.as_ref().is_some_and(|files| files.covers(place)),
                reach: self
                    .reach(scope.standing(place, *access), |remembered| remembered.covers(place.path(), *access)),
            });
        }
        uses
    }

    /// What is outside counts as inside if a remembered approval covers it.
    fn reach(&self, standing: Standing, covers: impl Fn(&Remembered) -> bool) -> Reach {
        match standing {
            Standing::Barred(reason) => Reach::Barred(reason),
            Standing::Outside if !lock(&self.session.remembered).iter().any(covers) => Reach::Outside,
            Standing::Inside | Standing::Outside => Reach::Inside,
        }
    }
}
