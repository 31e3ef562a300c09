//! From a server's address to its provider: RFC 9728, then RFC 8414 or OpenID Connect's discovery.

use serde::Deserialize;
use toolrack_api::net::Url;
use toolrack_api::{Result, bail};

use super::provider::Network;

/// The scope that asks for a refresh token.
pub(super) const OFFLINE_ACCESS: &str = "offline_access";

/// What a server says of itself.
#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

/// What a provider says of itself.
#[derive(Deserialize)]
pub(super) struct ProviderMetadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

fn has(list: Option<&Vec<String>>, word: &str) -> bool {
    list.is_some_and(|list| list.iter().any(|item| item == word))
}

impl ProviderMetadata {
    pub fn takes_clients_without_secret(&self) -> bool {
        let ways = self.token_endpoint_auth_methods_supported.as_ref();
        ways.is_none() || has(ways, "none")
    }

    pub fn way_to_send_secret(&self) -> &'static str {
        let ways = self.token_endpoint_auth_methods_supported.as_ref();
        if ways.is_none() || has(ways, "client_secret_basic") { "client_secret_basic" } else { "client_secret_post" }
    }
}

pub(super) struct Discovered {
    /// The server's name for itself, for which alone a token is to be good.
    pub resource: String,
    pub provider: ProviderMetadata,
    /// Those that the server asks for, with spaces between.
    scopes: String,
}

impl Discovered {
    /// `chosen` is the person's own.
    pub fn scope(&self, chosen: Option<&str>) -> String {
        let scope = chosen.unwrap_or(&self.scopes);
        // With no scope the provider gives its default, which this one alone would replace.
        let may_add = !scope.is_empty() && !scope.contains(OFFLINE_ACCESS);
        if may_add && has(self.provider.scopes_supported.as_ref(), OFFLINE_ACCESS) {
            return format!("{scope} {OFFLINE_ACCESS}");
        }
        scope.into()
    }
}

pub(super) async fn discover(network: &Network) -> Result<Discovered> {
    let server = &network.server;
    let challenge = network.challenge().await?;

    let mut addresses: Vec<String> = parameter(&challenge, "resource_metadata").into_iter().collect();
    addresses.push(well_known(server, "oauth-protected-resource", server.path()));
    addresses.push(well_known(server, "oauth-protected-resource", ""));
    // A server of 2025-03-26 has no such document, and is its own provider.
    let metadata = network.first_document(&addresses).await?.unwrap_or_else(|| ResourceMetadata {
        resource: format!("{}{}", server.origin().ascii_serialization(), server.path().trim_end_matches('/')),
        authorization_servers: vec![server.origin().ascii_serialization()],
        scopes_supported: None,
    });

    // Otherwise a server could have the person fetch it a token for another.
    if !Url::parse(&metadata.resource).is_ok_and(|resource| covers(&resource, server)) {
        bail!(Denied, "the server asks for a token for {:.200}, which is not its own address", metadata.resource);
    }
    let Some(issuer) = metadata.authorization_servers.first() else {
        bail!(Unsupported, "the server names no provider to sign in at");
    };
    let provider = provider_at(issuer, network).await?;
    let scopes =
        parameter(&challenge, "scope").unwrap_or_else(|| metadata.scopes_supported.unwrap_or_default().join(" "));
    Ok(Discovered { resource: metadata.resource, provider, scopes })
}

async fn provider_at(issuer: &str, network: &Network) -> Result<ProviderMetadata> {
    let url = network.checked(issuer)?;
    let addresses = [
        well_known(&url, "oauth-authorization-server", url.path()),
        well_known(&url, "openid-configuration", url.path()),
        format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')),
    ];
    let Some(provider): Option<ProviderMetadata> = network.first_document(&addresses).await? else {
        bail!(Unsupported, "{issuer:.200} offers no OAuth sign-in; give the server its key in headers.Authorization");
    };
    if provider.issuer.trim_end_matches('/') != issuer.trim_end_matches('/') {
        bail!(Denied, "the provider at {issuer:.200} claims to be {:.200}", provider.issuer);
    }
    if !has(provider.code_challenge_methods_supported.as_ref(), "S256") {
        bail!(Unsupported, "{issuer:.200} does not offer PKCE, without which a sign-in can be stolen");
    }
    Ok(provider)
}

fn well_known(url: &Url, name: &str, path: &str) -> String {
    format!("{}/.well-known/{name}{}", url.origin().ascii_serialization(), path.trim_end_matches('/'))
}

fn covers(resource: &Url, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == server.origin() && folder(server).starts_with(&folder(resource))
}

/// One parameter of a `WWW-Authenticate` header, quoted or not.
fn parameter(challenge: &str, name: &str) -> Option<String> {
    let key = format!("{name}=");
    let (at, _) = challenge.match_indices(&key).find(|(at, _)| challenge[..*at].ends_with([' ', ',']))?;
    let rest = &challenge[at + key.len()..];
    let value = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ' ']).next(),
    };
    value.map(String::from)
}
