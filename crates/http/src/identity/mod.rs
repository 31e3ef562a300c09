//! Who is calling: the server's own token, a named token, or a token of the company's identity provider.

mod oidc;
mod provider;
pub(crate) mod sign_in;
mod token_stores;
mod tokens;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use toolrack_api::util::{lock, sha256};
use toolrack_api::{Caller, Result, bail};
use toolrack_engine::Engine;

pub(crate) use self::oidc::{Oidc, OidcSettings};
use self::tokens::TRUSTED_TIME;
pub use self::tokens::{NamedToken, Tokens};

/// What a caller may do. Each role has the rights of those before it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Calls tools, and sees their own calls.
    User,
    /// Also answers everyone's approvals, and undoes changes.
    Approver,
    /// Also changes settings, and sees everyone's calls.
    Admin,
}

/// A caller whose token has been checked.
#[derive(Debug, Clone, Deserialize, Serialize)]
pub(crate) struct Identity {
    pub name: String,
    pub role: Role,
    /// If there are any, the caller works only in these, by default in the first.
    pub channels: Vec<String>,
    /// That of a named token, by which its removal is noticed.
    #[serde(skip)]
    pub token_hash: Option<String>,
    /// In Unix seconds.
    pub expires: Option<u64>,
}

impl Identity {
    /// Whoever has the server's own token.
    pub fn owner() -> Self {
        let name = Caller::local().name().into();
        Self { name, role: Role::Admin, channels: Vec::new(), token_hash: None, expires: None }
    }

    pub fn is_owner(&self) -> bool {
        self.name == Caller::local().name()
    }

    pub fn require(&self, role: Role) -> Result<()> {
        if self.role < role {
            bail!(Denied, "this needs the role {role}, and {} has the role {}", self.name, self.role);
        }
        Ok(())
    }

    /// The channel to work in, if the request names `wanted`.
    pub fn channel<'a>(&'a self, wanted: Option<&'a str>) -> Result<Option<&'a str>> {
        match wanted.filter(|id| !id.is_empty()) {
            None => Ok(self.channels.first().map(String::as_str)),
            Some(id) if self.channels.is_empty() || self.channels.iter().any(|own| own == id) => Ok(Some(id)),
            Some(_) => bail!(Denied, "{} may only use the channels {}", self.name, self.channels.join(", ")),
        }
    }
}

/// Why a token gives no identity.
pub(crate) enum Rejection {
    /// Another token may do. It has the reason.
    Invalid(String),
    /// The token is good but has no rights, or it cannot be checked now.
    Other(toolrack_api::Error),
}

impl From<toolrack_api::Error> for Rejection {
    fn from(error: toolrack_api::Error) -> Self {
        Self::Other(error)
    }
}

pub(crate) struct Authenticator {
    /// Hashes are compared, so that the time taken says nothing about the token.
    own_token_hash: String,
    engine: Arc<Engine>,
    pub oidc: Option<Oidc>,
    /// Strangers' requests must not take all the blocking threads while the database is slow.
    lookups: tokio::sync::Semaphore,
    /// Named tokens by their hashes, each with when the store was asked for it.
    recent: Mutex<HashMap<String, (NamedToken, Instant)>>,
    /// `toolrack console` is for the machine's user alone.
    takes_others: bool,
}

impl Authenticator {
    const MAX_LOOKUPS: usize = 4;

    pub fn new(own_token: &str, engine: Arc<Engine>, oidc: Option<Oidc>, takes_others: bool) -> Self {
        let lookups = tokio::sync::Semaphore::new(Self::MAX_LOOKUPS);
        Self {
            own_token_hash: sha256(own_token.as_bytes()),
            engine,
            oidc,
            lookups,
            recent: Mutex::default(),
            takes_others,
        }
    }

    pub async fn identify(&self, token: &str) -> Result<Identity, Rejection> {
        let hash = sha256(token.as_bytes());
        if hash == self.own_token_hash {
            return Ok(Identity::owner());
        }
        if self.takes_others && token.starts_with(tokens::PREFIX) {
            if let Some(found) = self.find_named(hash).await? {
                let NamedToken { name, role, channels, hash, .. } = found;
                return Ok(Identity { name, role, channels, token_hash: Some(hash), expires: None });
            }
        } else if self.takes_others
            && let Some(oidc) = &self.oidc
        {
            return oidc.identify(token).await;
        }
        Err(Rejection::Invalid("this token is not known".into()))
    }

    async fn find_named(&self, hash: String) -> Result<Option<NamedToken>> {
        if let Some((token, asked)) = lock(&self.recent).get(&hash)
            && asked.elapsed() < TRUSTED_TIME
        {
            return Ok(Some(token.clone()));
        }

        let _turn = self.lookups.acquire().await;
        let tokens = Tokens::of(&self.engine)?;
        // It is from before the look-up, since the token may be removed right after the store has answered.
        let asked = Instant::now();
        let found = crate::api::off_thread(move || tokens.find(&hash)).await?;
        if let Some(token) = &found {
            let mut recent = lock(&self.recent);
            recent.retain(|_, (_, asked)| asked.elapsed() < TRUSTED_TIME);
            recent.insert(token.hash.clone(), (token.clone(), asked));
        }
        Ok(found)
    }
}
