//! DuckDuckGo's page for browsers without JavaScript. It needs no key.

use toolrack_api::Result;
use toolrack_api::net::{BaseUrl, Request};
use toolrack_extract::{Selector, parse_html};
use url::{Url, form_urlencoded};

use super::{Provider, Query};
use crate::search::Hit;

const WANTS_BOT_CHECK: &str = "it wants a bot check";
/// The code for results from no region in particular.
const ANY_REGION: &str = "wt-wt";

pub(super) struct DuckDuckGo;

impl Provider for DuckDuckGo {
    fn name(&self) -> &'static str {
        "duckduckgo"
    }

    fn request(&self, base_url: Option<&BaseUrl>, query: Query) -> Result<Request> {
        let url = BaseUrl::endpoint(base_url, "https://html.duckduckgo.com", "/html/")?;
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("q", &quote_bangs(query.text))
            .append_pair("b", "")
            .append_pair("kl", ANY_REGION)
            .finish();

        Request::new(url)
            .body("application/x-www-form-urlencoded", form)
            .header("Referer", "https://html.duckduckgo.com/")?
            .method("POST")
    }

    fn parse_hits(&self, body: &str) -> Result<Vec<Hit>, String> {
        let page = parse_html(body).map_err(|error| error.message)?;
        let selectors = Selectors::new()?;
        if page.select(&selectors.bot_check).next().is_some() {
            return Err(WANTS_BOT_CHECK.into());
        }

        let mut hits = Vec::new();
        for result in page.select(&selectors.result) {
            let Some(link) = result.select(&selectors.link).next() else {
                continue;
            };
            let Some(href) = link.attr("href") else {
                continue;
            };

            let title: String = link.text().collect();
            let snippet = match result.select(&selectors.snippet).next() {
                Some(snippet) => snippet.text().collect(),
                None => String::new(),
            };
            let url = redirect_target(href).unwrap_or_else(|| href.into());
            if let Some(hit) = Hit::new(&title, &url, &snippet) {
                hits.push(hit);
            }
        }

        if hits.is_empty() && page.select(&selectors.no_results).next().is_none() {
            return Err("its page has neither results nor word of none".into());
        }
        Ok(hits)
    }

    fn explain_status(&self, status: u16) -> Option<&'static str> {
        match status {
            202 | 403 | 418 => Some(WANTS_BOT_CHECK),
            _ => None,
        }
    }
}

/// Where things are on a page of results.
struct Selectors {
    result: Selector,
    link: Selector,
    snippet: Selector,
    bot_check: Selector,
    no_results: Selector,
}

impl Selectors {
    fn new() -> Result<Self, String> {
        let parse = |css| Selector::parse(css).map_err(|error| error.to_string());
        Ok(Self {
            result: parse(".result:not(.result--ad)")?,
            link: parse("a.result__a, h2 a")?,
            snippet: parse(".result__snippet")?,
            bot_check: parse("#challenge-form, .anomaly-modal__modal")?,
            no_results: parse(".no-results, .result--no-result")?,
        })
    }
}

/// A word such as `!g` would redirect to another site, unless it is quoted.
fn quote_bangs(query: &str) -> String {
    let mut words = Vec::new();
    for word in query.split_whitespace() {
        if word.starts_with('!') {
            words.push(format!("'{word}'"));
        } else {
            words.push(word.to_owned());
        }
    }
    words.join(" ")
}

/// A result's link may go through DuckDuckGo, as `//duckduckgo.com/l/?uddg=TARGET`. `None` for a direct link.
fn redirect_target(href: &str) -> Option<String> {
    let without_scheme = href.trim_start_matches("https:");
    let url = Url::parse(&format!("https:{without_scheme}")).ok()?;
    if url.path() != "/l/" {
        return None;
    }
    let (_, target) = url.query_pairs().find(|(key, _)| key == "uddg")?;
    Some(target.into())
}
