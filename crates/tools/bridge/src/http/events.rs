//! A body of server-sent events. The stream may go on for ever, but each event has a limit.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use rmcp::model::RequestId;
use sse_stream::{Sse, SseStream};
use toolrack_api::REQUEST_BYTES;
use toolrack_api::net::Response;
use toolrack_api::util::JsonValues;

use super::NetworkError;
use crate::size::{TOO_LARGE, are_too_many, refusal};

pub(super) type EventStream = BoxStream<'static, Result<Sse, sse_stream::Error>>;

/// The events of `response`. One that is over the limit sets `met_oversized_event`, and is an error.
pub(super) fn read(response: Response, met_oversized_event: Arc<AtomicBool>) -> EventStream {
    let mut limit = EventLimit::new(REQUEST_BYTES);

    // The parser buffers a whole event, so the bytes are counted before it gets them.
    let chunks = response.into_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| NetworkError { message: error.message })?;
        if !limit.admits(&chunk) {
            met_oversized_event.store(true, Ordering::SeqCst);
            return Err(NetworkError { message: TOO_LARGE.into() });
        }
        Ok(chunk)
    });
    SseStream::from_bytes_stream(chunks).boxed()
}

/// The events that answer the request `id`. One that is over the limit becomes an error for that request, and is the last.
pub(super) fn read_answer(response: Response, id: RequestId) -> EventStream {
    let is_oversized = Arc::new(AtomicBool::new(false));
    let refusal = serde_json::json!(refusal(Some(id))).to_string();

    let events = read(response, is_oversized.clone()).scan(false, move |has_refused, event| {
        if *has_refused {
            return ready(None);
        }
        *has_refused = event.is_err() && is_oversized.load(Ordering::SeqCst);
        ready(Some(if *has_refused { Ok(Sse::default().data(refusal.clone())) } else { event }))
    });
    events.boxed()
}

/// Counts the bytes and values of the current event. An empty line ends one, and a line ends with CR, LF or both.
struct EventLimit {
    max_bytes: usize,
    event_bytes: usize,
    values: JsonValues,
    previous_byte: u8,
}

impl EventLimit {
    fn new(max_bytes: usize) -> Self {
        Self { max_bytes, event_bytes: 0, values: JsonValues::default(), previous_byte: b'\n' }
    }

    /// Counts the next part of the stream, and says whether every event so far is within the limit.
    fn admits(&mut self, chunk: &[u8]) -> bool {
        for &byte in chunk {
            self.values.feed(&[byte]);
            if self.event_bytes > self.max_bytes || are_too_many(&self.values) {
                return false;
            }
            match (self.previous_byte, byte) {
                // The second half of one line ending.
                (b'\r', b'\n') => {}
                // An empty line.
                (b'\r' | b'\n', b'\r' | b'\n') => *self = Self::new(self.max_bytes),
                _ => self.event_bytes += 1,
            }
            self.previous_byte = byte;
        }
        self.event_bytes <= self.max_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_for_each_event() {
        for ending in ["\n", "\r", "\r\n"] {
            let line = format!("data: 123{ending}");
            let two_events = format!("{line}{ending}{line}{ending}");
            let one_event = format!("{line}{line}{ending}");

            assert!(EventLimit::new(10).admits(two_events.as_bytes()), "{ending:?}");
            assert!(!EventLimit::new(10).admits(one_event.as_bytes()), "{ending:?}");
        }
    }

    #[test]
    fn an_event_is_counted_across_chunks() {
        let mut limit = EventLimit::new(10);

        assert!(limit.admits(b"data: 1\r"));
        assert!(!limit.admits(b"\ndata: 2"));
    }
}
