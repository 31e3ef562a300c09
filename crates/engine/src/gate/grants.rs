//! From a verdict to the handles that a tool gets. A call has three contexts in turn, each with more rights.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use toolrack_api::Context;
use toolrack_api::backend::{ContextParts, Entry, RequestedAccess, context_of, context_parts, settings_file_of};
use toolrack_exec::{CommandGrants, Conditions, Gateway};
use toolrack_fs::{Access, Grant, PathFilter, PlannedChanges};
use toolrack_net::Destination;
use toolrack_policy::{DecisionBasis, Intent, Rule};
use toolrack_types::{Cancel, Effect, Result, bail, lock};

use super::GateCall;
use super::commands::{AnalysedCommands, Clearance, check_helpers};
use super::gateway::{CallGateway, CallNetwork, CallState};
use super::judging::{Judged, Origin};
use crate::settings::Settings;
use crate::{SessionState, audit};

impl GateCall {
    /// For `plan`: it can read inside the roots, and no more.
    pub(super) fn planning_context(&self, entry: &Arc<Entry>, via: &[String], origin: &Origin) -> Context {
        let intent = self.intent(entry, via, &RequestedAccess::default(), None);
        let mut grant = reading_grant(&self.settings, &intent);
        grant.author = Some(self.author(entry));
        let policy = self.session.policy(&self.settings);
        let mut open_effects = policy.open.clone();
        open_effects.retain(|&effect| policy.is_open(effect));

        context_of(ContextParts {
            session: self.session.clone(),
            snapshot: self.settings.snapshot.clone(),
            entry: entry.clone(),
            files: grant.into_files(self.settings.snapshot.scope.clone(), self.cancel.clone()),
            commands: CommandGrants::default()
                .into_commands(self.session.processes.clone(), self.settings.conditions()),
            http: self.session.engine.closed_permit(&self.settings).into_http(),
            settings_file: None,
            progress: origin.progress.clone(),
            prompters: origin.prompters.clone(),
            limits: self.settings.tools.get(entry.name()).map(|table| table.limits.clone()).unwrap_or_default(),
            open_effects,
            timeout: self.settings.timeout(entry),
            yield_after: self.session.yields.load(Relaxed).then(|| self.settings.shell.yield_after()),
            is_running: false,
            is_scripted: origin.is_scripted,
            depth: self.depth,
            trace_parent: self.trace_parent.clone(),
        })
    }

    /// For `preview`: it can also read what the plan named, and learn how its commands would run.
    pub(super) fn preview_context(&self, judged: &Judged) -> Context {
        context_of(self.granted(judged, false))
    }

    /// For `run`: it can do all that the verdict was about.
    pub(super) fn running_context(&self, judged: &Judged) -> Context {
        let mut parts = self.granted(judged, true);
        parts.is_running = true;
        parts.http =
            self.session.call_permit(&self.settings, &judged.entry, &judged.intent, judged.access.any_host).into_http();
        if judged.access.any_host {
            let hosts = judged.access.hosts.iter().map(|(to, _)| (judged.entry.name().into(), to.clone()));
            lock(&self.session.allowed_hosts).extend(hosts);
        }
        if judged.access.changes_settings {
            let engine = self.session.engine.clone();
            let call = self.cancel.token().clone();
            parts.settings_file = Some(settings_file_of(move |change| {
                if call.is_cancelled() {
                    bail!(Cancelled, "the call is over");
                }
                engine.change_settings(change)
            }));
        }
        context_of(parts)
    }

    fn granted(&self, judged: &Judged, may_act: bool) -> ContextParts {
        let Judged { entry, access, intent, .. } = judged;
        let scope = &self.settings.snapshot.scope;
        let mut grant = reading_grant(&self.settings, intent);
        // Whatever needed an approval has been named by now.
        grant.unreadable = grant.hidden.clone();
        let author = self.author(entry);
        grant.author = Some(author.clone());
        if may_act {
            grant.changes = planned_changes(access, &intent.effects);
        }
        for ((place, access), used) in access.paths.iter().zip(&intent.paths) {
            if scope.root_of(place.path()).is_none() {
                grant.outside.push((place.path().to_owned(), *access));
            }
            // A preview must be able to rehearse the change that a person is about to see.
            if used.is_client_file && (judged.is_approved || !may_act) {
                grant.client_files.push(place.path().to_owned());
            }
        }
        if let Some(own_folders) = entry.declared.own_folders {
            grant.own_folders = own_folders(self.session.view(&self.settings));
        }

        let clearance = Clearance {
            policy: &self.session.policy(&self.settings),
            effects: &intent.effects,
            is_endorsed: judged.decision.basis != DecisionBasis::Open,
            client_files: &grant.client_files,
            remembered: self.remembered_needs(),
        };
        let mut command_grants = judged.commands.grants(access, &clearance);
        command_grants.may_start = may_act;

        let mut parts = context_parts(&judged.planning_context).clone();
        let mut conditions = Conditions { author: Some(author), ..self.settings.conditions() };
        if may_act && !(access.commands.is_empty() && access.helpers.is_empty()) {
            conditions.gateway = Some(self.gateway(entry, intent, &judged.origin));
        }
        parts.commands = command_grants.into_commands(self.session.processes.clone(), conditions);
        parts.files = grant.into_files(scope.clone(), self.cancel.clone());
        parts
    }

    fn gateway(&self, entry: &Entry, intent: &Intent, origin: &Origin) -> Arc<dyn Gateway> {
        let network = self.network.get_or_init(|| {
            let state = CallState { approver: origin.prompters.approver.clone(), is_running: true, seen: Vec::new() };
            Arc::new(CallNetwork {
                session: Arc::downgrade(&self.session),
                engine: Arc::downgrade(&self.session.engine),
                tool: entry.name().into(),
                tier: intent.tier,
                named: intent
                    .hosts
                    .iter()
                    .map(|used| Destination { host: used.host.clone(), port: used.port })
                    .collect(),
                has_saved_hosts: !self.settings.saved.hosts.is_empty(),
                is_scripted: origin.is_scripted,
                credentials: self.settings.command_credentials.clone(),
                runtime: tokio::runtime::Handle::current(),
                state: Mutex::new(state),
            })
        });
        Arc::new(CallGateway(network.clone()))
    }
}

/// For a source's discovery: it can start the helpers that its plan names, and reach the services.
pub(crate) fn discovery_context(
    session: &Arc<SessionState>,
    settings: &Arc<Settings>,
    stand_in: Arc<Entry>,
    access: &RequestedAccess,
) -> Result<Context> {
    let effects = &stand_in.declared.effects;
    check_helpers(access, effects)?;
    let no_files: &[PathBuf] = &[];
    let clearance = Clearance {
        policy: &session.policy(settings),
        effects,
        is_endorsed: false,
        client_files: no_files,
        remembered: Default::default(),
    };
    let mut grants = AnalysedCommands::default().grants(access, &clearance);
    grants.may_start = true;

    let gate_call =
        GateCall::new(session.clone(), settings.clone(), Cancel::under(&session.ended), 0, audit::Entry::default());
    let origin = Origin::default();
    let gateway = gate_call.gateway(&stand_in, &gate_call.intent(&stand_in, &[], access, None), &origin);
    // No line of the audit log is about a discovery, so each connection gets its own.
    if let Some(network) = gate_call.network.get() {
        network.end_call(&mut audit::Entry::default());
    }

    let mut parts = context_parts(&gate_call.planning_context(&stand_in, &[], &origin)).clone();
    let conditions = Conditions { gateway: Some(gateway), ..settings.conditions() };
    parts.commands = grants.into_commands(session.processes.clone(), conditions);
    parts.http = session.services_permit(settings, Some(&stand_in)).into_http();
    Ok(context_of(parts))
}

fn planned_changes(access: &RequestedAccess, effects: &[Effect]) -> Option<Arc<PlannedChanges>> {
    // An undo may have nothing to name, if all that it puts back is denied or protected.
    let mut planned = effects.contains(&Effect::Write).then(PlannedChanges::default);
    for (place, access) in &access.paths {
        if *access == Access::Write {
            planned.get_or_insert_with(PlannedChanges::default).add(place.path());
        }
    }
    planned.map(Arc::new)
}

/// The right to read inside the roots, but for what a rule denies. A walk also leaves out what would need its own approval.
pub(super) fn reading_grant(settings: &Settings, intent: &Intent) -> Grant {
    let guards_reading = |rule: &&Rule| rule.guards_paths_of(intent, false);
    let denying: Vec<Rule> = settings.policy.deny.iter().filter(guards_reading).cloned().collect();
    let mut hiding = denying.clone();
    hiding.extend(settings.policy.ask.iter().filter(guards_reading).filter(|rule| !rule.catches(intent)).cloned());
    Grant { hidden: caught_by(hiding, settings), unreadable: caught_by(denying, settings), ..Grant::default() }
}

fn caught_by(rules: Vec<Rule>, settings: &Settings) -> Option<PathFilter> {
    if rules.is_empty() {
        return None;
    }
    let scope = settings.snapshot.scope.clone();
    Some(Arc::new(move |path| {
        let spellings = scope.spellings(path);
        rules.iter().any(|rule| rule.catches_path(spellings.iter()))
    }))
}
