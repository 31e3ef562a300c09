//! The gate's part in the proxies of one call's programs: making them, and keeping the audit log's list of hosts.

use std::sync::{Arc, Mutex, Weak};

use tokio::runtime::Handle;
use toolrack_api::Verdict;
use toolrack_api::backend::AnyApprover;
use toolrack_exec::{Command, Gateway, Trust};
use toolrack_net::Destination;
use toolrack_net::proxy::{Credentials, Proxy};
use toolrack_types::{Tier, lock, warn};

use super::command_hosts::CommandHosts;
use crate::{Engine, SessionState, audit};

/// Of each list in the call's own line. Later hosts get lines of their own.
const MAX_LISTED_HOSTS: usize = 50;
/// A program that walks through names must not fill the memory or the log.
const MAX_AUDITED_HOSTS: usize = 2000;

/// What the programs of one call share. They may outlive it, and must not keep the session alive.
pub(super) struct CallNetwork {
    pub session: Weak<SessionState>,
    pub engine: Weak<Engine>,
    pub tool: String,
    pub tier: Tier,
    /// The hosts that the gate allowed with the call.
    pub named: Vec<Destination>,
    /// The settings had some hosts that commands may reach.
    pub has_saved_hosts: bool,
    /// A script made the call, so nobody is ever asked.
    pub is_scripted: bool,
    pub credentials: Arc<Credentials>,
    pub runtime: Handle,
    pub state: Mutex<CallState>,
}

#[derive(Default)]
pub(super) struct CallState {
    /// Who is asked while the call runs.
    pub approver: Option<Arc<dyn AnyApprover>>,
    /// The call has not been audited yet.
    pub is_running: bool,
    /// Each host that was let through or refused.
    pub seen: Vec<Contact>,
}

#[derive(PartialEq)]
pub(super) struct Contact {
    to: Destination,
    is_allowed: bool,
}

pub(super) struct CallGateway(pub Arc<CallNetwork>);

impl Gateway for CallGateway {
    fn proxy_for(&self, command: &Command, trust: Trust) -> Arc<Proxy> {
        let call = &self.0;
        // A profile is for the user's commands. A server has its own keys.
        let credentials = if trust == Trust::Service { Arc::default() } else { call.credentials.clone() };
        let judge = Arc::new(CommandHosts::new(call.clone(), command, trust));
        Arc::new(Proxy::new(judge, credentials, call.runtime.clone()))
    }
}

impl CallNetwork {
    /// Who is asked now. Once the call has returned, that is whoever waits for the whole session.
    pub fn approver(&self) -> Option<Arc<dyn AnyApprover>> {
        if self.is_scripted {
            return None;
        }
        let of_call = lock(&self.state).approver.clone();
        of_call.or_else(|| toolrack_api::backend::Backend::prompters(&*self.session.upgrade()?).approver)
    }

    /// Puts the hosts so far in the call's line of the audit log.
    pub fn end_call(&self, record: &mut audit::Entry) {
        let mut state = lock(&self.state);
        state.approver = None;
        state.is_running = false;
        for contact in state.seen.iter().take(MAX_LISTED_HOSTS) {
            record.add_host(&contact.to, contact.is_allowed);
        }
    }

    /// Notes a connection for the audit log, once for each host.
    pub fn note(&self, to: &Destination, is_allowed: bool) {
        let contact = Contact { to: to.clone(), is_allowed };
        let mut state = lock(&self.state);
        if state.seen.contains(&contact) || state.seen.len() == MAX_AUDITED_HOSTS {
            return;
        }
        state.seen.push(contact);
        if !state.is_running || state.seen.len() > MAX_LISTED_HOSTS {
            drop(state);
            self.audit(to, is_allowed, None);
        }
    }

    /// Writes a line that is about one connection.
    pub fn audit(&self, to: &Destination, is_allowed: bool, approval: Option<String>) {
        let Some(engine) = self.engine.upgrade() else { return };
        let mut record = audit::Entry::new(&self.tool, &serde_json::Value::Null);
        record.workspace = engine.roots.base().display().to_string();
        if let Some(session) = self.session.upgrade() {
            record.caller = session.caller.name().into();
            record.channel = session.caller.channel().map(Into::into);
        }
        record.verdict = Some(match (&approval, is_allowed) {
            (Some(_), _) => Verdict::Ask,
            (None, true) => Verdict::Allow,
            (None, false) => Verdict::Deny,
        });
        record.reason = Some("a program that it started made this connection".into());
        record.approval = approval;
        record.ok = is_allowed;
        record.add_host(to, is_allowed);
        if let Err(error) = record.append(&engine, &engine.settings()) {
            warn(format_args!("the audit log cannot be written: {error}"));
        }
    }
}
