//! Where a request goes.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use toolrack_types::{Result, bail, error};
use url::Url;

use crate::address::{is_localhost, literal};

const MAX_URL_BYTES: usize = 16 << 10;

/// A host and a port.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Destination {
    /// In lower case, with no final dot; an IPv6 address in brackets.
    pub host: String,
    /// The port.
    pub port: u16,
}

impl Destination {
    /// Reads `example.com`, `localhost:5432` or a URL. Without a port it is that of https.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let url = if text.contains("://") { parse_url(text) } else { parse_url(&format!("https://{text}")) };
        match url {
            Ok(url) if !text.contains('*') => Ok(Self::from(&url)),
            _ => {
                bail!(InvalidArguments, "{text:.80} is no host; write example.com or localhost:5432, with no wildcard")
            }
        }
    }

    /// Whether allowing this allows `other` too. The ports of http and https count as one, as do the loopback's names.
    pub fn covers(&self, other: &Self) -> bool {
        let is_web = |to: &Self| matches!(to.port, 80 | 443);
        let is_loopback = |to: &Self| matches!(to.host.as_str(), "localhost" | "127.0.0.1" | "[::1]");
        let has_host = self.host == other.host || (is_loopback(self) && is_loopback(other));
        has_host && (self.port == other.port || (is_web(self) && is_web(other)))
    }

    /// Its addresses, if they need no look-up.
    pub(crate) fn known_addresses(&self) -> Option<Vec<IpAddr>> {
        if let Some(address) = literal(&self.host) {
            return Some(vec![address]);
        }
        is_localhost(&self.host).then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()])
    }
}

impl From<&Url> for Destination {
    fn from(url: &Url) -> Self {
        Self {
            host: url.host_str().unwrap_or_default().trim_end_matches('.').into(),
            port: url.port_or_known_default().unwrap_or(0),
        }
    }
}

impl From<SocketAddr> for Destination {
    fn from(address: SocketAddr) -> Self {
        let host = match address.ip() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        };
        Self { host, port: address.port() }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            80 | 443 => f.write_str(&self.host),
            port => write!(f, "{}:{port}", self.host),
        }
    }
}

/// Whether `text` is like `example.com/page` or `example.com:8080`.
fn starts_with_host(text: &str) -> bool {
    let authority = text.split(['/', '?', '#']).next().unwrap_or_default();
    let name = match authority.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => authority,
    };
    name.contains('.') && !name.starts_with('.') && name.chars().all(|c| c.is_alphanumeric() || "-.".contains(c))
}

/// Reads an http or https URL. One with no scheme that starts like a host is https.
pub fn parse_url(text: &str) -> Result<Url> {
    let no_url =
        || error!(InvalidArguments, "url must be a whole address of up to 16 KiB, such as https://example.com/page");
    let text = text.trim();
    if text.len() > MAX_URL_BYTES {
        return Err(no_url());
    }
    let whole = if starts_with_host(text) { format!("https://{text}") } else { text.into() };
    let url = Url::parse(&whole).map_err(|cause| no_url().with_source(cause))?;
    if !url.username().is_empty() || url.password().is_some() {
        bail!(Denied, "a URL cannot carry a user name or password; credentials come from an auth_profile");
    }
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ if url.cannot_be_a_base() => Err(no_url()),
        scheme => bail!(Denied, "only http and https can be fetched, not {scheme}; read opens local files"),
    }
}
