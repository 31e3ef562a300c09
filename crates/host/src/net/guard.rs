//! Which hosts and addresses one call may reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use super::address::{is_localhost, literal, names_private};
use super::rules::HostPattern;
use super::{NetworkRules, is_public, listeners};
use crate::{Result, Standing, bail};

/// A host and a port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    /// In lower case, with no final dot; an IPv6 address in brackets.
    pub host: String,
    /// The port.
    pub port: u16,
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if matches!(self.port, 80 | 443) { f.write_str(&self.host) } else { write!(f, "{}:{}", self.host, self.port) }
    }
}

/// Gives the gate's objection to a destination that the call did not name, such as a redirect's.
pub type Permits = Arc<dyn Fn(&Destination) -> Option<String> + Send + Sync>;

/// One call's access to the network.
#[derive(Clone)]
pub struct Guard {
    /// The settings.
    pub rules: Arc<NetworkRules>,
    /// What the call named and the gate allowed.
    pub named: Vec<Destination>,
    /// The gate's word on any other destination.
    pub permits: Permits,
    /// The supervisors of the session's running jobs.
    pub supervisors: Vec<i32>,
}

fn any(patterns: &[HostPattern], host: &str, port: u16) -> bool {
    patterns.iter().any(|pattern| pattern.matches(host, port))
}

impl Destination {
    /// Its addresses, if they need no look-up.
    pub(super) fn known_addresses(&self) -> Option<Vec<IpAddr>> {
        let loopback =
            || is_localhost(&self.host).then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        literal(&self.host).map(|address| vec![address]).or_else(loopback)
    }
}

impl Guard {
    /// How a destination stands by its name alone. `Outside` is a private one that only a person can open.
    pub fn standing(&self, to: &Destination) -> Standing {
        let NetworkRules { allow_hosts, deny_hosts, allow_private } = &*self.rules;
        let is_opened = || {
            any(allow_private, &to.host, to.port)
                || !self.opened(to, &to.known_addresses().unwrap_or_default()).is_empty()
        };
        match () {
            () if any(deny_hosts, &to.host, to.port) => Standing::Barred("is in network.deny_hosts".into()),
            () if !allow_hosts.is_empty() && !any(allow_hosts, &to.host, to.port) => {
                Standing::Barred("is not in network.allow_hosts".into())
            }
            () if names_private(&to.host) && !is_opened() => Standing::Outside,
            () => Standing::Inside,
        }
    }

    /// Those of the private `addresses` that the settings or a job of the session open.
    fn opened(&self, to: &Destination, addresses: &[IpAddr]) -> Vec<IpAddr> {
        let of_jobs = if addresses.iter().any(IpAddr::is_loopback) {
            listeners::of_jobs(&self.supervisors, to.port)
        } else {
            Vec::new()
        };
        let is_open = |address: &&IpAddr| {
            of_jobs.contains(address) || any(&self.rules.allow_private, &address.to_string(), to.port)
        };
        addresses.iter().filter(is_open).copied().collect()
    }

    /// Fails unless the call may go to this name. Nothing has been looked up yet, since a look-up is a message too.
    pub fn admit_name(&self, to: &Destination) -> Result<()> {
        match self.standing(to) {
            Standing::Barred(reason) => bail!(Denied, "{to} {reason}"),
            _ if self.named.contains(to) => Ok(()),
            Standing::Outside => {
                bail!(Denied, "{to} is a private address; add it to network.allow_private to allow it")
            }
            Standing::Inside => (self.permits)(to).map_or(Ok(()), |reason| Err(crate::error!(Denied, "{reason}"))),
        }
    }

    /// Those of a name's addresses that may be connected to.
    pub fn admit_addresses(&self, to: &Destination, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>> {
        addresses.retain(|address| !any(&self.rules.deny_hosts, &address.to_string(), to.port));
        // A person's approval of a public-looking name says nothing about where it leads.
        let is_approved = self.named.contains(to) && self.standing(to) == Standing::Outside;
        if !is_approved && !any(&self.rules.allow_private, &to.host, to.port) {
            let opened = self.opened(to, &addresses);
            addresses.retain(|&address| is_public(address) || opened.contains(&address));
        }
        if addresses.is_empty() {
            bail!(Denied, "{to} leads to a private or denied address; add it to network.allow_private to allow it");
        }
        Ok(addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_name_is_held_to_its_public_addresses() {
        let to = Destination { host: "example.com".into(), port: 443 };
        let guard = Guard {
            rules: Arc::default(),
            named: vec![to.clone()],
            permits: Arc::new(|_| None),
            supervisors: Vec::new(),
        };
        let (public, private) = (IpAddr::from([1, 1, 1, 1]), IpAddr::from([169, 254, 169, 254]));
        assert_eq!(guard.admit_addresses(&to, vec![private, public]), Ok(vec![public]));
        assert!(guard.admit_addresses(&to, vec![private]).is_err());
    }
}
