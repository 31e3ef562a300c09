//! Keeping a credential from a command when a server sends it back.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::Response;
use hyper::body::Frame;
use hyper::header::HeaderValue;
use reqwest::Body;

/// The response with stars in place of `secret`. Its length stays the same.
pub(super) fn without_secret(mut response: Response<Body>, secret: &[u8]) -> Response<Body> {
    for value in response.headers_mut().values_mut() {
        let mut bytes = value.as_bytes().to_vec();
        mask(&mut bytes, secret);
        if let Ok(masked) = HeaderValue::from_bytes(&bytes) {
            *value = masked;
        }
    }
    response.map(|body| Body::wrap(MaskedBody { body, secret: secret.to_vec(), held: Vec::new(), has_ended: false }))
}

fn mask(bytes: &mut [u8], secret: &[u8]) {
    let starts: Vec<usize> = memchr::memmem::find_iter(bytes, secret).collect();
    for start in starts {
        bytes[start..start + secret.len()].fill(b'*');
    }
}

struct MaskedBody {
    body: Body,
    secret: Vec<u8>,
    /// The end of the last piece, if that could be the start of the secret.
    held: Vec<u8>,
    has_ended: bool,
}

impl MaskedBody {
    fn pass(&mut self, piece: &[u8]) -> Bytes {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(piece);
        mask(&mut bytes, &self.secret);

        let earliest = bytes.len().saturating_sub(self.secret.len());
        let doubtful = (earliest..bytes.len()).find(|&at| self.secret.starts_with(&bytes[at..]));
        self.held = bytes.split_off(doubtful.unwrap_or(bytes.len()));
        bytes.into()
    }
}

impl hyper::body::Body for MaskedBody {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        if self.has_ended {
            return Poll::Ready(None);
        }
        let bytes = match ready!(Pin::new(&mut self.body).poll_frame(cx)) {
            // Trailers are dropped.
            Some(Ok(frame)) => self.pass(&frame.into_data().unwrap_or_default()),
            Some(Err(error)) => return Poll::Ready(Some(Err(error))),
            None => {
                self.has_ended = true;
                std::mem::take(&mut self.held).into()
            }
        };
        Poll::Ready(Some(Ok(Frame::data(bytes))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_may_be_split_anywhere() {
        let stream = b"a se-se-cret se-c";
        for at in 0..stream.len() {
            let secret = b"se-cret".to_vec();
            let mut body = MaskedBody { body: Body::default(), secret, held: Vec::new(), has_ended: false };
            let passed = [body.pass(&stream[..at]), body.pass(&stream[at..]), body.held.into()];
            assert_eq!(passed.concat(), b"a se-******* se-c", "split at {at}");
        }
    }
}
