//! Sending a request. Each hop is resolved and judged here, and the connection goes to just the addresses that passed.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, Method, redirect, retry};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_util::io::StreamReader;
use url::Url;

use super::{Destination, Guard, Request, decompress};
use crate::{Error, Result, bail, error};

const MAX_REDIRECTS: usize = 10;
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
/// A longer wait is the caller's to decide on.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(2);
pub(super) const CONNECT_TIME: Duration = Duration::from_secs(15);
/// Behind a proxy this machine often has no name service that answers.
const PROXIED_LOOK_UP_TIME: Duration = Duration::from_secs(1);
const USER_AGENT: &str = concat!("Mozilla/5.0 (compatible; toolrack/", env!("CARGO_PKG_VERSION"), ")");

/// The system's certificates take milliseconds to load, so they are loaded once, and only for https.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no more than a C compiler")]
pub(super) fn tls(with_roots: bool) -> Result<ClientConfig> {
    static CONFIGS: [OnceLock<Result<ClientConfig, rustls::Error>>; 2] = [const { OnceLock::new() }; 2];
    let config = CONFIGS[usize::from(with_roots)].get_or_init(|| {
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()?;
        let verified = if with_roots {
            builder.with_platform_verifier()?
        } else {
            builder.with_root_certificates(RootCertStore::empty())
        };
        let mut config = verified.with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config)
    });
    config.clone().map_err(|cause| {
        error!(Unavailable, "the system's certificates cannot be used: {cause}; install them, or set SSL_CERT_FILE")
    })
}

/// A client for a library that sends its own requests, all to an address that the settings give.
pub fn client_for(url: &Url) -> Result<Client> {
    let origin = url.origin();
    // Its headers may hold a key, which is for this origin alone.
    let redirects = redirect::Policy::custom(move |hop| {
        if hop.url().origin() == origin && hop.previous().len() <= MAX_REDIRECTS { hop.follow() } else { hop.stop() }
    });
    let builder = Client::builder().tls_backend_preconfigured(tls(url.scheme() == "https")?).redirect(redirects);
    builder.user_agent(USER_AGENT).connect_timeout(CONNECT_TIME).build().map_err(|error| failure(&url.into(), &error))
}

/// The innermost cause says the most, and never holds the URL, which may hold a secret.
fn failure(to: &Destination, error: &reqwest::Error) -> Error {
    let cause = std::iter::successors(std::error::Error::source(error), |cause| cause.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    match () {
        // A connection can also time out later, and by then the request may have arrived.
        () if error.is_timeout() && error.is_connect() => error!(Timeout, "{to} did not accept a connection in time"),
        () if cause.contains("certificate") => {
            error!(Unavailable, "{to} has a certificate that is not trusted ({cause}); SSL_CERT_FILE adds authorities")
        }
        () if error.is_connect() => error!(Unavailable, "cannot connect to {to}: {cause}"),
        () => error!(Failed, "the answer from {to} broke off or is damaged: {cause}"),
    }
}

/// An answer whose body has not been read yet.
pub struct Response {
    inner: reqwest::Response,
    /// Where it came from, after redirects.
    pub url: Url,
    has_body: bool,
}

impl Response {
    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    /// A header's value, by its name in lower case.
    pub fn header(&self, name: &str) -> Option<String> {
        self.inner.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
    }

    /// Hands over the decompressed body in parts, and fails as soon as it is known to be over `limit` bytes.
    pub async fn stream(&mut self, limit: usize, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<usize> {
        let (to, mut size) = (Destination::from(&self.url), 0);
        let too_large = || error!(TooLarge, "the body is over {} KiB", limit >> 10);
        if self.has_body && self.inner.content_length().is_some_and(|length| length > limit as u64) {
            return Err(too_large());
        }
        let encoding = self.header("content-encoding").unwrap_or_default();
        let chunks = futures_util::stream::try_unfold(&mut self.inner, |inner| async {
            let chunk = inner.chunk().await.map_err(std::io::Error::other)?;
            Ok::<_, std::io::Error>(chunk.map(|chunk| (chunk, inner)))
        });
        let broken = |error: std::io::Error| match error.downcast() {
            Ok(error) => failure(&to, &error),
            Err(cause) => error!(Failed, "the answer from {to} broke off or is damaged: {cause}"),
        };
        let counted = |part: &[u8]| {
            size += part.len();
            if size > limit { Err(too_large()) } else { take(part) }
        };
        decompress::decode(StreamReader::new(Box::pin(chunks)), &encoding, broken, counted).await?;
        Ok(size)
    }

    /// Like `stream`, for a body that may take any time while its parts keep coming.
    pub async fn stream_while_alive(
        &mut self,
        limit: usize,
        silence: Duration,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        let heard = tokio::sync::Notify::new();
        let noting = |part: &[u8]| {
            heard.notify_one();
            take(part)
        };
        let quiet = async { while tokio::time::timeout(silence, heard.notified()).await.is_ok() {} };
        tokio::select! {
            size = self.stream(limit, noting) => size,
            () = quiet => bail!(Timeout, "nothing came for {silence:?}"),
        }
    }

    /// The decompressed body, of up to `limit` bytes.
    pub async fn bytes(&mut self, limit: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        let keep = |chunk: &[u8]| {
            body.extend_from_slice(chunk);
            Ok(())
        };
        self.stream(limit, keep).await.map(|_| body)
    }
}

impl Guard {
    /// Sends the request and follows its redirects. The caller sets the time limit.
    pub async fn send(&self, mut request: Request) -> Result<Response> {
        let first = request.url.origin();
        for hop in 0..=MAX_REDIRECTS {
            let is_trusted = request.trusted && request.url.origin() == first;
            let client = self.client(&request.url, is_trusted).await;
            let client = client.map_err(|error| {
                if hop == 0 { error } else { error.within(format_args!("redirected to {:.300}", request.url.as_str())) }
            })?;
            let inner = with_retries(&client, &request).await?;
            let response = Response { inner, url: request.url.clone(), has_body: request.method != Method::HEAD };
            let Some(location) =
                response.header("location").filter(|_| matches!(response.status(), 301..=303 | 307 | 308))
            else {
                return Ok(response);
            };
            let next = request
                .url
                .join(&location)
                .map_err(|_| error!(Failed, "the server redirects to {location:.200}, which is no URL"))?;
            let next = super::parse_url(next.as_str())
                .map_err(|error| error!(Denied, "redirected to {location:.200}: {}", error.message))?;
            if (response.status() == 303 && response.has_body)
                || (response.status() <= 302 && request.method == Method::POST)
            {
                (request.method, request.body) = (Method::GET, None);
                request.headers.remove("content-type");
            }
            if next.origin() != request.url.origin() {
                // Any other header may be a key that was meant for the first site.
                let harmless = |name: &&reqwest::header::HeaderName| {
                    name.as_str().starts_with("accept")
                        || ["user-agent", "content-type", "range"].contains(&name.as_str())
                };
                request.headers = request
                    .headers
                    .iter()
                    .filter(|(name, _)| harmless(name))
                    .map(|(name, value)| (name.clone(), value.clone()))
                    .collect();
            }
            request.url = next;
        }
        bail!(
            Failed,
            "there are more than {MAX_REDIRECTS} redirects, probably a loop; the last is to {:.300}",
            request.url.as_str()
        )
    }

    /// The admitted addresses of `to`, and the system's proxy for `url` if there is one.
    pub(super) async fn route(
        &self,
        to: &Destination,
        url: &str,
        is_trusted: bool,
    ) -> Result<(Vec<IpAddr>, Option<Intercept>)> {
        if !is_trusted {
            self.admit_name(to)?;
        }
        let proxy = url.parse().ok().and_then(|uri| Matcher::from_system().intercept(&uri));
        let looked_up = match to.known_addresses() {
            Some(addresses) => Ok(addresses),
            None => look_up(to, if proxy.is_some() { PROXIED_LOOK_UP_TIME } else { CONNECT_TIME }).await,
        };
        let addresses = match looked_up {
            // Only the proxy knows this name. One without a dot can only be on the proxy's own network.
            Err(_) if proxy.is_some() && (is_trusted || to.host.contains('.')) => Vec::new(),
            addresses if is_trusted => addresses?,
            addresses => self.admit_addresses(to, addresses?)?,
        };
        Ok((addresses, proxy))
    }

    /// A client that can reach only this URL's admitted addresses, or else the system's proxy.
    async fn client(&self, url: &Url, is_trusted: bool) -> Result<Client> {
        let to = Destination::from(url);
        let (addresses, proxy) = self.route(&to, url.as_str(), is_trusted).await?;
        let is_secure =
            url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
        let mut builder = Client::builder()
            .tls_backend_preconfigured(tls(is_secure)?)
            .redirect(redirect::Policy::none())
            .retry(retry::never());
        if proxy.is_none() {
            let pinned: Vec<SocketAddr> = addresses.into_iter().map(|address| (address, to.port).into()).collect();
            builder = builder.no_proxy().resolve_to_addrs(url.host_str().unwrap_or_default(), &pinned);
        }
        builder.user_agent(USER_AGENT).connect_timeout(CONNECT_TIME).build().map_err(|error| failure(&to, &error))
    }
}

async fn look_up(to: &Destination, patience: Duration) -> Result<Vec<IpAddr>> {
    match tokio::time::timeout(patience, tokio::net::lookup_host((to.host.as_str(), to.port))).await {
        Ok(Ok(found)) => Ok(found.map(|address| address.ip()).collect()),
        Ok(Err(_)) => {
            bail!(Unavailable, "the name {} is unknown; check its spelling, and that this machine is online", to.host)
        }
        Err(_) => bail!(Timeout, "the name {} could not be looked up in time", to.host),
    }
}

/// Only a request that changes nothing is sent again: a lost answer does not mean that the server did not act.
async fn with_retries(client: &Client, request: &Request) -> Result<reqwest::Response> {
    let mut pauses = RETRY_PAUSES.into_iter().filter(|_| request.only_looks());
    loop {
        let mut headers = request.headers.clone();
        // A range of a compressed body could not be decoded.
        if !headers.contains_key("range") {
            headers.insert("accept-encoding", reqwest::header::HeaderValue::from_static(decompress::ACCEPTED));
        }
        let credential = request.credential.as_ref().filter(|credential| credential.goes_to(&request.url));
        headers.extend(credential.map(|credential| (credential.name.clone(), credential.value.clone())));
        let sending = client.request(request.method.clone(), request.url.clone()).headers(headers);
        let body = request
            .body
            .clone()
            .or_else(|| matches!(request.method, Method::POST | Method::PUT | Method::PATCH).then(Vec::new));
        let result = body
            .into_iter()
            .fold(sending, |sending, body| sending.header("content-length", body.len()).body(body))
            .send()
            .await;
        let asked = |response: &reqwest::Response| {
            Some(
                response
                    .headers()
                    .get("retry-after")?
                    .to_str()
                    .ok()?
                    .parse()
                    .map_or(Duration::MAX, Duration::from_secs),
            )
        };
        let pause = match &result {
            Ok(response) if matches!(response.status().as_u16(), 429 | 503) && asked(response).is_some() => {
                pauses.next().and(asked(response))
            }
            Ok(response) if matches!(response.status().as_u16(), 502..=504) => pauses.next(),
            Err(error) if !error.is_connect() => pauses.next(),
            _ => None,
        };
        match pause.filter(|pause| *pause <= MAX_RETRY_AFTER) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return result.map_err(|error| failure(&Destination::from(&request.url), &error)),
        }
    }
}
