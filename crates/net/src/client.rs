//! Sending a request. Each hop is resolved and judged here, and the connection goes to just the addresses that passed.

use std::error::Error as _;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::Client;
use toolrack_types::{Error, Result, bail, error};
use url::Url;

use crate::http::Purpose;
use crate::{Backoff, Destination, Http, Request, Response, parse_url};

const MAX_REDIRECTS: usize = 10;
const RETRIES: usize = 2;
const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(150);
/// A longer wait is the caller's to decide on.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(2);
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Behind a proxy this machine often has no name service that answers.
const PROXIED_LOOK_UP_TIMEOUT: Duration = Duration::from_secs(1);

/// The [detail](Error::detail) of an error of the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NetworkFailure {
    /// No connection was made, so the request did not arrive.
    NotSent,
    /// The connection broke, so the server may have acted on the request.
    Interrupted,
}

impl fmt::Display for NetworkFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotSent => "the request was not sent",
            Self::Interrupted => "the connection broke",
        })
    }
}

impl std::error::Error for NetworkFailure {}

/// The innermost cause says the most, and never holds the URL, which may hold a secret.
pub(crate) fn failure(to: &Destination, error: &reqwest::Error) -> Error {
    let innermost = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = innermost.map(ToString::to_string).unwrap_or_default();
    if !error.is_connect() {
        return error!(Failed, "the answer from {to} broke off or is damaged: {cause}")
            .with_source(NetworkFailure::Interrupted);
    }
    let not_sent = if error.is_timeout() {
        error!(Timeout, "{to} did not accept a connection in time")
    } else if innermost.is_some_and(is_about_certificate) {
        error!(Unavailable, "{to} has a certificate that is not trusted ({cause}); SSL_CERT_FILE adds authorities")
    } else {
        error!(Unavailable, "cannot connect to {to}: {cause}")
    };
    not_sent.with_source(NetworkFailure::NotSent)
}

/// An I/O error does not count what it wraps among its sources.
fn is_about_certificate(cause: &(dyn std::error::Error + 'static)) -> bool {
    match cause.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
        Some(wrapped) => is_about_certificate(wrapped),
        None => matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))),
    }
}

/// The way to a destination.
pub(crate) struct Route {
    /// Its admitted addresses. Behind a proxy there may be none.
    pub addresses: Vec<IpAddr>,
    pub proxy: Option<Intercept>,
}

impl Http {
    /// Sends the request and follows its redirects. The caller sets the time limit.
    pub async fn send(&self, request: Request) -> Result<Response> {
        self.follow(request.url.origin(), request, 0).await
    }

    /// Sends `request` on to where its answer has pointed in some other way than by a redirect. It is judged as one.
    pub async fn forward(&self, mut request: Request, next: Url) -> Result<Response> {
        let first_origin = request.url.origin();
        request.redirect(parse_url(next.as_str())?, 303);
        self.follow(first_origin, request, 1).await
    }

    async fn follow(&self, first_origin: url::Origin, mut request: Request, first_hop: usize) -> Result<Response> {
        for hop in first_hop..=MAX_REDIRECTS {
            let purpose = if request.is_to_service && request.url.origin() == first_origin {
                Purpose::Service
            } else if hop == 0 {
                Purpose::Request
            } else {
                Purpose::Redirect
            };
            let to = Destination::from(&request.url);
            let route = match self.route(&to, request.url.as_str(), purpose).await {
                Err(error) if hop > 0 => {
                    return Err(error.within(format_args!("redirected to {:.300}", request.url.as_str())));
                }
                route => route?,
            };
            let client = self.permit.connections.pool.client(&request.url, &route)?;
            let mut response = send_with_retries(&client, &request).await?;
            if purpose == Purpose::Service && request.trusts_links {
                response.links_go_to = Some(self.permit.connections.clone());
            }
            tracing::debug!(%to, status = response.status(), "response");
            match redirect_target(&response)? {
                Some(next) if request.stays_in_origin && next.origin() != first_origin => {
                    bail!(Denied, "the server redirects to another origin, {}", next.origin().ascii_serialization());
                }
                Some(next) => {
                    request.cookies.take_from(&response);
                    request.redirect(next, response.status());
                }
                None => return Ok(response),
            }
        }
        bail!(
            Failed,
            "there are more than {MAX_REDIRECTS} redirects, probably a loop; the last is to {:.300}",
            request.url.as_str()
        )
    }

    pub(crate) async fn route(&self, to: &Destination, url: &str, purpose: Purpose) -> Result<Route> {
        self.permit.admit_name(to, purpose)?;
        let is_service = purpose == Purpose::Service;
        let proxy = url.parse().ok().and_then(|uri| Matcher::from_system().intercept(&uri));
        let looked_up = match to.known_addresses() {
            Some(addresses) => Ok(addresses),
            None => look_up(to, if proxy.is_some() { PROXIED_LOOK_UP_TIMEOUT } else { CONNECT_TIMEOUT }).await,
        };
        let addresses = match looked_up {
            // Only the proxy knows this name. One without a dot can only be on the proxy's own network.
            Err(_) if proxy.is_some() && (is_service || to.host.contains('.')) => Vec::new(),
            Err(error) => return Err(error.with_source(NetworkFailure::NotSent)),
            Ok(addresses) if is_service => addresses,
            Ok(addresses) => self.permit.admit_addresses(to, addresses)?,
        };
        Ok(Route { addresses, proxy })
    }
}

fn redirect_target(response: &Response) -> Result<Option<Url>> {
    if !matches!(response.status(), 301..=303 | 307 | 308) {
        return Ok(None);
    }
    let Some(location) = response.header("location") else { return Ok(None) };
    let Ok(next) = response.url.join(&location) else {
        bail!(Failed, "the server redirects to {location:.200}, which is no URL");
    };
    match parse_url(next.as_str()) {
        Ok(next) => Ok(Some(next)),
        Err(error) => bail!(Denied, "redirected to {location:.200}: {}", error.message),
    }
}

async fn look_up(to: &Destination, timeout: Duration) -> Result<Vec<IpAddr>> {
    match tokio::time::timeout(timeout, tokio::net::lookup_host((to.host.as_str(), to.port))).await {
        Ok(Ok(found)) => Ok(found.map(|address| address.ip()).collect()),
        Ok(Err(_)) => {
            bail!(Unavailable, "the name {} is unknown; check its spelling, and that this machine is online", to.host)
        }
        Err(_) => bail!(Timeout, "the name {} could not be looked up in time", to.host),
    }
}

/// Only a request that changes nothing is sent again: a lost answer does not mean that the server did not act.
async fn send_with_retries(client: &Client, request: &Request) -> Result<Response> {
    let retries = if request.only_looks() { RETRIES } else { 0 };
    let mut backoff = Backoff::new(FIRST_RETRY_PAUSE, MAX_RETRY_AFTER).retries(retries).longest_asked(MAX_RETRY_AFTER);
    loop {
        let sent = request.prepare(client).send().await;
        let result = sent.map(|inner| Response::new(inner, request));
        let pause = match &result {
            Ok(response) => match (response.status(), response.retry_after()) {
                (429 | 503, asked @ Some(_)) => backoff.next_pause(asked),
                (502..=504, _) => backoff.next_pause(None),
                _ => None,
            },
            Err(error) if error.is_connect() => None,
            Err(_) => backoff.next_pause(None),
        };
        match pause {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return result.map_err(|error| failure(&Destination::from(&request.url), &error)),
        }
    }
}
