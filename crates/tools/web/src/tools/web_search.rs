//! `web_search`: titles, links and snippets from a search provider.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::net::{Request, parse_url};
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool, clip};

use super::{declare_web_tool, non_empty};
use crate::search::{Engine, Hit, MAX_RESULTS, Settings};

const RESULT_LIMIT: Limit = Limit {
    key: "max_results",
    default: MAX_RESULTS,
    meaning: "the most that a call may ask for; it can only be lowered",
};
const DEFAULT_RESULTS: usize = 5;
const MAX_SHOWN_QUERY_BYTES: usize = 200;

pub(super) struct WebSearch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    query: String,
    /// Default 5
    #[schemars(range(min = 1))]
    max_results: Option<usize>,
    /// A provider other than the default
    engine: Option<String>,
    allowed_domains: Option<Vec<String>>,
    blocked_domains: Option<Vec<String>>,
}

impl Args {
    /// The query, with the domains in the form that search engines take.
    fn whole_query(&self) -> String {
        let mut query = self.query.clone();
        let allowed: Vec<String> = self.allowed_domains.iter().flatten().map(|name| format!("site:{name}")).collect();
        if !allowed.is_empty() {
            query += &format!(" {}", allowed.join(" OR "));
        }
        for name in self.blocked_domains.iter().flatten() {
            query += &format!(" -site:{name}");
        }
        query
    }

    /// Not every provider follows `site:`.
    fn admits(&self, url: &str) -> bool {
        let host = parse_url(url).ok().and_then(|url| url.host_str().map(String::from)).unwrap_or_default();
        let covers = |domain: &String| format!(".{host}").ends_with(&format!(".{}", domain.to_lowercase()));
        let allowed = self.allowed_domains.as_deref().unwrap_or_default();
        (allowed.is_empty() || allowed.iter().any(covers)) && !self.blocked_domains.iter().flatten().any(covers)
    }
}

pub(super) struct PreparedSearch {
    engine: Engine,
    request: Request,
    args: Args,
    max_results: usize,
}

/// What a search found.
#[derive(Serialize, JsonSchema)]
pub(super) struct SearchOutput {
    /// The pages, in the provider's order.
    results: Vec<Hit>,
    /// The name of the provider that searched.
    provider: String,
    #[serde(skip)]
    query: String,
}

impl Output for SearchOutput {
    fn text(&self) -> String {
        if self.results.is_empty() {
            return format!("{} found nothing for {:?}.", self.provider, clip(&self.query, MAX_SHOWN_QUERY_BYTES));
        }

        let mut entries = Vec::new();
        for (index, hit) in self.results.iter().enumerate() {
            let entry = format!("{}. {}\n{}\n{}", index + 1, hit.title, hit.url, hit.snippet);
            entries.push(entry.trim_end().to_owned());
        }
        entries.join("\n\n")
    }
}

impl Tool for WebSearch {
    type Args = Args;
    type Prepared = PreparedSearch;
    type Output = SearchOutput;

    fn declaration(&self) -> Declaration {
        declare_web_tool("web_search", "Search the web. Gives titles, URLs and snippets; web_fetch reads a result.")
            .alias("websearch")
            .alias("search")
            .argument_alias("q", "query")
            .argument_alias("provider", "engine")
            .argument_alias("num_results", "max_results")
            .unlisted_arguments(&["allowed_domains", "blocked_domains"])
            .returns::<SearchOutput>()
            .keywords("internet online google look up")
            .limit(RESULT_LIMIT)
            .self_test(self_test)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedSearch>> {
        let engine = cx.settings::<Settings>().engine(non_empty(args.engine.as_deref()))?;
        let limit = cx.limit(RESULT_LIMIT).min(MAX_RESULTS);
        let max_results = args.max_results.unwrap_or(DEFAULT_RESULTS).min(limit);
        let request = engine.request(&args.whole_query(), max_results)?;

        let destination = (&request.url).into();
        let is_configured = engine.is_configured();
        let search = PreparedSearch { engine, request, args, max_results };
        Ok(Plan::new(search).contacts_service(destination, is_configured))
    }

    async fn run(&self, search: PreparedSearch, cx: &Context) -> Result<SearchOutput> {
        let PreparedSearch { engine, request, args, max_results } = search;
        let provider = engine.name.clone();

        let reply = engine.send(request, cx.http()).await?;
        let mut results = cx.with_files(move |_| engine.read_hits(&reply)).await?;

        let mut seen_urls = HashSet::new();
        results.retain(|hit| args.admits(&hit.url) && seen_urls.insert(hit.url.clone()));
        results.truncate(max_results);
        Ok(SearchOutput { results, provider, query: args.query })
    }
}

fn self_test() -> SelfTest {
    let args = json!({ "query": "Rust programming language" });
    SelfTest::new(args, Expectation::Says("https://")).contacting_outside()
}
