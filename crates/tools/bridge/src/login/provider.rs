//! The requests of a sign-in.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::net::{Http, Request, Response, Url, form_urlencoded};
use toolrack_api::util::base64;
use toolrack_api::{Result, bail, error};

use super::discovery::ProviderMetadata;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 1 << 20;

/// toolrack, as a provider knows it.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Client {
    pub client_id: String,
    pub client_secret: Option<String>,
    #[serde(default)]
    pub token_endpoint_auth_method: String,
}

/// What a provider gives for a code or a refresh token.
#[derive(Deserialize)]
pub(super) struct Grant {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds. Some providers send it as text.
    #[serde(default)]
    pub expires_in: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    error: String,
    error_description: String,
}

/// Reaches one server and what it names. Being named by it opens no other private host.
pub(super) struct Network {
    pub server: Url,
    http: Http,
}

impl Network {
    pub fn around(server: &Url, http: &Http) -> Result<Self> {
        Ok(Self { server: server.clone(), http: http.for_sign_in_at(&server.into())? })
    }

    /// Fails for an address that a token or a person should not be sent to.
    pub fn checked(&self, address: &str) -> Result<Url> {
        let is_as_safe_as_server = |url: &Url| {
            url.scheme() == "https" || (url.scheme() == self.server.scheme() && url.host() == self.server.host())
        };
        match Url::parse(address) {
            Ok(url) if is_as_safe_as_server(&url) => Ok(url),
            _ => bail!(Denied, "the sign-in leads to {address:.200}, which is no https address"),
        }
    }

    fn request(&self, address: &str) -> Result<Request> {
        let url = self.checked(address)?;
        let is_on_own_host = url.host() == self.server.host();
        Request::new(url).to_service(is_on_own_host).header("accept", "application/json")
    }

    async fn send(&self, request: Request) -> Result<(Response, Vec<u8>)> {
        let host = request.url.host_str().unwrap_or_default().to_owned();
        let exchange = async {
            let mut response = self.http.send(request).await?;
            let body = response.bytes(MAX_BODY_BYTES).await?;
            Ok((response, body))
        };
        tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(|_| Err(error!(Timeout, "{host} did not answer")))
    }

    /// The `WWW-Authenticate` header with which the server answers a request that has no token.
    pub async fn challenge(&self) -> Result<String> {
        let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }).to_string();
        let request = self.request(self.server.as_str())?.method("POST")?.body("application/json", ping);
        let (response, _) = self.send(request.header("accept", "application/json, text/event-stream")?).await?;
        Ok(response.header("www-authenticate").unwrap_or_default())
    }

    /// The first of these addresses that has such a document.
    pub async fn first_document<T: DeserializeOwned>(&self, addresses: &[String]) -> Result<Option<T>> {
        for address in addresses {
            let (response, body) = self.send(self.request(address)?).await?;
            if response.status() == 200
                && let Ok(document) = serde_json::from_slice(&body)
            {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }

    /// RFC 7591.
    pub async fn register(
        &self,
        endpoint: &str,
        provider: &ProviderMetadata,
        callback: &str,
        scope: &str,
    ) -> Result<Client> {
        let way = if provider.takes_clients_without_secret() { "none" } else { provider.way_to_send_secret() };
        let mut client = json!({
            "client_name": "toolrack",
            "application_type": "native",
            "redirect_uris": [callback],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": way,
        });
        if !scope.is_empty() {
            client["scope"] = scope.into();
        }
        self.post(self.request(endpoint)?.body("application/json", client.to_string()), &[]).await
    }

    /// The error is `denied` if the provider has refused for good.
    pub async fn ask_for_tokens(&self, endpoint: &str, client: &Client, fields: &[(&str, &str)]) -> Result<Grant> {
        let mut request = self.request(endpoint)?;
        let mut secrets: Vec<&str> = client.client_secret.as_deref().into_iter().collect();
        secrets.extend(fields.iter().filter(|(name, _)| *name == "refresh_token").map(|(_, token)| *token));

        let mut fields = fields.to_vec();
        match &client.client_secret {
            Some(secret) if client.token_endpoint_auth_method == "client_secret_basic" => {
                let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                let pair = format!("{}:{}", encoded(&client.client_id), encoded(secret));
                request = request.secret("authorization", &format!("Basic {}", base64(pair.as_bytes())))?;
            }
            Some(secret) => fields.extend([("client_id", client.client_id.as_str()), ("client_secret", secret)]),
            None => fields.push(("client_id", &client.client_id)),
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(&fields).finish();
        self.post(request.body("application/x-www-form-urlencoded", form), &secrets).await
    }

    /// A refusal may repeat the `secrets` of the request, which its error does not.
    async fn post<T: DeserializeOwned>(&self, request: Request, secrets: &[&str]) -> Result<T> {
        let (response, body) = self.send(request.method("POST")?.within_origin()).await?;
        let status = response.status();
        if let (200 | 201, Ok(answer)) = (status, serde_json::from_slice(&body)) {
            return Ok(answer);
        }
        // The body itself is not quoted, since it may hold a token.
        let Refusal { error, mut error_description } = serde_json::from_slice(&body).unwrap_or_default();
        for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
            error_description = error_description.replace(secret, "[redacted]");
        }
        let said = format!("HTTP {status} {error:.80} {error_description:.300}");
        if status == 429 || status >= 500 {
            bail!(Unavailable, "the provider failed ({})", said.trim());
        }
        bail!(Denied, "the provider refused ({})", said.trim())
    }
}
