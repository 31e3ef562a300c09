//! The web tools. All their traffic goes through the call's network guard.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod body;
mod long_text;
mod search;
mod tools;
mod youtube;

pub use tools::register;

use serde::Deserialize;
use url::Url;

/// An http or https address in the settings.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct BaseUrl(Url);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| format!("{text:?} is no address; start it with http:// or https://"))
    }
}

impl BaseUrl {
    /// `path` below the configured address, unless that ends in it already; or else below `default`.
    fn endpoint(configured: Option<&Self>, default: &str, path: &str) -> toolrack_core::Result<Url> {
        let mut url = configured.map_or_else(|| toolrack_host::net::parse_url(default), |base| Ok(base.0.clone()))?;
        let start = url.path().trim_end_matches('/');
        url.set_path(&format!("{}{path}", start.strip_suffix(path.trim_end_matches('/')).unwrap_or(start)));
        Ok(url)
    }
}
