//! Tavily's search API.

use serde::Deserialize;
use serde_json::json;
use toolrack_api::Result;
use toolrack_api::net::{BaseUrl, Request};

use super::{MAX_PARSED_RESULTS, Provider, Query, missing_results, parse_json_reply};
use crate::lenient;
use crate::search::Hit;

pub(super) struct Tavily;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    #[serde(deserialize_with = "lenient::list")]
    results: Option<Vec<SearchResult>>,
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

impl Provider for Tavily {
    fn name(&self) -> &'static str {
        "tavily"
    }

    fn default_key_variable(&self) -> Option<&'static str> {
        Some("TAVILY_API_KEY")
    }

    fn request(&self, base_url: Option<&BaseUrl>, query: Query) -> Result<Request> {
        let url = BaseUrl::endpoint(base_url, "https://api.tavily.com", "/search")?;
        let body = json!({ "query": query.text, "max_results": query.max_results });
        Request::new(url).body("application/json", body.to_string()).method("POST")
    }

    fn parse_hits(&self, body: &str) -> Result<Vec<Hit>, String> {
        let reply: Reply = parse_json_reply(body)?;
        let Some(results) = reply.results else {
            return Err(missing_results(body));
        };
        Ok(results.iter().take(MAX_PARSED_RESULTS).filter_map(SearchResult::to_hit).collect())
    }
}
