//! Where YouTube is, and requests to it.

use std::sync::Arc;

use serde::Deserialize;
use toolrack_api::net::{BaseUrl, Http, Request, parse_url};
use toolrack_api::{Context, Result, bail};
use url::Url;

use super::MAX_REPLY_BYTES;

/// `[youtube]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    base_url: Option<BaseUrl>,
}

impl Settings {
    /// Whether the user gave an address in the place of YouTube's.
    pub fn is_configured(&self) -> bool {
        self.base_url.is_some()
    }

    pub fn home_url(&self) -> Result<Url> {
        self.endpoint("/", "")
    }

    pub(super) fn endpoint(&self, path: &str, query: &str) -> Result<Url> {
        let mut url = BaseUrl::endpoint(self.base_url.as_ref(), "https://www.youtube.com", path)?;
        url.set_query(Some(query));
        Ok(url)
    }

    /// The URL that a reply means by `reference`, which may be relative.
    pub(super) fn absolute_url(&self, reference: &str) -> Result<Url> {
        match self.home_url()?.join(reference) {
            Ok(url) => parse_url(url.as_str()),
            Err(_) => parse_url(reference),
        }
    }
}

pub(super) struct Client {
    pub settings: Arc<Settings>,
    http: Http,
}

impl Client {
    pub fn new(cx: &Context) -> Self {
        Self { settings: cx.settings(), http: cx.http().clone() }
    }

    /// The body of the reply. Any status but 200 is an error.
    pub async fn fetch_text(&self, request: Request) -> Result<String> {
        // A reply can point anywhere, and only the address in the settings may be a private one.
        let is_to_service = self.settings.is_configured() && self.settings.home_url()?.origin() == request.url.origin();
        let request = request.to_service(is_to_service).header("Accept-Language", "en")?;

        let mut response = self.http.send(request).await?;
        match response.status() {
            200 => {
                let body = response.bytes(MAX_REPLY_BYTES).await?;
                Ok(String::from_utf8_lossy(&body).into())
            }
            429 => bail!(Unavailable, "YouTube is limiting this machine's requests"),
            status => bail!(Unavailable, "YouTube answered with HTTP {status}"),
        }
    }
}
