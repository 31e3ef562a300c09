//! The address of a service, as the settings give it.

use serde::Deserialize;
use url::Url;

use super::parse_url;
use toolrack_types::Result;

/// An http or https address in the settings.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub Url);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| format!("{text:?} is no address; start it with http:// or https://"))
    }
}

/// Without what may be secret: a password or a query.
impl std::fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.0.origin().ascii_serialization(), self.0.path().trim_end_matches('/'))
    }
}

impl BaseUrl {
    /// `path` below the configured address, unless that ends in it already; or else below `default`.
    pub fn endpoint(configured: Option<&Self>, default: &str, path: &str) -> Result<Url> {
        let mut url = match configured {
            Some(Self(url)) => url.clone(),
            None => parse_url(default)?,
        };
        let written = url.path().trim_end_matches('/');
        let start = written.strip_suffix(path.trim_end_matches('/')).unwrap_or(written);
        url.set_path(&format!("{start}{path}"));
        Ok(url)
    }
}
