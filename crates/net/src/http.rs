//! The handle through which a call uses the network, and what it lets through.

#![cfg_attr(not(feature = "http"), allow(dead_code, reason = "without the client, hosts are only judged"))]

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use toolrack_types::{Result, Standing, bail, lock};

use crate::address::names_private;
use crate::{Destination, HostPattern, NetworkRules, is_public};

/// Gives the gate's objection, if it has one, to a destination that the call did not name.
pub type Objection = Arc<dyn Fn(&Destination) -> Option<String> + Send + Sync>;
/// Says whether a destination is a service.
pub type ServiceTest = Arc<dyn Fn(&Destination) -> bool + Send + Sync>;

/// Gives the loopback addresses at which a job of the session listens on a port.
pub type JobServers = Arc<dyn Fn(u16) -> Vec<IpAddr> + Send + Sync>;

/// The open connections that calls share. They belong to one Tokio runtime.
#[derive(Default)]
pub struct Connections {
    #[cfg(feature = "http")]
    pub(crate) pool: crate::pool::Pool,
    /// The addresses that services have lately named in their answers, the latest last.
    linked: Mutex<Vec<Link>>,
}

#[derive(PartialEq)]
struct Link {
    service: Destination,
    named: Destination,
}

impl Connections {
    /// Takes the addresses of all URLs in a service's answer for services too.
    pub(crate) fn trust_links_in(&self, service: &Destination, answer: &[u8]) {
        const MAX_LINKED: usize = 64;
        let text = String::from_utf8_lossy(answer).replace("\\/", "/");
        let mut linked = lock(&self.linked);
        for word in text.split(|c: char| c == '"' || c.is_whitespace()).filter(|word| word.contains("://")) {
            let Ok(url) = url::Url::parse(word) else { continue };
            let link = Link { service: service.clone(), named: Destination::from(&url) };
            linked.retain(|known| *known != link);
            if linked.len() == MAX_LINKED {
                linked.remove(0);
            }
            linked.push(link);
        }
    }

    /// The services that have named this address in an answer whose links are trusted.
    pub fn services_that_named(&self, to: &Destination) -> Vec<Destination> {
        lock(&self.linked).iter().filter(|link| link.named == *to).map(|link| link.service.clone()).collect()
    }
}

/// What the gate allowed a call to reach.
#[derive(Clone)]
pub struct Permit {
    /// The `[network]` settings.
    pub rules: Arc<NetworkRules>,
    /// What the plan named.
    pub named: Vec<Destination>,
    /// The plan said that it cannot name all its hosts. Otherwise only a redirect leads beyond `named`.
    pub any_host: bool,
    /// Judges what the plan did not name.
    pub objection: Objection,
    /// The services that it may reach.
    pub is_service: ServiceTest,
    /// The servers of the session's jobs, which may be reached.
    pub job_servers: JobServers,
    /// The named hosts may lead to private addresses, since no model chose their names.
    pub trusts_names: bool,
    /// Where connections are kept.
    pub connections: Arc<Connections>,
}

/// One call's access to the network: the hosts that its plan named, and the services of the settings.
#[derive(Clone)]
pub struct Http {
    pub(crate) permit: Permit,
}

/// Why a destination is wanted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The tool chose it.
    Request,
    /// A server sent the tool there.
    Redirect,
    /// The tool says that it is a service.
    Service,
}

fn any_matches(patterns: &[HostPattern], host: &str, port: u16) -> bool {
    patterns.iter().any(|pattern| pattern.matches(host, port))
}

impl Permit {
    /// The handle with these rights.
    pub fn into_http(self) -> Http {
        Http { permit: self }
    }

    /// How a destination stands by its name alone. `Outside` is a private one that only a person can open.
    pub fn standing(&self, to: &Destination) -> Standing {
        let NetworkRules { allow_hosts, deny_hosts, allow_private } = &*self.rules;
        if any_matches(deny_hosts, &to.host, to.port) {
            return Standing::Barred("is in network.deny_hosts".into());
        }
        if !allow_hosts.is_empty() && !any_matches(allow_hosts, &to.host, to.port) {
            return Standing::Barred("is not in network.allow_hosts".into());
        }
        if !names_private(&to.host) || any_matches(allow_private, &to.host, to.port) {
            return Standing::Inside;
        }
        let addresses = to.known_addresses().unwrap_or_default();
        if self.opened(to, &addresses).is_empty() { Standing::Outside } else { Standing::Inside }
    }

    /// Whether a job of the session listens there.
    pub fn is_job_server(&self, to: &Destination) -> bool {
        let addresses = to.known_addresses().unwrap_or_default();
        if !addresses.iter().any(IpAddr::is_loopback) {
            return false;
        }
        (self.job_servers)(to.port).iter().any(|address| addresses.contains(address))
    }

    /// Those of the private `addresses` that the settings or a job of the session open.
    fn opened(&self, to: &Destination, addresses: &[IpAddr]) -> Vec<IpAddr> {
        let mut of_jobs = Vec::new();
        if addresses.iter().any(IpAddr::is_loopback) {
            of_jobs = (self.job_servers)(to.port);
        }
        let mut opened = addresses.to_vec();
        opened.retain(|address| {
            of_jobs.contains(address) || any_matches(&self.rules.allow_private, &address.to_string(), to.port)
        });
        opened
    }

    /// Fails unless the call may go to this name. Nothing has been looked up yet, since a look-up is a message too.
    pub(crate) fn admit_name(&self, to: &Destination, purpose: Purpose) -> Result<()> {
        if purpose == Purpose::Service {
            if !(self.is_service)(to) {
                bail!(Denied, "{to} is no service of the settings that this call may reach");
            }
            return Ok(());
        }
        let standing = self.standing(to);
        if let Standing::Barred(reason) = standing {
            bail!(Denied, "{to} {reason}");
        }
        if self.named.contains(to) {
            return Ok(());
        }
        if purpose == Purpose::Request && !self.any_host {
            bail!(Denied, "{to} is not a host that the call's plan named");
        }
        if standing == Standing::Outside {
            bail!(Denied, "{to} is a private address; add it to network.allow_private to allow it");
        }
        match (self.objection)(to) {
            Some(reason) => bail!(Denied, "{reason}"),
            None => Ok(()),
        }
    }

    /// Those of a name's addresses that may be connected to.
    pub(crate) fn admit_addresses(&self, to: &Destination, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>> {
        addresses.retain(|address| !any_matches(&self.rules.deny_hosts, &address.to_string(), to.port));
        // A person's approval of a public-looking name says nothing about where it leads.
        let is_approved = self.named.contains(to) && (self.trusts_names || self.standing(to) == Standing::Outside);
        if !is_approved && !any_matches(&self.rules.allow_private, &to.host, to.port) {
            let opened = self.opened(to, &addresses);
            addresses.retain(|&address| is_public(address) || opened.contains(&address));
        }
        if addresses.is_empty() {
            bail!(Denied, "{to} leads to a private or denied address; add it to network.allow_private to allow it");
        }
        Ok(addresses)
    }
}

impl Http {
    /// This handle, with none of its named hosts but `kept`. The others are then judged like any that was not named.
    pub fn naming_only(&self, kept: Option<&Destination>) -> Self {
        let mut permit = self.permit.clone();
        permit.named.retain(|destination| Some(destination) == kept);
        permit.into_http()
    }

    /// A handle for the sign-in of `service`, which says itself where that is.
    ///
    /// It reaches any public host that the host lists allow, and as a service any port of that service's own host.
    pub fn for_sign_in_at(&self, service: &Destination) -> Result<Self> {
        self.permit.admit_name(service, Purpose::Service)?;
        let host = service.host.clone();
        let mut permit = self.permit.clone();
        permit.any_host = true;
        permit.objection = Arc::new(|_| None);
        permit.is_service = Arc::new(move |to| to.host == host);
        Ok(permit.into_http())
    }

    /// This handle, which may also reach the hosts that were named for `earlier`. It is for a tool that keeps a page open
    /// from one call to the next.
    pub fn with_hosts_of(&self, earlier: &Self) -> Self {
        let mut permit = self.permit.clone();
        for destination in &earlier.permit.named {
            if !permit.named.contains(destination) {
                permit.named.push(destination.clone());
            }
        }
        permit.into_http()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permit_for(named: &Destination) -> Permit {
        Permit {
            rules: Arc::default(),
            named: vec![named.clone()],
            any_host: false,
            objection: Arc::new(|_| None),
            is_service: Arc::new(|_| false),
            job_servers: Arc::new(|_| Vec::new()),
            trusts_names: false,
            connections: Arc::default(),
        }
    }

    #[test]
    fn a_public_name_is_held_to_its_public_addresses() {
        let to = Destination { host: "example.com".into(), port: 443 };
        let public = IpAddr::from([1, 1, 1, 1]);
        let private = IpAddr::from([169, 254, 169, 254]);
        assert_eq!(permit_for(&to).admit_addresses(&to, vec![private, public]), Ok(vec![public]));
        assert!(permit_for(&to).admit_addresses(&to, vec![private]).is_err());
    }

    #[test]
    fn only_a_redirect_leads_to_a_host_that_was_not_named() {
        let permit = permit_for(&Destination { host: "example.com".into(), port: 443 });
        let other = Destination { host: "example.org".into(), port: 443 };
        let admitted =
            [Purpose::Request, Purpose::Service, Purpose::Redirect].map(|why| permit.admit_name(&other, why).is_ok());
        assert_eq!(admitted, [false, false, true]);
    }
}
