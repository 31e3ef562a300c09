//! The arguments of `web_fetch`, and what they ask for. Doc comments on the types here go into the schema.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use toolrack_api::fs::Kind;
use toolrack_api::net::{Request, parse_url};
use toolrack_api::{Context, Place, Result, bail, error};
use toolrack_extract::Part;

use crate::body::Format;
use crate::tools::non_empty;

const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    url: String,
    method: Option<Method>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    format: Option<Format>,
    /// full keeps navigation and hidden parts
    extract: Option<Extract>,
    /// Save the body there instead; relative to file_cache_dir
    download_path: Option<String>,
    /// Credentials named in the settings
    auth_profile: Option<String>,
    /// Seconds; default 30
    timeout: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Method {
    Get,
    Head,
    Post,
    Put,
    Patch,
    Delete,
    Options,
}

impl Method {
    fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
            Self::Options => "OPTIONS",
        }
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Extract {
    Main,
    Full,
}

impl Args {
    pub(super) fn request(&self, cx: &Context) -> Result<Request> {
        let method = self.method.unwrap_or(Method::Get);
        let mut request = Request::new(parse_url(&self.url)?).method(method.as_str())?;

        let body = non_empty(self.body.as_deref());
        if body.is_some() && request.only_looks() {
            bail!(InvalidArguments, "a body needs a method such as POST or PUT");
        }

        if let Some(headers) = &self.headers {
            for (name, value) in headers {
                request = request.header(name, value)?;
            }
        }
        if let Some(body) = body {
            request = request.body(guess_content_type(body), body);
        }
        if let Some(name) = non_empty(self.auth_profile.as_deref()) {
            request = request.auth(name, cx.auth_profile(name)?)?;
        }
        Ok(request)
    }

    /// The file to save the body in, if the call asks for a download.
    pub(super) fn download_target(&self, cx: &Context) -> Result<Option<Place>> {
        let Some(path) = non_empty(self.download_path.as_deref()) else {
            return Ok(None);
        };

        if matches!(self.method, Some(Method::Head)) {
            bail!(InvalidArguments, "HEAD gives no body to save; leave out method or download_path");
        }
        let place = cx.resolve_in_cache(path)?;
        if path.ends_with('/') || place.kind().is_some_and(|kind| kind != Kind::File) {
            bail!(InvalidArguments, "download_path must name a file, and {place} is none");
        }
        Ok(Some(place))
    }

    /// Zero means the default.
    pub(super) fn timeout(&self, cx: &Context) -> Result<Duration> {
        let seconds = self.timeout.unwrap_or(0.0);
        if seconds == 0.0 {
            return Ok(cx.timeout());
        }
        Duration::try_from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS)).map_err(|cause| {
            error!(InvalidArguments, "timeout is in seconds and cannot be negative").with_source(cause)
        })
    }

    pub(super) fn uses_credentials(&self) -> bool {
        non_empty(self.auth_profile.as_deref()).is_some()
    }

    pub(super) fn format(&self) -> Format {
        self.format.unwrap_or_default()
    }

    pub(super) fn part(&self) -> Part {
        match self.extract {
            Some(Extract::Full) => Part::Full,
            Some(Extract::Main) | None => Part::Main,
        }
    }
}

/// Gemini CLI's tool has no `url`, and takes the address from `prompt`.
pub(super) fn take_url_from_prompt(arguments: &mut Map<String, Value>) -> Result<()> {
    let Some(Value::String(prompt)) = arguments.get("prompt").filter(|_| !arguments.contains_key("url")) else {
        return Ok(());
    };
    let words = prompt.split_whitespace().map(|word| word.trim_matches(['<', '>', '"', '\'', '`', ',', '.', ';', '?']));
    let urls: Vec<&str> = words.filter(|word| word.starts_with("http://") || word.starts_with("https://")).collect();
    let [url] = urls[..] else { bail!(InvalidArguments, "web_fetch needs url, and fetches one address a call") };
    arguments.insert("url".into(), url.to_owned().into());
    Ok(())
}

fn guess_content_type(body: &str) -> &'static str {
    let is_json = body.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(body).is_ok();
    if is_json { "application/json" } else { "text/plain; charset=utf-8" }
}
