//! From a name and JSON to a verdict on what the call would really touch.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolrack_fs::{Access, ClientFiles, Files, Grant, Kind, PathFilter};
use toolrack_net::Destination;
use toolrack_policy::{Decision, DecisionBasis, HostUse, Intent, PathUse, Policy, Reach};
use toolrack_types::{Standing, lock};

use super::limits::{MAX_NESTING, guarded};
use super::network::guard;
use super::{Allowed, GateCall};
use crate::plan::{Next, RequestedAccess};
use crate::registry::Entry;
use crate::schema::coerce;
use crate::settings::Settings;
use crate::tool::Prepared;
use crate::{AnyApprover, Call, Context, Effect, Place, Prompters, Result, Verdict, aliases, bail};

/// A short timeout is meant for the work, and must not fail its planning.
const PLAN_TIME: Duration = Duration::from_secs(5);

pub(super) struct Judged {
    /// The context of the planning: it can read inside the roots, and no more.
    pub cx: Context,
    pub paths: Vec<(Place, Access)>,
    /// After coercion. Null unless a person or a hook may need them.
    pub arguments: Value,
    /// What a person is shown, if the call is not to run.
    pub only_judged: Option<String>,
    pub keeps_own_time: bool,
    /// A person has said yes to this very call.
    pub is_approved: bool,
    pub prepared: Prepared,
    pub intent: Intent,
    pub decision: Decision,
}

impl Judged {
    pub fn approver(&self) -> Option<Arc<dyn AnyApprover>> {
        self.cx.people.approver.clone()
    }

    /// The context with the rights that the verdict is about. A preview gets all but that to write.
    pub fn granted(&self, to_run: bool) -> Context {
        let Settings { scope, .. } = &*self.cx.settings;
        let outside = self.paths.iter().filter(|(place, _)| scope.root_of(place.path()).is_none());
        let mut client_files = Vec::new();
        for ((place, _), used) in self.paths.iter().zip(&self.intent.paths) {
            if used.is_client_file && (self.is_approved || !to_run) {
                client_files.push(place.path().to_owned());
            }
        }
        let grant = Grant {
            client_files,
            write: to_run
                && (self.intent.effects.contains(&Effect::Write) || self.intent.paths.iter().any(|path| path.writes)),
            outside: outside.map(|(place, access)| (place.path().to_owned(), *access)).collect(),
            hidden: hidden(&self.cx.settings, &self.intent),
        };
        let files = Files::new(scope.clone(), grant, self.cx.files.cancel().clone());
        let allowed =
            (to_run && self.intent.effects.contains(&Effect::External)).then(|| Arc::new(self.intent.clone()));
        Context { files, allowed, endorsed: self.decision.ground != DecisionBasis::Open, ..self.cx.clone() }
    }

    pub fn notes(&self) -> Vec<String> {
        self.paths.iter().filter_map(|(place, _)| place.note().map(Into::into)).take(10).collect()
    }
}

impl GateCall {
    pub(super) async fn judge(&mut self, call: Call) -> Result<Judged> {
        let Call { tool: called_as, mut args, progress, people, scripted, unselected, only_judged } = call;
        let people = if scripted { Prompters::default() } else { people.or(&self.session.people()) };
        let (mut name, mut via) = (called_as.clone(), Vec::new());
        for _ in 0..MAX_NESTING {
            let entry = self.session.rack.view(&self.settings).find(&name)?;
            self.record.tool = entry.name().into();
            self.record.called_as = (called_as != entry.name()).then(|| called_as.clone());
            if let Some(reason) = self.session.switched_off(&self.settings, &entry, unselected || !via.is_empty()) {
                (self.record.verdict, self.record.reason) = (Some(Verdict::Deny), Some(reason.clone()));
                bail!(Denied, "{reason}");
            }
            if let Some(lack) = self.session.unavailable(&self.settings, &entry) {
                bail!(Unavailable, "{lack}");
            }
            let grant = Grant {
                hidden: hidden(&self.settings, &self.intent(&entry, &via, &RequestedAccess::default())),
                ..Grant::default()
            };
            let cx = Context {
                session: self.session.clone(),
                settings: self.settings.clone(),
                files: Files::new(self.settings.scope.clone(), grant, self.cancel.clone()),
                entry: entry.clone(),
                progress: progress.clone(),
                people: people.clone(),
                endorsed: false,
                allowed: None,
                scripted,
                depth: self.depth,
            };
            let mut coerced = coerce(entry.name(), entry.shape(), args)?;
            aliases::add_defaults(&name, &mut coerced);
            let has_hooks = !self.settings.before_hooks.is_empty() || !self.settings.after_hooks.is_empty();
            let arguments = if people.approver.is_some() || has_hooks { coerced.clone() } else { Value::Null };
            let plan =
                guarded(&cx, Some(cx.timeout().max(PLAN_TIME)), entry.tool.clone().plan(coerced, cx.clone())).await?;
            let intent = self.intent(&entry, &via, &plan.touches);
            let decision = self.policy(&intent.effects).judge(&intent);
            match plan.next {
                Next::Run(prepared) => {
                    let RequestedAccess { paths, keeps_own_time, .. } = plan.touches;
                    return Ok(Judged {
                        cx,
                        paths,
                        arguments,
                        only_judged,
                        keeps_own_time,
                        is_approved: false,
                        prepared,
                        intent,
                        decision,
                    });
                }
                Next::Forward { tool, args: inner, as_action } if as_action || decision.verdict == Verdict::Allow => {
                    via = if as_action { [via, vec![intent.tool]].concat() } else { Vec::new() };
                    (name, args) = (tool, inner);
                }
                Next::Forward { .. } => {
                    self.record.judged(&intent, &decision);
                    bail!(Denied, "{}", decision.reason);
                }
            }
        }
        bail!(TooLarge, "calls are nested more than {MAX_NESTING} deep")
    }

    /// The settings' policy, with what this session's lasting answers add.
    pub(super) fn policy(&self, effects: &[Effect]) -> Cow<'_, Policy> {
        let (mut policy, answers) = (self.session.policy(&self.settings), lock(&self.session.allowed));
        for allowed in answers.iter().filter(|allowed| effects.iter().all(|effect| allowed.effects.contains(effect))) {
            policy.to_mut().allow.extend_from_slice(&allowed.rules);
        }
        policy
    }

    fn intent(&self, entry: &Entry, via: &[String], touches: &RequestedAccess) -> Intent {
        let (declared, scope, has_patterns) =
            (&entry.declaration, &self.settings.scope, self.policy(&[]).has_patterns());
        let (least_effects, least_tier) = self.session.least(entry);
        let mut effects = [least_effects, &touches.effects].concat();
        effects.sort_unstable();
        effects.dedup();
        if effects.len() > 1 {
            effects.retain(|&effect| effect != Effect::Read);
        }
        let spell =
            |path: Option<&Path>| path.filter(|_| has_patterns).map(|path| scope.spellings(path)).unwrap_or_default();
        let reach = |standing, is_allowed: &dyn Fn(&Allowed) -> bool| match standing {
            Standing::Outside if !lock(&self.session.allowed).iter().any(is_allowed) => Reach::Outside,
            Standing::Inside | Standing::Outside => Reach::Inside,
            Standing::Barred(reason) => Reach::Barred(reason),
        };
        let host_use = |(to, is_configured): &(Destination, bool)| {
            let standing =
                if *is_configured { Standing::Inside } else { guard(&self.session, &self.settings, None).standing(to) };
            HostUse {
                host: to.host.clone(),
                port: to.port,
                reach: reach(standing, &|allowed| allowed.private.contains(to)),
            }
        };
        let changes_files = touches.paths.iter().any(|(_, access)| *access == Access::Write);
        let client_files = changes_files.then(|| ClientFiles::find(scope.clone()));
        let path_use = |(place, access): &(Place, Access)| PathUse {
            shown: place.to_string(),
            spellings: spell(Some(place.path())),
            written: spell(place.written()),
            is_folder: place.kind() == Some(Kind::Directory),
            writes: *access == Access::Write,
            is_client_file: *access == Access::Write && client_files.as_ref().is_some_and(|files| files.covers(place)),
            reach: reach(scope.standing(place, *access), &|allowed| allowed.covers(place.path(), *access)),
        };
        let tier = self.settings.tier(entry, touches.tier.map_or(least_tier, |tier| tier.max(least_tier)));
        Intent {
            via: via.to_vec(),
            family: touches.family.clone().or_else(|| declared.family.clone()),
            hosts: touches.hosts.iter().map(host_use).collect(),
            script: touches.script.clone(),
            danger: touches.danger.clone(),
            paths: touches.paths.iter().map(path_use).collect(),
            ..Intent::new(entry.name(), &effects, tier)
        }
    }
}

/// The paths that a walk must leave out, since reading them would be denied or would need its own approval.
fn hidden(settings: &Arc<Settings>, intent: &Intent) -> Option<PathFilter> {
    let Settings { policy, scope, .. } = &**settings;
    let unapproved = policy.ask.iter().filter(|rule| !rule.catches(intent));
    let rules: Vec<_> =
        policy.deny.iter().chain(unapproved).filter(|rule| rule.guards_paths_of(intent, false)).cloned().collect();
    let scope = scope.clone();
    (!rules.is_empty()).then(|| -> PathFilter {
        Arc::new(move |path| {
            let spellings = scope.spellings(path);
            rules.iter().any(|rule| rule.catches_path(spellings.iter()))
        })
    })
}
