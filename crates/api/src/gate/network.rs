//! The network guard of one call, which carries the gate's verdict on to wherever a redirect leads.

use std::sync::Arc;

use toolrack_net::{Destination, Permit};
use toolrack_policy::{DecisionBasis, HostUse, Intent, Reach, Verdict};

use crate::session::SessionState;
use crate::settings::Settings;

/// `allowed` is the call that the gate let through. Without one, the guard admits nothing.
pub(crate) fn guard(session: &SessionState, settings: &Arc<Settings>, allowed: Option<Arc<Intent>>) -> Permit {
    let hosts = allowed.iter().flat_map(|intent| &intent.hosts);
    let named = hosts.map(|used| Destination { host: used.host.clone(), port: used.port }).collect();
    let (rules, settings) = (settings.network.clone(), settings.clone());
    let permits = move |to: &Destination| {
        let Some(allowed) = &allowed else { return Some("this call was not allowed to use the network".into()) };
        let hosts = vec![HostUse { host: to.host.clone(), port: to.port, reach: Reach::Inside }];
        let decision = settings.policy.judge(&Intent { hosts, paths: Vec::new(), ..Intent::clone(allowed) });
        // Whoever allowed a site expects it to move between http and https, or to add or drop its www.
        let is_same_site = |used: &HostUse| {
            used.host.trim_start_matches("www.") == to.host.trim_start_matches("www.") && matches!(to.port, 80 | 443)
        };
        let passes = decision.verdict == Verdict::Allow
            || (decision.ground != DecisionBasis::Forbidden && allowed.hosts.iter().any(is_same_site));
        (!passes).then(|| format!("{to} was not allowed for this call: {}", decision.reason))
    };
    let connections = session.rack.state();
    let (objection, supervisors) = (Arc::new(permits), session.processes.supervisors());
    Permit { rules, named, any_host: true, objection, is_service: Arc::new(|_| true), supervisors, connections }
}
