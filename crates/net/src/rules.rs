//! The `[network]` and `[auth_profiles]` settings.

use std::net::IpAddr;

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
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    host: String,
    block: Option<(IpAddr, u32)>,
    port: Option<u16>,
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong =
            || format!("{text:?} is no host; write example.com, *.example.com, localhost:3000 or 10.0.0.0/8, in ASCII");
        let lower = text.trim().to_ascii_lowercase();
        let (host, port) = match lower.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| wrong())?)),
            None => (&*lower, None),
        };
        let (host, length) = host.split_once('/').map_or((host, None), |(host, length)| (host, Some(length)));
        let block = literal(host).map(|address| {
            let whole = if address.is_ipv4() { 32 } else { 128 };
            let length = length.map_or(Some(whole), |length| length.parse().ok().filter(|length| *length <= whole));
            length.map(|length| (address, whole - length)).ok_or_else(wrong)
        });
        let name = host.strip_prefix("*.").unwrap_or(host);
        let is_name = length.is_none()
            && !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if block.is_none() && !is_name {
            return Err(wrong());
        }
        Ok(Self { host: host.trim_matches('.').into(), block: block.transpose()?, port })
    }
}

impl HostPattern {
    /// A name covers its subdomains too.
    pub fn matches(&self, host: &str, port: u16) -> bool {
        let is_below = |domain: &str| host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'));
        let fits = match (literal(host), self.block) {
            (Some(address), Some((block, free))) => (bits(address) ^ bits(block)).checked_shr(free).unwrap_or(0) == 0,
            (Some(address), None) => {
                is_localhost(&self.host) && (address == IpAddr::from([127, 0, 0, 1]) || bits(address) == 1)
            }
            (None, _) => host == self.host || is_below(self.host.trim_start_matches("*.")),
        };
        fits && self.port.is_none_or(|wanted| wanted == port)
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
}

impl AuthProfile {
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
