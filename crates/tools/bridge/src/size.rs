//! Refusing a server's message that would take far more memory than its text does.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use rmcp::model::{ErrorData, RequestId, ServerJsonRpcMessage};
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::io::{ReaderStream, StreamReader};
use toolrack_api::REQUEST_BYTES;

/// A parsed value takes a few hundred bytes.
const MAX_VALUES: usize = 1_000_000;
const CHUNK_BYTES: usize = 64 << 10;
pub(crate) const TOO_LARGE: &str = "the server's answer is over 32 MiB or 1,000,000 JSON values; ask it for less";

/// It stands in for an answer that is too large.
pub(crate) fn refusal(id: Option<RequestId>) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::internal_error(TOO_LARGE, None), id)
}

/// Counts the values of one message as its bytes come.
#[derive(Default)]
pub(crate) struct ValueCounter {
    values: usize,
    in_string: bool,
    escaped: bool,
}

impl ValueCounter {
    /// True for the one byte that takes the message past the limit.
    pub fn overflows_at(&mut self, byte: u8) -> bool {
        if self.in_string {
            self.in_string = (self.escaped || byte != b'"') && byte != b'\n';
            self.escaped = self.in_string && !self.escaped && byte == b'\\';
            return false;
        }
        self.in_string = byte == b'"';
        let starts_value = matches!(byte, b',' | b'[' | b'{');
        self.values += usize::from(starts_value);
        starts_value && self.values == MAX_VALUES + 1
    }
}

pub(crate) fn has_too_many_values(json: &[u8]) -> bool {
    let mut counter = ValueCounter::default();
    json.iter().any(|&byte| counter.overflows_at(byte))
}

/// A server's stdout, in which a line with too many values is padded with spaces until it is too long. `rmcp` then drops
/// that line unparsed, and fails just the request that it answers.
pub(crate) struct LimitedOutput(StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>);

impl LimitedOutput {
    pub fn new(output: impl AsyncRead + Send + 'static) -> Self {
        let mut counter = ValueCounter::default();
        let chunks = ReaderStream::with_capacity(output, CHUNK_BYTES).flat_map(move |chunk| match chunk {
            Ok(chunk) => stream::iter(padded(chunk, &mut counter).into_iter().map(Ok).collect::<Vec<_>>()),
            Err(error) => stream::iter(vec![Err(error)]),
        });
        Self(StreamReader::new(chunks.boxed()))
    }
}

impl AsyncRead for LimitedOutput {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

fn padded(mut chunk: Bytes, counter: &mut ValueCounter) -> Vec<Bytes> {
    let mut overflow = None;
    for (at, &byte) in chunk.iter().enumerate() {
        if byte == b'\n' {
            *counter = ValueCounter::default();
        } else if counter.overflows_at(byte) {
            overflow = Some(at);
        }
    }
    let Some(at) = overflow else { return vec![chunk] };

    let mut pieces = vec![chunk.split_to(at)];
    pieces.extend(std::iter::repeat_n(Bytes::from(vec![b' '; CHUNK_BYTES]), REQUEST_BYTES / CHUNK_BYTES));
    pieces.push(chunk);
    pieces
}
