//! Reading some lines of a file in memory that does not grow with the file.

use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;

use encoding_rs::Decoder;
use sha2::{Digest, Sha256};

use super::Format;
use super::chunks::{ChunkReader, ReadAt};
use super::lines::{Collected, Line, LineCollector};
use super::sniff::Sniffer;
use toolrack_types::{Cancel, Error, Result, bail, error};

/// Files up to this size are read whole, for their hash, their line count and a sure guess at the encoding.
const SMALL_FILE_BYTES: u64 = 16 << 20;

/// Which part of a file to read.
#[derive(Debug, Clone, Copy)]
pub struct Wanted {
    /// The first line, from 1, or from the end if negative.
    pub start: i64,
    /// The last line, likewise.
    pub end: Option<i64>,
    /// The first character of the first line, from 1.
    pub column: usize,
    /// At most this many lines.
    pub lines: usize,
    /// Lines longer than this many bytes are cut, unless only one is wanted.
    pub line_bytes: usize,
    /// At most this many bytes, counting `line_overhead` for each line.
    pub bytes: usize,
    /// What the caller adds to each line.
    pub line_overhead: usize,
    /// The encoding, if known.
    pub format: Option<Format>,
}

/// The lines that were read.
#[derive(Debug)]
pub struct Window {
    /// The number of the first line.
    pub start: u64,
    /// The lines.
    pub lines: Vec<Line>,
    /// Some of the wanted range did not fit.
    pub more: bool,
    /// The file's line count, where it was worth finding.
    pub total: Option<u64>,
    /// How the file stores its text.
    pub format: Format,
    /// The hash of the file's bytes, unless it is very large.
    pub sha256: Option<String>,
}

/// Reads the wanted lines of a text file.
pub fn read_window(file: &File, wanted: Wanted, cancel: &Cancel) -> Result<Window> {
    let size = file.metadata().map_err(|error| Error::io("reading", &error))?.len();
    let read_at = |buffer: &mut [u8], offset| crate::read_at(file, buffer, offset);
    window(&read_at, size, wanted, cancel)
}

/// Like `read_window`, of text in memory.
pub fn window_of(text: &str, wanted: Wanted, cancel: &Cancel) -> Result<Window> {
    let read_at = |buffer: &mut [u8], offset: u64| {
        let mut rest = text.as_bytes().get(offset as usize..).unwrap_or_default();
        rest.read(buffer)
    };
    let wanted = Wanted { format: Some(Format::default()), ..wanted };
    window(&read_at, text.len() as u64, wanted, cancel)
}

fn window(read_at: ReadAt, size: u64, wanted: Wanted, cancel: &Cancel) -> Result<Window> {
    let mut reader = ChunkReader::new(read_at, size, cancel);
    let is_small = size <= SMALL_FILE_BYTES;
    let binary = || error!(Unsupported, "it is binary, not text ({size} bytes)");

    // Find the format.
    let mut sniffer = Sniffer::default();
    let mut sha256 = None;
    if is_small {
        sha256 = Some(sniff_and_hash(&mut reader, &mut sniffer)?);
    } else {
        sniffer.feed(reader.chunk_at(0)?);
    }
    let mut format = sniffer.format(wanted.format).ok_or_else(binary)?;

    // Find the range.
    let counts_from_end = wanted.start < 0 || wanted.end.is_some_and(|end| end < 0);
    let total = if is_small || counts_from_end { Some(reader.count_lines(format)?) } else { None };
    let start = line_number(wanted.start, total).max(1);
    let end = wanted.end.map_or(u64::MAX, |end| line_number(end, total));
    if end < start && total != Some(0) {
        bail!(InvalidArguments, "end_line ({end}) is before start_line ({start})");
    }
    let skipped = reader.skip_lines(format, start - 1)?;

    // The start of a large file may be plain ASCII, so the wanted part also counts towards the guess.
    if !is_small {
        sniffer.jump();
        sniffer.feed(reader.chunk_at(skipped.offset)?);
        format.encoding = sniffer.format(wanted.format).ok_or_else(binary)?.encoding;
    }

    let lines_in_range = end.saturating_sub(start).saturating_add(1);
    let collector = LineCollector::new(&wanted, lines_in_range, format.bare_cr);
    let Collected { lines, more } = collect_lines(&mut reader, skipped.offset, format, collector)?;
    if lines.is_empty() && start > 1 {
        bail!(InvalidArguments, "start_line {start} is past the end; the last line is {}", skipped.lines());
    }
    Ok(Window { start, lines, more, total, format, sha256 })
}

/// Shows the whole file to `sniffer`, and gives its SHA-256.
fn sniff_and_hash(reader: &mut ChunkReader, sniffer: &mut Sniffer) -> Result<String> {
    let mut hash = Sha256::new();
    reader.stream(0, |chunk| {
        sniffer.feed(chunk);
        hash.update(chunk);
        ControlFlow::Continue(())
    })?;
    Ok(hex::encode(hash.finalize()))
}

/// A negative `line` counts from the end, where -1 is the last line.
fn line_number(line: i64, total: Option<u64>) -> u64 {
    if line >= 0 {
        return line.cast_unsigned();
    }
    let past_last = total.unwrap_or(0) + 1;
    past_last.saturating_add_signed(line)
}

fn collect_lines(
    reader: &mut ChunkReader,
    offset: u64,
    format: Format,
    mut collector: LineCollector,
) -> Result<Collected> {
    let mut decoder = format.encoding.new_decoder_without_bom_handling();
    reader.stream(offset, |chunk| collector.feed(&decode(&mut decoder, chunk, false)))?;

    // The decoder may still hold the start of a character that the file breaks off in.
    let tail = decode(&mut decoder, &[], true);
    Ok(collector.finish(&tail))
}

fn decode(decoder: &mut Decoder, bytes: &[u8], is_last: bool) -> String {
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
    let _ = decoder.decode_to_string(bytes, &mut text, is_last);
    text
}
