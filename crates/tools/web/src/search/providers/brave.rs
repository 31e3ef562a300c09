//! Brave's search API.

use serde::Deserialize;
use toolrack_api::Result;
use toolrack_api::net::{BaseUrl, Request};
use toolrack_extract::plain_text;

use super::{MAX_PARSED_RESULTS, Provider, Query, missing_results, parse_json_reply};
use crate::lenient;
use crate::search::Hit;

pub(super) struct Brave;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    #[serde(rename = "type", deserialize_with = "lenient::value")]
    kind: String,
    #[serde(deserialize_with = "lenient::object")]
    web: Option<WebSection>,
    #[serde(deserialize_with = "lenient::object")]
    error: Option<ApiError>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WebSection {
    #[serde(deserialize_with = "lenient::list")]
    results: Option<Vec<SearchResult>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ApiError {
    #[serde(deserialize_with = "lenient::value")]
    code: String,
}

/// Its title and its description are HTML.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SearchResult {
    #[serde(deserialize_with = "lenient::value")]
    title: String,
    #[serde(deserialize_with = "lenient::value")]
    url: String,
    #[serde(deserialize_with = "lenient::value")]
    description: String,
}

impl SearchResult {
    fn to_hit(&self) -> Option<Hit> {
        Hit::new(&plain_text(&self.title), &self.url, &plain_text(&self.description))
    }
}

impl Provider for Brave {
    fn name(&self) -> &'static str {
        "brave"
    }

    fn default_key_variable(&self) -> Option<&'static str> {
        Some("BRAVE_API_KEY")
    }

    fn request(&self, base_url: Option<&BaseUrl>, query: Query) -> Result<Request> {
        let mut url = BaseUrl::endpoint(base_url, "https://api.search.brave.com", "/res/v1/web/search")?;
        url.query_pairs_mut()
            .append_pair("q", query.text)
            .append_pair("count", &query.max_results.to_string())
            .append_pair("text_decorations", "false");
        Request::new(url).header("Accept", "application/json")
    }

    fn authorize(&self, request: Request, key: &str) -> Result<Request> {
        request.secret("X-Subscription-Token", key)
    }

    fn parse_hits(&self, body: &str) -> Result<Vec<Hit>, String> {
        let reply: Reply = parse_json_reply(body)?;
        match reply.web.and_then(|web| web.results) {
            Some(results) => Ok(results.iter().take(MAX_PARSED_RESULTS).filter_map(SearchResult::to_hit).collect()),
            // Brave leaves the section out when it is empty.
            None if reply.kind == "search" => Ok(Vec::new()),
            None => Err(missing_results(body)),
        }
    }

    fn reports_bad_key(&self, body: &str) -> bool {
        let reply: Reply = lenient::parse(body).unwrap_or_default();
        reply.error.is_some_and(|error| error.code == "SUBSCRIPTION_TOKEN_INVALID")
    }
}
