//! A provider's answer. Only one that plainly says so means that nothing was found.

use serde::Serialize;
use serde_json::Value;
use toolrack_api::{Result, clip, error};
use toolrack_extract::{Selector, parse_html, plain_text};
use url::Url;

use super::{Kind, Provider};

const SNIPPET_BYTES: usize = 500;

#[derive(Serialize)]
pub(crate) struct Hit {
    pub title: String,
    pub url: String,
    pub snippet: String,
}

impl Hit {
    fn new(title: &str, url: &str, snippet: &str) -> Option<Self> {
        let line = |text: &str, bytes| clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), bytes).into();
        let is_link = url.starts_with("http") && url.len() < 2000 && !url.contains(char::is_whitespace);
        is_link.then(|| Self { title: line(title, 200), url: url.into(), snippet: line(snippet, SNIPPET_BYTES) })
    }
}

impl Provider {
    pub fn hits(&self, status: u16, body: &str) -> Result<Vec<Hit>> {
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        let hits = match self.kind {
            _ if status != 200 => Err(self.refusal(status, &answer)),
            Kind::Duckduckgo => duckduckgo(body),
            _ if !answer.is_object() => Err("it answered with a page instead of results, probably a bot check".into()),
            _ => self.listed(&answer),
        };
        hits.map_err(|cause| {
            error!(
                Unavailable,
                "{} did not search: {cause}. Try later, or set another provider under [web_search]", self.name
            )
        })
    }

    fn listed(&self, answer: &Value) -> Result<Vec<Hit>, String> {
        let (list, snippet) = if self.kind == Kind::Brave {
            (&answer["web"]["results"], "description")
        } else {
            (&answer["results"], "content")
        };
        let failed = answer["unresponsive_engines"].as_array().filter(|failed| !failed.is_empty());
        let list = match (list.as_array(), failed) {
            (Some(list), Some(failed)) if list.is_empty() => {
                return Err(format!("its engines failed: {}", clip(&Value::from(failed.clone()).to_string(), 300)));
            }
            (Some(list), _) => list,
            // Brave leaves the section out when it is empty.
            (None, _) if answer["type"] == "search" => return Ok(Vec::new()),
            (None, _) => return Err(format!("its answer has no results: {}", clip(&answer.to_string(), 300))),
        };
        let text = |value: &Value| {
            value
                .as_str()
                .map(|text| if self.kind == Kind::Brave { plain_text(text) } else { text.into() })
                .unwrap_or_default()
        };
        Ok(list
            .iter()
            .take(100)
            .filter_map(|hit| Hit::new(&text(&hit["title"]), hit["url"].as_str()?, &text(&hit[snippet])))
            .collect())
    }

    fn refusal(&self, status: u16, answer: &Value) -> String {
        let is_bad_key = status == 401 || answer["error"]["code"] == "SUBSCRIPTION_TOKEN_INVALID";
        let meaning = match (self.kind, status) {
            _ if is_bad_key => {
                format!("it refused the key in {}", self.key_variable.as_deref().unwrap_or("its settings"))
            }
            (Kind::Searxng, 403) => "the instance refuses JSON; add json to search.formats in its settings".into(),
            (Kind::Duckduckgo, 202 | 403 | 418) => "it wants a bot check".into(),
            (_, 402 | 429 | 432 | 433) => "its rate limit or quota is reached".into(),
            _ => "it has an error".into(),
        };
        let said = [&answer["detail"]["error"], &answer["error"]["detail"], &answer["detail"], &answer["error"]]
            .into_iter()
            .find_map(Value::as_str);
        format!("{meaning} (HTTP {status}{})", said.map(|said| format!(": {}", clip(said, 300))).unwrap_or_default())
    }
}

/// A result's link may go through DuckDuckGo, with the target in `uddg`.
fn direct(link: &str) -> String {
    let through =
        Url::parse(&format!("https:{}", link.trim_start_matches("https:"))).ok().filter(|url| url.path() == "/l/");
    through
        .and_then(|url| url.query_pairs().find(|(key, _)| key == "uddg").map(|(_, target)| target.into()))
        .unwrap_or(link.into())
}

fn duckduckgo(body: &str) -> Result<Vec<Hit>, String> {
    let page = parse_html(body).map_err(|error| error.message)?;
    let selector = |text| Selector::parse(text).map_err(|error| error.to_string());
    let (title, snippet) = (selector("a.result__a, h2 a")?, selector(".result__snippet")?);
    let results = selector(".result:not(.result--ad)")?;
    let hits = page.select(&results).filter_map(|result| {
        let link = result.select(&title).next()?;
        let snippet: String = result.select(&snippet).take(1).flat_map(|snippet| snippet.text()).collect();
        Hit::new(&link.text().collect::<String>(), &direct(link.attr("href")?), &snippet)
    });
    let hits: Vec<Hit> = hits.collect();
    let has = |text| selector(text).map(|found| page.select(&found).next().is_some());
    match () {
        () if has("#challenge-form, .anomaly-modal__modal")? => Err("it wants a bot check".into()),
        () if hits.is_empty() && !has(".no-results, .result--no-result")? => {
            Err("its page has neither results nor word of none".into())
        }
        () => Ok(hits),
    }
}
