//! Streaming a file through one buffer, and finding its lines without decoding it.

use std::io;
use std::ops::ControlFlow;

use super::Format;
use toolrack_types::{Cancel, Error, Result};

const CHUNK_BYTES: usize = 128 << 10;
const PAGE_BYTES: usize = 4096;

/// Fills a buffer from an offset, and gives how many bytes it read.
pub(super) type ReadAt<'a> = &'a dyn Fn(&mut [u8], u64) -> io::Result<usize>;

pub(super) struct ChunkReader<'a> {
    read_at: ReadAt<'a>,
    buffer: Vec<u8>,
    /// The offset and the length of the chunk that the buffer holds. A small file is thus read once.
    held: Option<(u64, usize)>,
    cancel: &'a Cancel,
}

/// How far [`ChunkReader::skip_lines`] came.
pub(super) struct Skipped {
    /// The byte offset that it reached.
    pub offset: u64,
    line_ends: u64,
    /// The file ended first, in a line that has no ending.
    is_mid_line: bool,
}

impl Skipped {
    pub fn lines(&self) -> u64 {
        self.line_ends + u64::from(self.is_mid_line)
    }
}

impl<'a> ChunkReader<'a> {
    pub fn new(read_at: ReadAt<'a>, size: u64, cancel: &'a Cancel) -> Self {
        // A small file gets whole pages with a byte to spare, so that its first chunk shows where it ends.
        let buffer_bytes = match usize::try_from(size) {
            Ok(size) if size < CHUNK_BYTES => (size + 1).next_multiple_of(PAGE_BYTES),
            _ => CHUNK_BYTES,
        };
        Self { read_at, buffer: vec![0; buffer_bytes], held: None, cancel }
    }

    /// The chunk at `offset`. Only the last chunk is shorter than the buffer.
    pub fn chunk_at(&mut self, offset: u64) -> Result<&[u8]> {
        self.cancel.check()?;
        if let Some((held_offset, length)) = self.held
            && held_offset == offset
        {
            return Ok(&self.buffer[..length]);
        }

        self.held = None;
        let mut filled = 0;
        while filled < self.buffer.len() {
            match (self.read_at)(&mut self.buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) => return Err(Error::io("reading", &error)),
            }
        }
        self.held = Some((offset, filled));
        Ok(&self.buffer[..filled])
    }

    /// Hands over chunks from `offset` until the end, or until `take` breaks off.
    pub fn stream(&mut self, mut offset: u64, mut take: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<()> {
        let full_length = self.buffer.len();
        loop {
            let chunk = self.chunk_at(offset)?;
            if take(chunk).is_break() || chunk.len() < full_length {
                return Ok(());
            }
            offset += chunk.len() as u64;
        }
    }

    /// Passes up to `count` line endings, from the start of the text.
    pub fn skip_lines(&mut self, format: Format, count: u64) -> Result<Skipped> {
        let text_start = format.bom_bytes().len() as u64;
        let mut skipped = Skipped { offset: text_start, line_ends: 0, is_mid_line: false };
        if count == 0 {
            return Ok(skipped);
        }

        let ending = format.line_end_bytes();
        self.stream(text_start, |chunk| {
            let missing = count - skipped.line_ends;
            let in_chunk = count_line_ends(chunk, ending) as u64;
            if in_chunk >= missing {
                let end = line_ends(chunk, ending).nth(missing as usize - 1).unwrap_or(0);
                skipped.offset += end as u64;
                skipped.line_ends = count;
                skipped.is_mid_line = false;
                return ControlFlow::Break(());
            }

            skipped.offset += chunk.len() as u64;
            skipped.line_ends += in_chunk;
            if !chunk.is_empty() {
                skipped.is_mid_line = !chunk.ends_with(ending);
            }
            ControlFlow::Continue(())
        })?;
        Ok(skipped)
    }

    pub fn count_lines(&mut self, format: Format) -> Result<u64> {
        Ok(self.skip_lines(format, u64::MAX)?.lines())
    }
}

/// The offset after each `ending`. That is one code unit, so in UTF-16 only even offsets count.
fn line_ends(chunk: &[u8], ending: &[u8]) -> impl Iterator<Item = usize> {
    let units = chunk.chunks(ending.len()).enumerate();
    units.filter(move |(_, unit)| *unit == ending).map(move |(index, _)| (index + 1) * ending.len())
}

fn count_line_ends(chunk: &[u8], ending: &[u8]) -> usize {
    match ending {
        [byte] => memchr::memchr_iter(*byte, chunk).count(),
        _ => line_ends(chunk, ending).count(),
    }
}
