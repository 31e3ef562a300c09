//! A server's tokens: `logins/NAME.json` in the private state, which every running toolrack shares.

#![expect(clippy::disallowed_methods, reason = "the private state is out of the file tools' reach")]

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use toolrack_api::fs::{Roots, create_private_dir, stored};
use toolrack_api::net::{Http, Url};
use toolrack_api::util::sha256;
use toolrack_api::{Context, Error, ErrorCode, Result, error};

use super::provider::{Client, Grant, Network};

const FORMAT: u64 = 1;
/// A token is renewed this long before its end, so that it does not end on the way.
const MARGIN_SECS: u64 = 30;

#[derive(Deserialize, Serialize)]
struct Login {
    format: u64,
    /// Of the server's address. If the settings give its name to another, that gets no token.
    url_sha256: String,
    resource: String,
    token_endpoint: String,
    client: Client,
    access_token: String,
    refresh_token: Option<String>,
    /// In seconds since 1970.
    expires_at: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Tokens {
    name: String,
    server: Url,
    file: PathBuf,
    http: Http,
}

fn file_of(name: &str, roots: &Roots) -> PathBuf {
    roots.folders.state.join("logins").join(format!("{name}.json"))
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn expiry_of(grant: &Grant) -> Option<u64> {
    let seconds = grant.expires_in.as_u64().or_else(|| grant.expires_in.as_str()?.parse().ok())?;
    Some(now().saturating_add(seconds))
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| error!(Failed, "{cause}"))?
}

/// Gives whether there were any.
pub(super) fn forget(name: &str, roots: &Roots) -> Result<bool> {
    let file = file_of(name, roots);
    match fs::remove_file(&file) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(Error::io(file.display(), &cause)),
    }
}

impl Tokens {
    pub fn of(name: &str, server: &Url, http: &Http, roots: &Roots) -> Self {
        Self { name: name.into(), server: server.clone(), file: file_of(name, roots), http: http.clone() }
    }

    pub(super) fn network(&self) -> Result<Network> {
        Network::around(&self.server, &self.http)
    }

    /// The token to send, if a person has signed in.
    pub async fn current(&self) -> Result<Option<String>> {
        let Some(login) = self.load().await? else { return Ok(None) };
        let is_ending = login.expires_at.is_some_and(|end| end <= now() + MARGIN_SECS);
        if is_ending && login.refresh_token.is_some() {
            return self.in_place_of(login.access_token).await.map(Some);
        }
        Ok(Some(login.access_token))
    }

    /// A newer token. The work goes on if the call is given up, since the provider may take a refresh token only once.
    pub async fn in_place_of(&self, old_token: String) -> Result<String> {
        let tokens = self.clone();
        let renewing = tokio::spawn(async move { tokens.renew(&old_token).await });
        renewing.await.map_err(|cause| error!(Failed, "{cause}"))?
    }

    /// Keeps a server that repeats its token from showing it to the model.
    pub async fn redact_in(&self, cx: &Context) {
        if let Ok(Some(login)) = self.load().await {
            cx.add_secret(&format!("{}_token", self.name), &login.access_token);
        }
    }

    pub(super) async fn keep(
        &self,
        resource: String,
        token_endpoint: String,
        client: Client,
        grant: Grant,
    ) -> Result<()> {
        let _lock = self.lock().await?;
        let expires_at = expiry_of(&grant);
        let Grant { access_token, refresh_token, .. } = grant;
        let url_sha256 = sha256(self.server.as_str().as_bytes());
        self.save(Login {
            format: FORMAT,
            url_sha256,
            resource,
            token_endpoint,
            client,
            access_token,
            refresh_token,
            expires_at,
        })
        .await
    }

    async fn renew(&self, old_token: &str) -> Result<String> {
        let ended =
            |why: &str| error!(Unavailable, "its sign-in has ended{why}; run toolrack plugin login {}", self.name);
        let _lock = self.lock().await?;
        let mut login = self.load().await?.ok_or_else(|| ended(""))?;
        // Another call or another toolrack was first.
        if login.access_token != old_token {
            return Ok(login.access_token);
        }

        let refresh_token = login.refresh_token.as_deref().ok_or_else(|| ended(""))?;
        let fields = [("grant_type", "refresh_token"), ("refresh_token", refresh_token), ("resource", &login.resource)];
        let grant = match self.network()?.ask_for_tokens(&login.token_endpoint, &login.client, &fields).await {
            Ok(grant) => grant,
            Err(error) if error.code == ErrorCode::Denied => return Err(ended(&format!(", since {}", error.message))),
            Err(error) => return Err(error.within("its sign-in could not be renewed")),
        };

        login.expires_at = expiry_of(&grant);
        login.access_token.clone_from(&grant.access_token);
        login.refresh_token = grant.refresh_token.or(login.refresh_token);
        self.save(login).await?;
        Ok(grant.access_token)
    }

    async fn load(&self) -> Result<Option<Login>> {
        let file = self.file.clone();
        let login: Option<Login> = off_thread(move || match fs::read(&file) {
            Ok(bytes) => stored::parse(&file, &bytes, FORMAT).map(Some),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::io(file.display(), &cause)),
        })
        .await?;
        Ok(login.filter(|login| login.url_sha256 == sha256(self.server.as_str().as_bytes())))
    }

    async fn save(&self, login: Login) -> Result<()> {
        let file = self.file.clone();
        off_thread(move || stored::save(&file, &login)).await
    }

    /// Held until it is dropped.
    async fn lock(&self) -> Result<File> {
        let path = self.file.with_extension("lock");
        off_thread(move || {
            let locked = || {
                create_private_dir(path.parent().unwrap_or(&path))?;
                let file = File::create(&path)?;
                file.lock()?;
                Ok(file)
            };
            locked().map_err(|cause| Error::io(path.display(), &cause))
        })
        .await
    }
}
