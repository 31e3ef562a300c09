//! A server's answer, and the ways to read its body within a limit.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::{Stream, stream};
use reqwest::Method;
use tokio::sync::Notify;
use tokio_util::io::StreamReader;
use toolrack_types::{Result, bail, error};
use url::Url;

use crate::client::failure;
use crate::{Connections, Destination, NetworkFailure, Request, decompress};

/// An answer whose body has not been read yet.
pub struct Response {
    pub(crate) inner: reqwest::Response,
    /// Where it came from, after redirects.
    pub url: Url,
    has_body: bool,
    may_be_compressed: bool,
    /// Given if the URLs in the body count as services.
    pub(crate) links_go_to: Option<Arc<Connections>>,
}

impl Response {
    pub(crate) fn new(inner: reqwest::Response, request: &Request) -> Self {
        Self {
            inner,
            url: request.url.clone(),
            has_body: request.method != Method::HEAD,
            may_be_compressed: request.accepts_compression,
            links_go_to: None,
        }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    /// A header's value, by its name in lower case.
    pub fn header(&self, name: &str) -> Option<String> {
        self.inner.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
    }

    /// How long the server asks to be left alone: `Retry-After` in seconds or as a date, or `Retry-After-Ms`.
    pub fn retry_after(&self) -> Option<Duration> {
        let number = |name, seconds_each: f64| {
            let count: f64 = self.header(name)?.trim().parse().ok()?;
            Duration::try_from_secs_f64(count * seconds_each).ok()
        };
        if let Some(pause) = number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)) {
            return Some(pause);
        }
        let until = httpdate::parse_http_date(self.header("retry-after")?.trim()).ok()?;
        Some(until.duration_since(SystemTime::now()).unwrap_or_default())
    }

    /// Hands over the decompressed body in parts, and fails as soon as it is known to be over `limit` bytes.
    pub async fn stream(&mut self, limit: usize, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<usize> {
        let to = Destination::from(&self.url);
        let too_large = || error!(TooLarge, "the body is over {} KiB", limit >> 10);
        if self.has_body && self.inner.content_length().is_some_and(|length| length > limit as u64) {
            return Err(too_large());
        }
        // Some servers say of a `.tar.gz` both that it is one, and that it is compressed for the way.
        let is_archive =
            !self.may_be_compressed && self.header("content-type").is_some_and(|kind| kind.ends_with("gzip"));
        let encoding = self.header("content-encoding").filter(|_| !is_archive).unwrap_or_default();
        let chunks = stream::try_unfold(&mut self.inner, |inner| async {
            let chunk = inner.chunk().await.map_err(io::Error::other)?;
            Ok::<_, io::Error>(chunk.map(|chunk| (chunk, inner)))
        });
        let broken = |error: io::Error| match error.downcast() {
            Ok(error) => failure(&to, &error),
            Err(cause) => error!(Failed, "the answer from {to} broke off or is damaged: {cause}")
                .with_source(NetworkFailure::Interrupted),
        };
        let mut size = 0;
        let count_and_take = |part: &[u8]| {
            size += part.len();
            if size > limit { Err(too_large()) } else { take(part) }
        };
        decompress::decode(StreamReader::new(Box::pin(chunks)), &encoding, broken, count_and_take).await?;
        Ok(size)
    }

    /// Like `stream`, for a body that may take any time while its parts keep coming.
    pub async fn stream_while_alive(
        &mut self,
        limit: usize,
        max_silence: Duration,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        let arrived = Notify::new();
        let note_and_take = |part: &[u8]| {
            arrived.notify_one();
            take(part)
        };
        let silence = async { while tokio::time::timeout(max_silence, arrived.notified()).await.is_ok() {} };
        tokio::select! {
            size = self.stream(limit, note_and_take) => size,
            () = silence => bail!(Timeout, "nothing came for {max_silence:?}"),
        }
    }

    /// The decompressed body, of up to `limit` bytes.
    pub async fn bytes(&mut self, limit: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        let keep = |part: &[u8]| {
            body.extend_from_slice(part);
            Ok(())
        };
        self.stream(limit, keep).await?;
        if let Some(connections) = &self.links_go_to {
            connections.trust_links_in(&Destination::from(&self.url), &body);
        }
        Ok(body)
    }

    /// The body as it arrives, with no limit. It is not decompressed, so ask with [`Request::uncompressed`].
    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes>> + Send + 'static {
        stream::try_unfold(self, |mut response| async {
            let chunk = response.inner.chunk().await.map_err(|error| failure(&(&response.url).into(), &error))?;
            Ok(chunk.map(|chunk| (chunk, response)))
        })
    }
}
