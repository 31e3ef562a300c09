//! The `[network]` and `[auth_profiles]` settings.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::Deserialize;

use super::address::{is_localhost, literal};

/// The `[network]` settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NetworkRules {
    /// The private addresses that may be reached.
    pub allow_private: Vec<HostPattern>,
    pub(super) allow_hosts: Vec<HostPattern>,
    pub(super) deny_hosts: Vec<HostPattern>,
}

/// A host, `*.domain`, an address or a block of addresses, with or without a port.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    host: String,
    block: Option<Block>,
    port: Option<u16>,
}

/// The addresses that differ from one only in their last bits.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Block {
    address: IpAddr,
    free_bits: u32,
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl Block {
    /// Reads `10.0.0.0/8`, or one address.
    fn parse(text: &str) -> Option<Self> {
        let Some((address, prefix_bits)) = text.split_once('/') else {
            return Some(Self { address: literal(text)?, free_bits: 0 });
        };
        let address = literal(address)?;
        let all_bits: u32 = if address.is_ipv4() { 32 } else { 128 };
        Some(Self { address, free_bits: all_bits.checked_sub(prefix_bits.parse().ok()?)? })
    }

    fn holds(self, address: IpAddr) -> bool {
        let differing = bits(address) ^ bits(self.address);
        differing.checked_shr(self.free_bits).unwrap_or(0) == 0
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text.trim().to_ascii_lowercase()).ok_or_else(|| {
            format!("{text:?} is no host; write example.com, *.example.com, localhost:3000 or 10.0.0.0/8, in ASCII")
        })
    }
}

impl HostPattern {
    fn parse(text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            // An IPv6 address has colons of its own.
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        let block = Block::parse(host);
        let name = host.strip_prefix("*.").unwrap_or(host);
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if block.is_none() && !is_name {
            return None;
        }
        Some(Self { host: host.trim_matches('.').into(), block, port })
    }

    /// The one host name that it spells out, if it is no address and has no wildcard.
    pub fn name(&self) -> Option<&str> {
        if self.block.is_none() && !self.host.starts_with('*') { Some(&self.host) } else { None }
    }

    /// A name covers its subdomains too.
    pub fn matches(&self, host: &str, port: u16) -> bool {
        if self.port.is_some_and(|wanted| wanted != port) {
            return false;
        }
        let Some(address) = literal(host) else {
            let domain = self.host.trim_start_matches("*.");
            return host == self.host || host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'));
        };
        match self.block {
            Some(block) => block.holds(address),
            None => is_localhost(&self.host) && (address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Bearer,
    Basic,
    Raw,
}

/// One `[auth_profiles.NAME]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuthProfile {
    /// The variable that holds the secret.
    pub secret_env: String,
    header: Option<String>,
    #[serde(default)]
    format: Format,
    /// The only URLs that it is sent to.
    pub url_prefixes: Vec<String>,
    /// The proxy adds it to the requests of commands.
    #[serde(default)]
    #[cfg_attr(not(feature = "http"), allow(dead_code, reason = "there is no proxy"))]
    pub(crate) commands: bool,
}

impl AuthProfile {
    #[cfg(feature = "http")]
    pub(crate) fn prefixes(&self) -> Vec<url::Url> {
        self.url_prefixes.iter().filter_map(|prefix| prefix.parse().ok()).collect()
    }

    /// The header's name and value, unless the variable is not set.
    pub fn header(&self) -> Option<(&str, String)> {
        let secret = std::env::var(&self.secret_env).ok().filter(|secret| !secret.trim().is_empty())?;
        let value = match self.format {
            Format::Bearer => format!("Bearer {}", secret.trim()),
            Format::Basic => format!("Basic {}", toolrack_types::base64(secret.trim().as_bytes())),
            Format::Raw => secret.trim().into(),
        };
        Some((self.header.as_deref().unwrap_or("Authorization"), value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_patterns() {
        for (pattern, host, port, matches) in [
            ("Example.com", "api.example.com", 443, true),
            ("example.com", "notexample.com", 443, false),
            ("*.example.com", "example.com", 443, false),
            ("localhost", "[::1]", 80, true),
            ("localhost:3000", "127.0.0.1", 3001, false),
            ("10.0.0.0/8", "10.9.9.9", 80, true),
            ("10.0.0.0/8", "11.0.0.1", 80, false),
            ("127.0.0.1", "[::ffff:7f00:1]", 80, true),
            ("[::1]:80", "::1", 80, true),
        ] {
            assert_eq!(
                HostPattern::try_from(pattern.to_owned()).unwrap().matches(host, port),
                matches,
                "{pattern} {host}"
            );
        }
        for wrong in ["", "https://example.com", "a/b", "10.0.0.0/33", "a:b"] {
            assert!(HostPattern::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }
}
