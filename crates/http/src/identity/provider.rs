//! What an identity provider publishes: its endpoints and its keys.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::Jwk;
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toolrack_api::util::lock;
use toolrack_api::{Result, bail, clip, error};
use url::Url;

use crate::client::{Trusting, client, root_cause};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// So long can a key that the provider has withdrawn still be taken.
const FRESH_TIME: Duration = Duration::from_secs(300);
/// While the provider is away, its last keys serve for this long.
const USABLE_TIME: Duration = Duration::from_secs(3600);
/// Tokens with made-up key ids must not have the provider asked more often.
const MIN_INTERVAL: Duration = Duration::from_secs(2);
const INTERVAL_WHILE_AWAY: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
pub(super) struct Endpoints {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
}

pub(super) struct Published {
    pub endpoints: Endpoints,
    keys: Vec<Jwk>,
    fetched: Instant,
}

impl Published {
    /// Without an id, any key may be the one.
    pub fn keys_with(&self, id: Option<&str>) -> impl Iterator<Item = &Jwk> {
        self.keys.iter().filter(move |key| id.is_none() || key.common.key_id.as_deref() == id)
    }
}

pub(super) struct Provider {
    issuer: String,
    pub client: Client,
    latest: Mutex<Option<Arc<Published>>>,
    /// When the last try ended, and how. It is locked during one.
    last_try: tokio::sync::Mutex<Option<(Instant, Result<()>)>>,
}

impl Provider {
    pub fn new(issuer: &str) -> Result<Self> {
        require_secure(issuer)?;
        let client = client(Trusting::System)?;
        Ok(Self { issuer: issuer.into(), client, latest: Mutex::default(), last_try: tokio::sync::Mutex::default() })
    }

    /// It is fetched again when it is old, or lacks the key with this id.
    pub async fn published(&self, key_id: Option<&str>) -> Result<Arc<Published>> {
        let younger_than = |age| lock(&self.latest).clone().filter(|latest| latest.fetched.elapsed() < age);
        if let Some(fresh) = younger_than(FRESH_TIME)
            && fresh.keys_with(key_id).next().is_some()
        {
            return Ok(fresh);
        }

        // A provider that hangs must not hold up every caller whose key is known.
        if let Some(usable) = younger_than(USABLE_TIME)
            && usable.keys_with(key_id).next().is_some()
            && self.is_being_asked_or_away()
        {
            return Ok(usable);
        }

        let mut last_try = self.last_try.lock().await;
        let outcome = match &*last_try {
            Some((time, outcome)) if time.elapsed() < MIN_INTERVAL => outcome.clone(),
            _ => {
                let outcome = self.fetch().await.map(|fetched| *lock(&self.latest) = Some(fetched.into()));
                *last_try = Some((Instant::now(), outcome.clone()));
                outcome
            }
        };
        younger_than(USABLE_TIME).ok_or_else(|| outcome.err().unwrap_or_else(|| away("it has no keys")))
    }

    fn is_being_asked_or_away(&self) -> bool {
        let Ok(last_try) = self.last_try.try_lock() else { return true };
        matches!(&*last_try, Some((time, Err(_))) if time.elapsed() < INTERVAL_WHILE_AWAY)
    }

    async fn fetch(&self) -> Result<Published> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }
        let address = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let endpoints: Endpoints = json_of(self.client.get(address)).await?;
        if endpoints.issuer != self.issuer {
            bail!(Unavailable, "the identity provider calls itself {}; put that in http.oidc.issuer", endpoints.issuer);
        }
        require_secure(&endpoints.jwks_uri)?;
        let set: KeySet = json_of(self.client.get(&endpoints.jwks_uri)).await?;
        // A key of an unknown kind must not spoil the others.
        let keys = set.keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect();
        Ok(Published { endpoints, keys, fetched: Instant::now() })
    }
}

/// Whoever could change the keys on their way could sign any token.
pub(super) fn require_secure(address: &str) -> Result<()> {
    let is_local = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if !Url::parse(address).is_ok_and(|url| url.scheme() == "https" || (url.scheme() == "http" && is_local(&url))) {
        bail!(InvalidArguments, "the identity provider's address {address} must start with https://");
    }
    Ok(())
}

pub(super) async fn json_of<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.timeout(REQUEST_TIMEOUT).send().await.map_err(|cause| away(&root_cause(&cause)))?;
    let status = response.status();
    let body = response.text().await.map_err(|cause| away(&root_cause(&cause)))?;
    if !status.is_success() {
        return Err(away(&format!("{status} {}", clip(&body, 200))));
    }
    serde_json::from_str(&body).map_err(|cause| away(&cause.to_string()))
}

fn away(cause: &str) -> toolrack_api::Error {
    error!(Unavailable, "the identity provider gives no usable answer: {cause}")
}
