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
use toolrack_api::util::JsonValues;

/// A parsed value takes a few hundred bytes.
const MAX_VALUES: usize = 1_000_000;
const CHUNK_BYTES: usize = 64 << 10;
pub(crate) const TOO_LARGE: &str = "the server's answer is over 32 MiB or 1,000,000 JSON values; ask it for less";

/// It stands in for an answer that is too large.
pub(crate) fn refusal(id: Option<RequestId>) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::internal_error(TOO_LARGE, None), id)
}

pub(crate) fn are_too_many(values: &JsonValues) -> bool {
    values.count() > MAX_VALUES
}

pub(crate) fn has_too_many_values(json: &[u8]) -> bool {
    are_too_many(&JsonValues::of(json))
}

/// A server's stdout, in which a line with too many values is padded with spaces until it is too long. `rmcp` then drops
/// that line unparsed, and fails just the request that it answers.
pub(crate) struct LimitedOutput(StreamReader<BoxStream<'static, io::Result<Bytes>>, Bytes>);

impl LimitedOutput {
    pub fn new(output: impl AsyncRead + Send + 'static) -> Self {
        let mut values = JsonValues::default();
        let chunks = ReaderStream::with_capacity(output, CHUNK_BYTES).flat_map(move |chunk| {
            let pieces = match chunk {
                Ok(chunk) => padded(&chunk, &mut values).into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            };
            stream::iter(pieces)
        });
        Self(StreamReader::new(chunks.boxed()))
    }
}

impl AsyncRead for LimitedOutput {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

/// `values` are those of the line that `chunk` goes on with.
fn padded(chunk: &Bytes, values: &mut JsonValues) -> Vec<Bytes> {
    let mut pieces = Vec::new();
    for part in chunk.split_inclusive(|&byte| byte == b'\n') {
        let is_padded = are_too_many(values);
        values.feed(part);
        if are_too_many(values) && !is_padded {
            let spaces = Bytes::from(vec![b' '; CHUNK_BYTES]);
            pieces.extend(std::iter::repeat_n(spaces, REQUEST_BYTES / CHUNK_BYTES));
        }
        pieces.push(chunk.slice_ref(part));
        if part.ends_with(b"\n") {
            *values = JsonValues::default();
        }
    }
    pieces
}
