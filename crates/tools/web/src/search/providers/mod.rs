//! The search providers, one a file. To add one, implement [`Provider`] and give it a [`Kind`].

mod brave;
mod duckduckgo;
mod searxng;
mod tavily;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolrack_api::net::{BaseUrl, Request};
use toolrack_api::{Result, clip};

use super::Hit;
use crate::lenient;

/// How much of a provider's own words an error quotes.
pub(super) const MAX_QUOTED_BYTES: usize = 300;
/// Results after this many in a JSON reply are ignored.
const MAX_PARSED_RESULTS: usize = 100;

/// What to search for.
pub(super) struct Query<'a> {
    pub text: &'a str,
    pub max_results: usize,
}

/// One search service: how to ask it, and how to read its reply.
pub(super) trait Provider: Sync {
    /// Its name in the settings and in results.
    fn name(&self) -> &'static str;

    /// The environment variable that holds its key, unless the settings name another.
    fn default_key_variable(&self) -> Option<&'static str> {
        None
    }

    /// The request, without a key. `base_url` is the address in the settings, if they give one.
    fn request(&self, base_url: Option<&BaseUrl>, query: Query) -> Result<Request>;

    /// Adds the key to a request.
    fn authorize(&self, request: Request, key: &str) -> Result<Request> {
        request.secret("Authorization", &format!("Bearer {}", key.trim()))
    }

    /// The hits in a reply with status 200, or the reason why it is no search result.
    ///
    /// The list may be empty only if the reply plainly says that nothing was found.
    fn parse_hits(&self, body: &str) -> Result<Vec<Hit>, String>;

    /// Whether the body of a refusal blames the key.
    fn reports_bad_key(&self, _body: &str) -> bool {
        false
    }

    /// What a status means, if it has a special meaning for this provider.
    fn explain_status(&self, _status: u16) -> Option<&'static str> {
        None
    }
}

/// The values of `provider` in the settings.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Searxng,
    Tavily,
    Brave,
    Duckduckgo,
}

impl Kind {
    /// If the settings choose none, the first of these whose key is set is the default.
    pub const ALL: [Self; 4] = [Self::Searxng, Self::Tavily, Self::Brave, Self::Duckduckgo];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.provider().name().eq_ignore_ascii_case(name))
    }

    pub fn provider(self) -> &'static dyn Provider {
        match self {
            Self::Searxng => &searxng::Searxng,
            Self::Tavily => &tavily::Tavily,
            Self::Brave => &brave::Brave,
            Self::Duckduckgo => &duckduckgo::DuckDuckGo,
        }
    }
}

/// The reply of a provider that answers with a JSON object.
fn parse_json_reply<T: DeserializeOwned>(body: &str) -> Result<T, String> {
    lenient::parse(body).ok_or_else(|| "it answered with a page instead of results, probably a bot check".into())
}

/// The reason to give for a JSON reply that has no list of results.
fn missing_results(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    format!("its answer has no results: {}", quote_json(&json))
}

fn quote_json(json: &Value) -> String {
    clip(&json.to_string(), MAX_QUOTED_BYTES).into()
}
