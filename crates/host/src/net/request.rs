//! An HTTP request, checked as it is put together.

use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::{AuthProfile, Destination};
use crate::{Result, bail, error};

const MAX_URL_BYTES: usize = 16 << 10;
const CREDENTIALS: [&str; 4] = ["authorization", "cookie", "host", "forwarded"];
/// These describe the connection, which is the client's business.
const FRAMING: [&str; 7] =
    ["accept-encoding", "connection", "content-length", "expect", "te", "transfer-encoding", "upgrade"];

/// Reads an http or https URL. One with no scheme that starts like a host is https.
pub fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let host = text.split(['/', '?', '#']).next().unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_bare =
        name.contains('.') && !name.starts_with('.') && name.chars().all(|c| c.is_alphanumeric() || "-.".contains(c));
    let url = Url::parse(&if is_bare { format!("https://{text}") } else { text.into() })
        .ok()
        .filter(|_| text.len() <= MAX_URL_BYTES);
    match url {
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            bail!(Denied, "a URL cannot carry a user name or password; credentials come from an auth_profile")
        }
        Some(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Some(url) if !url.cannot_be_a_base() => {
            bail!(Denied, "only http and https can be fetched, not {}; read opens local files", url.scheme())
        }
        _ => bail!(InvalidArguments, "url must be a whole address of up to 16 KiB, such as https://example.com/page"),
    }
}

impl From<&Url> for Destination {
    fn from(url: &Url) -> Self {
        Self {
            host: url.host_str().unwrap_or_default().trim_end_matches('.').into(),
            port: url.port_or_known_default().unwrap_or(0),
        }
    }
}

/// A header that goes only to some URLs.
#[derive(Clone)]
pub(super) struct Credential {
    pub name: HeaderName,
    pub value: HeaderValue,
    prefixes: Vec<Url>,
}

impl Credential {
    pub fn goes_to(&self, url: &Url) -> bool {
        // Some servers decode these into a step out of the prefix.
        let path = url.path().to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        let is_below = |prefix: &Url| {
            let rest = url.path().strip_prefix(prefix.path());
            prefix.origin() == url.origin()
                && rest.is_some_and(|rest| prefix.path().ends_with('/') || rest.is_empty() || rest.starts_with('/'))
        };
        !path.contains("/../") && !path.contains("/..;") && self.prefixes.iter().any(is_below)
    }
}

/// What to send.
#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    /// Where it goes first.
    pub url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Vec<u8>>,
    pub(super) credential: Option<Credential>,
    /// Its origin is written in the settings, and so skips the guard.
    pub(super) trusted: bool,
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let pair = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::try_from(value.trim()).ok());
    pair.ok_or_else(|| {
        error!(InvalidArguments, "the header {name:.60} has a character that headers cannot hold, such as a line break")
    })
}

impl Request {
    /// A GET.
    pub fn new(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: None, credential: None, trusted: false }
    }

    /// For an address that the settings give.
    pub fn trusted(self, trusted: bool) -> Self {
        Self { trusted, ..self }
    }

    /// Sets the method, by its name in capitals.
    pub fn method(self, name: &str) -> Result<Self> {
        Ok(Self { method: name.parse().map_err(|_| error!(InvalidArguments, "{name:.20} is no HTTP method"))?, ..self })
    }

    /// Whether sending it twice does no more than sending it once.
    pub fn only_looks(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
    }

    /// Adds a header that a model chose.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        let (name, value) = header(name, value)?;
        if CREDENTIALS.contains(&name.as_str())
            || ["proxy-", "x-forwarded-"].iter().any(|start| name.as_str().starts_with(start))
        {
            bail!(Denied, "the header {name} cannot be set; credentials come from an auth_profile in the settings");
        }
        if !FRAMING.contains(&name.as_str()) {
            self.headers.try_insert(name, value).map_err(|_| error!(TooLarge, "there are too many headers"))?;
        }
        Ok(self)
    }

    /// Sets the body, and its type unless a header has.
    pub fn body(mut self, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        self.headers.entry("content-type").or_insert(HeaderValue::from_static(content_type));
        Self { body: Some(body.into()), ..self }
    }

    /// Adds a secret header, which goes only to this request's origin.
    pub fn secret(self, name: &str, value: &str) -> Result<Self> {
        let origin = self.url.join("/").into_iter().collect();
        self.with_credential(name, value, origin)
    }

    /// Adds the value of the environment variable, if one is named, as a bearer token.
    pub fn bearer(self, variable: Option<&str>) -> Result<Self> {
        let Some(variable) = variable else { return Ok(self) };
        self.secret("authorization", &format!("Bearer {}", crate::variables::secret(variable)?))
    }

    /// Adds a profile's header. The URL must be under one of the profile's prefixes.
    pub fn auth(self, name: &str, profile: &AuthProfile) -> Result<Self> {
        let (header, value) = profile.header().ok_or_else(|| {
            error!(Unavailable, "auth_profile {name} needs the variable {}, which is not set", profile.secret_env)
        })?;
        let request = self.with_credential(
            header,
            &value,
            profile.url_prefixes.iter().filter_map(|prefix| prefix.parse().ok()).collect(),
        )?;
        if !request.credential.as_ref().is_some_and(|credential| credential.goes_to(&request.url)) {
            bail!(Denied, "auth_profile {name} goes only to {}", profile.url_prefixes.join(", "));
        }
        Ok(request)
    }

    fn with_credential(self, name: &str, value: &str, prefixes: Vec<Url>) -> Result<Self> {
        let (name, mut value) = header(name, value)?;
        value.set_sensitive(true);
        Ok(Self { credential: Some(Credential { name, value, prefixes }), ..self })
    }
}
