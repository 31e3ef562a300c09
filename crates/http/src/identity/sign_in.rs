//! The console's sign-in at the identity provider, by an authorization code with PKCE.
//!
//! The page keeps the verifier and the token, so the server keeps nothing. It only trades the code, since the page may
//! talk to no other site.

use axum::http::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use toolrack_api::util::variables::secret;
use toolrack_api::{Result, bail, error};
use url::{Url, form_urlencoded};

use super::Oidc;
use super::provider::{json_of, require_secure};

#[derive(Deserialize)]
pub(crate) struct Code {
    code: String,
    code_verifier: String,
    redirect_uri: String,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Granted {
    access_token: String,
}

impl Oidc {
    /// The page adds `redirect_uri`, `state` and `code_challenge`. `None` if the console has no client at the provider.
    pub async fn authorization_url(&self) -> Result<Option<String>> {
        let Some(client_id) = &self.settings.client_id else { return Ok(None) };
        let published = self.provider.published(None).await?;
        let endpoint = published.endpoints.authorization_endpoint.as_deref().unwrap_or_default();
        require_secure(endpoint)?;
        let scope = format!("openid {}", self.settings.scopes.join(" "));
        let parameters = [
            ("response_type", "code"),
            ("client_id", client_id),
            ("scope", scope.trim()),
            ("resource", &self.settings.resource),
            ("code_challenge_method", "S256"),
        ];
        let url = Url::parse_with_params(endpoint, parameters).map_err(|cause| error!(Unavailable, "{cause}"))?;
        Ok(Some(url.into()))
    }

    pub async fn trade(&self, code: Code) -> Result<Granted> {
        let Some(client_id) = &self.settings.client_id else {
            bail!(NotFound, "the console's sign-in needs http.oidc.client_id");
        };
        let published = self.provider.published(None).await?;
        let endpoint = published.endpoints.token_endpoint.as_deref().unwrap_or_default();
        require_secure(endpoint)?;
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "authorization_code")
            .append_pair("client_id", client_id)
            .append_pair("resource", &self.settings.resource)
            .append_pair("code", &code.code)
            .append_pair("code_verifier", &code.code_verifier)
            .append_pair("redirect_uri", &code.redirect_uri)
            .finish();

        let mut request = self.provider.client.post(endpoint).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        if let Some(variable) = &self.settings.client_secret_env {
            request = request.basic_auth(client_id, Some(secret(variable)?));
        }
        json_of(request.body(form)).await
    }
}
