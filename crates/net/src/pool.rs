//! Keeping connections open from one request to the next.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use reqwest::{Client, redirect, retry};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use toolrack_types::{Result, error, lock};
use url::{Origin, Url};

use crate::client::{CONNECT_TIMEOUT, Route};

const MAX_CLIENTS: usize = 16;
const MAX_IDLE_PER_HOST: usize = 4;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const USER_AGENT: &str = concat!("Mozilla/5.0 (compatible; toolrack/", env!("CARGO_PKG_VERSION"), ")");

/// A connection serves only requests for which the very same addresses were admitted.
#[derive(PartialEq)]
struct Key {
    origin: Origin,
    addresses: Vec<IpAddr>,
    is_proxied: bool,
}

/// One client for each key, the most recently used last.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<(Key, Client)>>);

impl Pool {
    /// A client that can reach only the route's addresses, or else the system's proxy.
    pub fn client(&self, url: &Url, route: &Route) -> Result<Client> {
        let mut addresses = route.addresses.clone();
        addresses.sort_unstable();
        let key = Key { origin: url.origin(), addresses, is_proxied: route.proxy.is_some() };

        let mut clients = lock(&self.0);
        let client = match clients.iter().position(|(known, _)| *known == key) {
            Some(at) => clients.remove(at).1,
            None => new_client(url, route)?,
        };
        if clients.len() == MAX_CLIENTS {
            clients.remove(0);
        }
        clients.push((key, client.clone()));
        Ok(client)
    }
}

fn new_client(url: &Url, route: &Route) -> Result<Client> {
    let has_secure_proxy = route.proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
    let mut builder = Client::builder()
        .tls_backend_preconfigured(tls(url.scheme() == "https" || has_secure_proxy)?)
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST);
    if route.proxy.is_none() {
        let port = url.port_or_known_default().unwrap_or(0);
        let pinned: Vec<SocketAddr> = route.addresses.iter().map(|&address| (address, port).into()).collect();
        builder = builder.no_proxy().resolve_to_addrs(url.host_str().unwrap_or_default(), &pinned);
    }
    builder.build().map_err(|cause| error!(Failed, "cannot set up a connection: {cause}").with_source(cause))
}

/// The system's certificates take milliseconds to load, so they are loaded once, and only for https.
pub(crate) fn tls(with_roots: bool) -> Result<ClientConfig> {
    static CONFIGS: [OnceLock<Result<ClientConfig, rustls::Error>>; 2] = [const { OnceLock::new() }; 2];
    let config = CONFIGS[usize::from(with_roots)].get_or_init(|| new_tls(with_roots));
    config.clone().map_err(|cause| {
        error!(Unavailable, "the system's certificates cannot be used: {cause}; install them, or set SSL_CERT_FILE")
    })
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no more than a C compiler")]
pub(crate) fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn new_tls(with_roots: bool) -> Result<ClientConfig, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions()?;
    let verifying = if with_roots {
        builder.with_platform_verifier()?
    } else {
        builder.with_root_certificates(RootCertStore::empty())
    };
    let mut config = verifying.with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}
