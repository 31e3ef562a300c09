//! The search providers: their settings, their requests, and what their answers mean.

mod answers;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use toolrack_api::net::Request;
use toolrack_api::{Result, bail, clip, error};
use url::form_urlencoded;

pub(crate) use answers::Hit;

use toolrack_api::net::BaseUrl;

/// Tavily and Brave give no more than this in one answer.
pub(crate) const MAX_RESULTS: usize = 20;
/// The longest query that Tavily and Brave take.
const MAX_QUERY_CHARS: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Searxng,
    Tavily,
    Brave,
    Duckduckgo,
}

const KINDS: [(&str, Kind); 4] =
    [("searxng", Kind::Searxng), ("tavily", Kind::Tavily), ("brave", Kind::Brave), ("duckduckgo", Kind::Duckduckgo)];

impl Kind {
    fn named(name: &str) -> Option<Self> {
        KINDS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)).map(|(_, kind)| *kind)
    }

    fn name(self) -> &'static str {
        KINDS.iter().find(|(_, kind)| *kind == self).map_or("", |(name, _)| name)
    }

    fn usual_key(self) -> Option<&'static str> {
        match self {
            Self::Tavily => Some("TAVILY_API_KEY"),
            Self::Brave => Some("BRAVE_API_KEY"),
            Self::Searxng | Self::Duckduckgo => None,
        }
    }
}

fn key(variable: &str) -> Option<String> {
    toolrack_api::util::variables::secret(variable).ok()
}

/// `[web_search]`, and likewise each `[web_search.providers.NAME]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    provider: Option<Kind>,
    base_url: Option<BaseUrl>,
    api_key_env: Option<String>,
    providers: BTreeMap<String, Settings>,
}

pub(crate) struct Provider {
    pub name: String,
    kind: Kind,
    base_url: Option<BaseUrl>,
    key_variable: Option<String>,
}

impl Settings {
    /// The provider that `engine` names, or the default one.
    pub fn provider(&self, engine: Option<&str>) -> Result<Provider> {
        let with_key = || [Kind::Tavily, Kind::Brave].into_iter().find(|kind| kind.usual_key().and_then(key).is_some());
        let default = self
            .provider
            .or(self.base_url.as_ref().map(|_| Kind::Searxng))
            .or_else(with_key)
            .unwrap_or(Kind::Duckduckgo);
        let name = engine.unwrap_or(default.name());
        let table = self.providers.get(name).filter(|_| engine.is_some() || self.base_url.is_none());
        let Some(kind) = table.and_then(|table| table.provider).or(Kind::named(name)) else {
            let names: Vec<_> = self.providers.keys().map(String::as_str).chain(KINDS.map(|(name, _)| name)).collect();
            bail!(
                InvalidArguments,
                "there is no engine {:?}; leave it out, or use one of {}",
                clip(name, 40),
                names.join(", ")
            );
        };
        let table = table.or((kind == default).then_some(self));
        let key_variable = table.and_then(|table| table.api_key_env.clone()).or(kind.usual_key().map(Into::into));
        Ok(Provider { name: name.into(), kind, base_url: table.and_then(|table| table.base_url.clone()), key_variable })
    }
}

impl Provider {
    pub fn is_configured(&self) -> bool {
        self.base_url.is_some()
    }

    /// The request, without its key.
    pub fn request(&self, query: &str, count: usize) -> Result<Request> {
        if query.trim().is_empty() || query.chars().count() > MAX_QUERY_CHARS {
            bail!(InvalidArguments, "query must have 1 to {MAX_QUERY_CHARS} characters");
        }
        let to = |default, path, pairs: &[(&str, &str)]| {
            let mut url = BaseUrl::endpoint(self.base_url.as_ref(), default, path)?;
            if !pairs.is_empty() {
                url.query_pairs_mut().extend_pairs(pairs);
            }
            Result::<_>::Ok(Request::new(url).to_service(self.is_configured()))
        };
        match self.kind {
            Kind::Searxng if !self.is_configured() => {
                bail!(Unavailable, "searxng needs the address of an instance in web_search.base_url")
            }
            Kind::Searxng => {
                to("", "/search", &[("q", query), ("format", "json")])?.header("Accept", "application/json")
            }
            Kind::Tavily => {
                let body = json!({ "query": query, "max_results": count }).to_string();
                to("https://api.tavily.com", "/search", &[])?.body("application/json", body).method("POST")
            }
            Kind::Brave => {
                let pairs = [("q", query), ("count", &count.to_string()), ("text_decorations", "false")];
                to("https://api.search.brave.com", "/res/v1/web/search", &pairs)?.header("Accept", "application/json")
            }
            Kind::Duckduckgo => {
                // A word such as !g would redirect to another site.
                let words: Vec<_> = query
                    .split_whitespace()
                    .map(|word| if word.starts_with('!') { format!("'{word}'") } else { word.into() })
                    .collect();
                let form = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs([("q", &*words.join(" ")), ("b", ""), ("kl", "wt-wt")])
                    .finish();
                let request =
                    to("https://html.duckduckgo.com", "/html/", &[])?.body("application/x-www-form-urlencoded", form);
                request.header("Referer", "https://html.duckduckgo.com/")?.method("POST")
            }
        }
    }

    pub fn with_key(&self, request: Request) -> Result<Request> {
        let Some(variable) = &self.key_variable else { return Ok(request) };
        let key = key(variable)
            .ok_or_else(|| error!(Unavailable, "{} needs its key in the variable {variable}", self.name))?;
        if self.kind == Kind::Brave {
            request.secret("X-Subscription-Token", &key)
        } else {
            request.secret("Authorization", &format!("Bearer {}", key.trim()))
        }
    }
}
