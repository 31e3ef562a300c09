//! An HTTP request, checked as it is put together.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, Method, RequestBuilder};
use url::Url;

use crate::cookies::Cookies;
use crate::{AuthProfile, decompress};
use toolrack_types::{Result, bail, error};

const CREDENTIALS: [&str; 4] = ["authorization", "cookie", "host", "forwarded"];
/// These describe the connection, which is the client's business.
const FRAMING: [&str; 7] =
    ["accept-encoding", "connection", "content-length", "expect", "te", "transfer-encoding", "upgrade"];

/// A header that goes only to some URLs.
#[derive(Clone)]
pub(crate) struct Credential {
    pub name: HeaderName,
    pub value: HeaderValue,
    pub prefixes: Vec<Url>,
}

impl Credential {
    pub fn new(name: &str, value: &str, prefixes: Vec<Url>) -> Result<Self> {
        let (name, mut value) = header(name, value)?;
        value.set_sensitive(true);
        Ok(Self { name, value, prefixes })
    }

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

/// A file in a form.
#[derive(Debug, Clone)]
pub struct Upload {
    /// The name of its field.
    pub field: String,
    /// The file's name.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

#[derive(Clone)]
enum Body {
    Bytes(bytes::Bytes),
    Multipart { fields: Vec<(String, String)>, upload: Upload },
}

/// What to send.
#[derive(Clone)]
pub struct Request {
    pub(crate) method: Method,
    /// Where it goes first.
    pub url: Url,
    headers: HeaderMap,
    body: Option<Body>,
    credential: Option<Credential>,
    pub(crate) cookies: Cookies,
    pub(crate) is_to_service: bool,
    pub(crate) trusts_links: bool,
    pub(crate) stays_in_origin: bool,
    pub(crate) accepts_compression: bool,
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
        Self {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: None,
            credential: None,
            cookies: Cookies::default(),
            is_to_service: false,
            trusts_links: false,
            stays_in_origin: false,
            accepts_compression: true,
        }
    }

    /// Says whether it goes to a service: an address in the settings, or a default that a group registered. A service may
    /// be private, and the host lists do not bind it. If the address is neither, the request is denied.
    pub fn to_service(self, is_to_service: bool) -> Self {
        Self { is_to_service, ..self }
    }

    /// For a service that answers with where to go next, such as an address to upload to. Once the answer has been read
    /// with `Response::bytes`, each URL in it counts as a service too.
    pub fn trusting_links(self) -> Self {
        Self { trusts_links: true, ..self }
    }

    /// Fails on a redirect to another origin, before anything is sent there.
    pub fn within_origin(self) -> Self {
        Self { stays_in_origin: true, ..self }
    }

    /// Asks for a body that is not compressed.
    pub fn uncompressed(self) -> Self {
        Self { accepts_compression: false, ..self }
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
        Self { body: Some(Body::Bytes(body.into().into())), ..self }
    }

    /// Sets the body to `multipart/form-data` with these fields and one file.
    pub fn multipart(self, fields: Vec<(String, String)>, upload: Upload) -> Self {
        Self { body: Some(Body::Multipart { fields, upload }), ..self }
    }

    /// Adds a header that the settings give. It may be a credential, and is dropped on a redirect to another origin.
    pub fn configured_header(mut self, name: &str, value: &str) -> Result<Self> {
        let (name, mut value) = header(name, value)?;
        value.set_sensitive(true);
        self.headers.try_insert(name, value).map_err(|_| error!(TooLarge, "there are too many headers"))?;
        Ok(self)
    }

    /// Adds a secret header, which goes only to this request's origin.
    pub fn secret(self, name: &str, value: &str) -> Result<Self> {
        let origin = self.url.join("/").into_iter().collect();
        self.with_credential(name, value, origin)
    }

    /// Adds the value of the environment variable, if one is named, as a bearer token.
    pub fn bearer(self, variable: Option<&str>) -> Result<Self> {
        let Some(variable) = variable else { return Ok(self) };
        self.secret("authorization", &format!("Bearer {}", toolrack_types::variables::secret(variable)?))
    }

    /// Adds a profile's header. The URL must be under one of the profile's prefixes.
    pub fn auth(self, name: &str, profile: &AuthProfile) -> Result<Self> {
        let (header, value) = profile.header().ok_or_else(|| {
            error!(Unavailable, "auth_profile {name} needs the variable {}, which is not set", profile.secret_env)
        })?;
        let request = self.with_credential(header, &value, profile.prefixes())?;
        if !request.credential.as_ref().is_some_and(|credential| credential.goes_to(&request.url)) {
            bail!(Denied, "auth_profile {name} goes only to {}", profile.url_prefixes.join(", "));
        }
        Ok(request)
    }

    /// Turns it into the request that a redirect with this status asks for.
    pub(crate) fn redirect(&mut self, next: Url, status: u16) {
        if (status == 303 && self.method != Method::HEAD) || (status <= 302 && self.method == Method::POST) {
            self.method = Method::GET;
            self.body = None;
            self.headers.remove("content-type");
        }
        if next.origin() != self.url.origin() {
            // Any other header may be a key that was meant for the first site.
            let mut harmless = HeaderMap::new();
            for (name, value) in &self.headers {
                let is_usual = name.as_str().starts_with("accept")
                    || ["user-agent", "content-type", "range"].contains(&name.as_str());
                if is_usual && !value.is_sensitive() {
                    harmless.insert(name, value.clone());
                }
            }
            self.headers = harmless;
        }
        self.url = next;
    }

    /// One attempt, ready to be sent.
    pub(crate) fn prepare(&self, client: &Client) -> RequestBuilder {
        let mut headers = self.headers.clone();
        // A range of a compressed body could not be decoded.
        if self.accepts_compression && !headers.contains_key("range") {
            headers.insert("accept-encoding", HeaderValue::from_static(decompress::ACCEPTED));
        }
        if let Some(cookies) = self.cookies.header_for(&self.url) {
            headers.entry("cookie").or_insert(cookies);
        }
        if let Some(credential) = &self.credential
            && credential.goes_to(&self.url)
        {
            headers.insert(&credential.name, credential.value.clone());
        }
        let builder = client.request(self.method.clone(), self.url.clone()).headers(headers);
        match self.body.clone() {
            Some(Body::Bytes(bytes)) => builder.header("content-length", bytes.len()).body(bytes),
            Some(Body::Multipart { fields, upload }) => {
                let mut form = Form::new();
                for (name, value) in fields {
                    form = form.text(name, value);
                }
                let name = upload.name.replace(|c: char| c.is_control() || "\"\\/".contains(c), "_");
                builder.multipart(form.part(upload.field, Part::bytes(upload.bytes).file_name(name)))
            }
            None if matches!(self.method, Method::POST | Method::PUT | Method::PATCH) => {
                builder.header("content-length", 0)
            }
            None => builder,
        }
    }

    fn with_credential(self, name: &str, value: &str, prefixes: Vec<Url>) -> Result<Self> {
        Ok(Self { credential: Some(Credential::new(name, value, prefixes)?), ..self })
    }
}
