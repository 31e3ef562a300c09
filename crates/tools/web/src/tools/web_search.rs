//! `web_search`: titles, links and snippets from a search provider.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::net::Request;
use toolrack_api::{
    Context, Declaration, ErrorCode, Expectation, Limit, Plan, Rendered, Result, SelfTest, Tool, clip, error,
};

use crate::search::{Hit, MAX_RESULTS, Provider, Settings};

const RESULTS: Limit = Limit {
    key: "max_results",
    default: MAX_RESULTS,
    meaning: "the most that a call may ask for; it can only be lowered",
};
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub(super) struct WebSearch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    query: String,
    /// Default 5
    #[schemars(range(min = 1))]
    max_results: Option<usize>,
    /// A provider other than the default
    engine: Option<String>,
}

pub(super) struct Job {
    provider: Provider,
    request: Request,
    query: String,
    count: usize,
}

impl Tool for WebSearch {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        super::reaching_out("web_search", "Search the web. Gives titles, URLs and snippets; web_fetch reads a result.")
            .keywords("internet online google look up")
            .limit(RESULTS)
            .self_test(|| {
                SelfTest::new(json!({ "query": "Rust programming language" }), Expectation::Says("https://"))
                    .contacting_outside()
            })
    }

    async fn plan(&self, Args { query, max_results, engine }: Args, cx: &Context) -> Result<Plan<Job>> {
        let provider = cx.settings::<Settings>().provider(engine.as_deref().filter(|engine| !engine.is_empty()))?;
        let count = max_results.unwrap_or(5).min(cx.limit(RESULTS)).min(MAX_RESULTS);
        let request = provider.request(&query, count)?;
        let (to, is_configured) = ((&request.url).into(), provider.is_configured());
        Ok(Plan::new(Job { provider, request, query, count }).contacts_service(to, is_configured))
    }

    async fn run(&self, Job { provider, request, query, count }: Job, cx: &Context) -> Result<Rendered> {
        let receive = async {
            let mut response = cx.network().send(provider.with_key(request)?).await?;
            Result::<_>::Ok((response.status(), response.bytes(MAX_ANSWER_BYTES).await?))
        };
        let (status, body) = receive.await.map_err(|error| match error.code {
            ErrorCode::Failed | ErrorCode::TooLarge => {
                error!(Unavailable, "{} did not search: {}", provider.name, error.message)
            }
            _ => error,
        })?;
        let name = provider.name.clone();
        let mut hits = cx.with_files(move |_| provider.hits(status, &String::from_utf8_lossy(&body))).await?;
        let mut seen = std::collections::HashSet::new();
        hits.retain(|hit| seen.insert(hit.url.clone()));
        hits.truncate(count);
        let lines = hits.iter().zip(1..).map(|(Hit { title, url, snippet }, number)| {
            format!("{number}. {title}\n{url}\n{snippet}").trim_end().to_owned()
        });
        let text = if hits.is_empty() {
            format!("{name} found nothing for {:?}.", clip(&query, 200))
        } else {
            lines.collect::<Vec<_>>().join("\n\n")
        };
        Ok(Rendered { data: json!({ "results": hits, "provider": name }), text })
    }
}
