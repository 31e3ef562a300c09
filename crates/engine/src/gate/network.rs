//! What a call may reach on the network. Its permit carries the gate's verdict on to wherever a redirect leads.

use std::sync::Arc;

use toolrack_api::backend::Entry;
use toolrack_exec::Owners;
use toolrack_net::{Destination, JobServers, Permit};
use toolrack_policy::{DecisionBasis, HostUse, Intent, Policy, Reach, Verdict};
use toolrack_types::Effect;

use crate::settings::Settings;
use crate::{Engine, SessionState};

impl Engine {
    /// It reaches nothing.
    pub(crate) fn closed_permit(&self, settings: &Settings) -> Permit {
        Permit {
            rules: settings.network.clone(),
            named: Vec::new(),
            any_host: false,
            objection: Arc::new(|_| Some("this call was not allowed to use the network".into())),
            is_service: Arc::new(|_| false),
            job_servers: Arc::new(|_| Vec::new()),
            trusts_names: false,
            connections: self.connections.clone(),
        }
    }
}

impl SessionState {
    pub(super) fn job_servers(&self, owners: Owners) -> JobServers {
        let servers = self.processes.servers();
        Arc::new(move |port| servers.addresses(port, owners))
    }

    /// It reaches the services of `tool`'s group, and the public hosts to which they redirect. With no tool, it reaches
    /// those of all groups.
    pub(crate) fn services_permit(&self, settings: &Arc<Settings>, tool: Option<&Arc<Entry>>) -> Permit {
        let mut permit = self.engine.closed_permit(settings);
        let settings = settings.clone();
        let connections = permit.connections.clone();
        let tool = tool.cloned();
        permit.is_service = Arc::new(move |to| {
            let is_own = |address: &Destination| settings.services.contains(address, tool.as_deref());
            is_own(to) || connections.services_that_named(to).iter().any(is_own)
        });
        permit.objection = Arc::new(|_| None);
        permit.job_servers = self.job_servers(Owners::All);
        permit
    }

    /// It also reaches the hosts of a call that the gate let through.
    pub(super) fn call_permit(
        &self,
        settings: &Arc<Settings>,
        tool: &Arc<Entry>,
        allowed: &Intent,
        any_host: bool,
    ) -> Permit {
        let mut permit = self.services_permit(settings, Some(tool));
        if !allowed.effects.contains(&Effect::External) {
            return permit;
        }
        permit.named =
            allowed.hosts.iter().map(|used| Destination { host: used.host.clone(), port: used.port }).collect();
        permit.any_host = any_host;
        let settings = settings.clone();
        let allowed = allowed.clone();
        let allowed_a_job = permit.named.iter().any(|named| permit.is_job_server(named));
        let jobs = permit.clone();
        permit.objection = Arc::new(move |to| {
            // A page of one of the session's servers may use another, as a front end uses its API.
            let is_among_jobs = || allowed_a_job && jobs.is_job_server(to);
            objection(&settings.policy, &allowed, to, is_among_jobs)
        });
        permit
    }
}

/// Judges `to` as if the call that was `allowed` had named it.
fn objection(policy: &Policy, allowed: &Intent, to: &Destination, is_among_jobs: impl Fn() -> bool) -> Option<String> {
    let mut intent = allowed.clone();
    intent.hosts = vec![HostUse { host: to.host.clone(), port: to.port, reach: Reach::Inside }];
    intent.paths.clear();
    let decision = policy.judge(&intent);
    if decision.verdict == Verdict::Allow {
        return None;
    }
    // Whoever allowed a site expects it to move between http and https, or to add or drop its www.
    let is_same_site = |used: &HostUse| {
        used.host.trim_start_matches("www.") == to.host.trim_start_matches("www.") && matches!(to.port, 80 | 443)
    };
    if decision.basis != DecisionBasis::Forbidden && (allowed.hosts.iter().any(is_same_site) || is_among_jobs()) {
        return None;
    }
    Some(format!("{to} was not allowed for this call: {}", decision.reason))
}
