//! SearXNG: an instance that the user runs, which asks other engines in turn.

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::net::{BaseUrl, Request};
use toolrack_api::{Result, bail};

use super::{MAX_PARSED_RESULTS, Provider, Query, missing_results, parse_json_reply, quote_json};
use crate::lenient;
use crate::search::Hit;

pub(super) struct Searxng;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    #[serde(deserialize_with = "lenient::list")]
    results: Option<Vec<SearchResult>>,
    /// These are only quoted, so their shape does not matter.
    #[serde(deserialize_with = "lenient::value")]
    unresponsive_engines: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SearchResult {
    #[serde(deserialize_with = "lenient::value")]
    title: String,
    #[serde(deserialize_with = "lenient::value")]
    url: String,
    #[serde(deserialize_with = "lenient::value")]
    content: String,
}

impl SearchResult {
    fn to_hit(&self) -> Option<Hit> {
        Hit::new(&self.title, &self.url, &self.content)
    }
}

impl Provider for Searxng {
    fn name(&self) -> &'static str {
        "searxng"
    }

    fn request(&self, base_url: Option<&BaseUrl>, query: Query) -> Result<Request> {
        if base_url.is_none() {
            bail!(Unavailable, "searxng needs the address of an instance in web_search.base_url");
        }

        let mut url = BaseUrl::endpoint(base_url, "", "/search")?;
        url.query_pairs_mut().append_pair("q", query.text).append_pair("format", "json");
        Request::new(url).header("Accept", "application/json")
    }

    fn parse_hits(&self, body: &str) -> Result<Vec<Hit>, String> {
        let reply: Reply = parse_json_reply(body)?;
        let Some(results) = reply.results else {
            return Err(missing_results(body));
        };

        if results.is_empty() && !reply.unresponsive_engines.is_empty() {
            let engines = Value::Array(reply.unresponsive_engines);
            return Err(format!("its engines failed: {}", quote_json(&engines)));
        }
        Ok(results.iter().take(MAX_PARSED_RESULTS).filter_map(SearchResult::to_hit).collect())
    }

    fn explain_status(&self, status: u16) -> Option<&'static str> {
        match status {
            403 => Some("the instance refuses JSON; add json to search.formats in its settings"),
            _ => None,
        }
    }
}
