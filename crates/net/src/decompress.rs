//! Undoing a `Content-Encoding`. reqwest's own decoder ends silently after the first member of a gzip body.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};

use toolrack_types::{Error, Result, bail};

pub(super) const ACCEPTED: &str = "gzip, deflate, br";
const GZIP_START: u8 = 0x1f;

/// Hands `body` to `take` in decoded parts. `broken` words a fault of the connection or of the data.
pub(super) async fn decode(
    mut body: impl AsyncBufRead + Send + Unpin,
    encoding: &str,
    broken: impl Fn(io::Error) -> Error,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let encoding = encoding.trim().to_ascii_lowercase();
    let mut part = vec![0; 64 << 10];
    let mut is_first = true;
    let is_gzip = matches!(&*encoding, "gzip" | "x-gzip");
    // gzip may have several members. Anything else after the end is stray bytes, which browsers ignore too.
    while let Some(&start) = body.fill_buf().await.map_err(&broken)?.first()
        && (is_first || (is_gzip && start == GZIP_START))
    {
        let mut member: Pin<Box<dyn AsyncRead + Send>> = match &*encoding {
            _ if is_gzip => Box::pin(GzipDecoder::new(&mut body)),
            "br" => Box::pin(BrotliDecoder::new(&mut body)),
            "deflate" if start & 0x0f == 8 => Box::pin(ZlibDecoder::new(&mut body)),
            // Some servers leave out the zlib header.
            "deflate" => Box::pin(DeflateDecoder::new(&mut body)),
            "zstd" | "compress" => {
                bail!(Unsupported, "the body is in the encoding {encoding}, which was not asked for")
            }
            _ => Box::pin(&mut body),
        };
        while let size @ 1.. = member.read(&mut part).await.map_err(&broken)? {
            take(&part[..size])?;
            // Decompression can go on for long without ever waiting for the network.
            tokio::task::coop::consume_budget().await;
        }
        is_first = false;
    }
    Ok(())
}
