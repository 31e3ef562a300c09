//! One result of a search.

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::clip;
use toolrack_extract::collapse_whitespace;

const MAX_TITLE_BYTES: usize = 200;
const MAX_SNIPPET_BYTES: usize = 500;
/// A URL cannot be clipped, so a result with one this long is left out.
const OVERLONG_URL_BYTES: usize = 2000;

/// A page that a search found.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Hit {
    /// The page's title.
    pub title: String,
    /// Its URL.
    pub url: String,
    /// An excerpt, which may be empty.
    pub snippet: String,
}

impl Hit {
    /// `None` if `url` is no usable link.
    pub(super) fn new(title: &str, url: &str, snippet: &str) -> Option<Self> {
        let is_link = url.starts_with("http") && url.len() < OVERLONG_URL_BYTES && !url.contains(char::is_whitespace);
        if !is_link {
            return None;
        }
        Some(Self {
            title: one_line(title, MAX_TITLE_BYTES),
            url: url.into(),
            snippet: one_line(snippet, MAX_SNIPPET_BYTES),
        })
    }
}

fn one_line(text: &str, max_bytes: usize) -> String {
    clip(&collapse_whitespace(text), max_bytes).into()
}
