//! Searching the web.
//!
//! A [`Provider`] knows one service's requests and replies. An [`Engine`] is a provider together with the name, the
//! address and the key that the [`Settings`] give it.

mod hit;
mod providers;
mod refusal;
mod settings;

use toolrack_api::net::{BaseUrl, Http, Request};
use toolrack_api::{ErrorCode, Result, bail, error};

pub(crate) use self::hit::Hit;
use self::providers::{Provider, Query};
pub(crate) use self::settings::Settings;

/// Tavily and Brave give no more than this in one reply.
pub(crate) const MAX_RESULTS: usize = 20;
/// The longest query that Tavily and Brave take.
const MAX_QUERY_CHARS: usize = 400;
const MAX_REPLY_BYTES: usize = 4 << 20;

/// A provider as the settings set it up.
pub(crate) struct Engine {
    pub name: String,
    provider: &'static dyn Provider,
    base_url: Option<BaseUrl>,
    /// The environment variable that holds its key, if it needs one.
    key_variable: Option<String>,
}

/// A provider's reply, not yet parsed.
pub(crate) struct RawReply {
    status: u16,
    body: Vec<u8>,
}

impl Engine {
    /// Whether the user gave its address.
    pub fn is_configured(&self) -> bool {
        self.base_url.is_some()
    }

    /// The request, without its key.
    pub fn request(&self, text: &str, max_results: usize) -> Result<Request> {
        if text.trim().is_empty() || text.chars().count() > MAX_QUERY_CHARS {
            bail!(InvalidArguments, "query must have 1 to {MAX_QUERY_CHARS} characters");
        }
        let request = self.provider.request(self.base_url.as_ref(), Query { text, max_results })?;
        Ok(request.to_service(self.is_configured()))
    }

    /// Adds the key, and sends the request.
    pub async fn send(&self, request: Request, http: &Http) -> Result<RawReply> {
        match self.exchange(request, http).await {
            Err(error) if matches!(error.code, ErrorCode::Failed | ErrorCode::TooLarge) => {
                Err(error!(Unavailable, "{} did not search: {}", self.name, error.message).with_source(error))
            }
            other => other,
        }
    }

    async fn exchange(&self, request: Request, http: &Http) -> Result<RawReply> {
        let mut response = http.send(self.with_key(request)?).await?;
        let status = response.status();
        let body = response.bytes(MAX_REPLY_BYTES).await?;
        Ok(RawReply { status, body })
    }

    fn with_key(&self, request: Request) -> Result<Request> {
        let Some(variable) = &self.key_variable else {
            return Ok(request);
        };
        let Some(key) = read_key(variable) else {
            bail!(Unavailable, "{} needs its key in the variable {variable}", self.name);
        };
        self.provider.authorize(request, &key)
    }

    /// It may parse a whole page, so call it where it may block.
    pub fn read_hits(&self, reply: &RawReply) -> Result<Vec<Hit>> {
        let body = String::from_utf8_lossy(&reply.body);
        let hits = match reply.status {
            200 => self.provider.parse_hits(&body),
            status => Err(refusal::explain(self, status, &body)),
        };

        hits.map_err(|reason| {
            let name = &self.name;
            error!(
                Unavailable,
                "{name} did not search: {reason}. Try later, or set another provider under [web_search]"
            )
        })
    }
}

fn read_key(variable: &str) -> Option<String> {
    toolrack_api::util::variables::secret(variable).ok()
}
