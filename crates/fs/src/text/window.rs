//! Reading some lines of a file in memory that does not grow with the file.

use std::fs::File;
use std::ops::ControlFlow;

use encoding_rs::UTF_16LE;
use sha2::{Digest, Sha256};

use super::Format;
use super::sniff::Sniffer;
use toolrack_types::{Cancel, Error, Result, bail, error};

const CHUNK_BYTES: usize = 128 << 10;
/// Files up to this size are read whole, for their hash, their line count and a sure guess at the encoding.
const SURVEY_BYTES: u64 = 16 << 20;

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

/// One line, without its ending.
#[derive(Debug, Default)]
pub struct Line {
    /// The decoded text.
    pub text: String,
    /// The line goes on past `text`.
    pub cut: bool,
    /// A line ending follows.
    pub ended: bool,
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

type ReadAt<'a> = &'a dyn Fn(&mut [u8], u64) -> std::io::Result<usize>;

struct Source<'a> {
    read_at: ReadAt<'a>,
    buffer: Vec<u8>,
    cancel: &'a Cancel,
}

impl Source<'_> {
    /// Hands over full chunks from `offset` until the end, or until `take` breaks off.
    fn stream(&mut self, mut offset: u64, mut take: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<()> {
        loop {
            self.cancel.check()?;
            let mut filled = 0;
            while filled < self.buffer.len() {
                match (self.read_at)(&mut self.buffer[filled..], offset + filled as u64) {
                    Ok(0) => break,
                    read => filled += read.map_err(|error| Error::io("reading", &error))?,
                }
            }
            if take(&self.buffer[..filled]).is_break() || filled < self.buffer.len() {
                return Ok(());
            }
            offset += filled as u64;
        }
    }

    /// Passes up to `count` line endings. Gives how many there were, the offset reached, and whether a line is open.
    fn skip_lines(&mut self, format: Format, count: u64) -> Result<(u64, u64, bool)> {
        let (mut passed, mut offset, mut open) = (0, format.bom_bytes().len() as u64, false);
        let ending: &[u8] = match format.encoding {
            _ if format.bare_cr => b"\r",
            _ if !format.is_utf16() => b"\n",
            encoding if encoding == UTF_16LE => b"\n\0",
            _ => b"\0\n",
        };
        if count == 0 {
            return Ok((passed, offset, open));
        }
        self.stream(offset, |chunk| {
            let ends = || chunk.chunks(ending.len()).enumerate().filter(|(_, unit)| *unit == ending);
            let here =
                if let [byte] = ending { memchr::memchr_iter(*byte, chunk).count() } else { ends().count() } as u64;
            if passed + here >= count {
                let unit = ends().nth((count - passed - 1) as usize).map_or(0, |(unit, _)| unit + 1);
                (passed, offset, open) = (count, offset + (unit * ending.len()) as u64, false);
                return ControlFlow::Break(());
            }
            (passed, offset) = (passed + here, offset + chunk.len() as u64);
            open = if chunk.is_empty() { open } else { !chunk.ends_with(ending) };
            ControlFlow::Continue(())
        })?;
        Ok((passed, offset, open))
    }

    fn count_lines(&mut self, format: Format) -> Result<u64> {
        self.skip_lines(format, u64::MAX).map(|(ended, _, open)| ended + u64::from(open))
    }
}

/// Reads the wanted lines of a text file.
pub fn read_window(file: &File, wanted: Wanted, cancel: &Cancel) -> Result<Window> {
    let size = file.metadata().map_err(|error| Error::io("reading", &error))?.len();
    window(&|buffer, offset| crate::read_at(file, buffer, offset), size, wanted, cancel)
}

/// Like `read_window`, of text in memory.
pub fn window_of(text: &str, wanted: Wanted, cancel: &Cancel) -> Result<Window> {
    let rest = |offset| text.as_bytes().get(offset as usize..).unwrap_or_default();
    let wanted = Wanted { format: Some(Format::default()), ..wanted };
    window(&|buffer, offset| std::io::Read::read(&mut rest(offset), buffer), text.len() as u64, wanted, cancel)
}

fn window(read_at: ReadAt, size: u64, wanted: Wanted, cancel: &Cancel) -> Result<Window> {
    let buffer_bytes =
        usize::try_from(size).map_or(CHUNK_BYTES, |size| (size | 4095).saturating_add(1).min(CHUNK_BYTES));
    let mut source = Source { read_at, buffer: vec![0; buffer_bytes], cancel };
    let (mut sniffer, mut hash) = (Sniffer::default(), (size <= SURVEY_BYTES).then(Sha256::new));
    source.stream(0, |chunk| {
        sniffer.feed(chunk);
        hash.iter_mut().for_each(|hash| hash.update(chunk));
        if hash.is_some() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let binary = || error!(Unsupported, "it is binary, not text ({size} bytes)");
    let mut format = sniffer.format(wanted.format).ok_or_else(binary)?;

    let from_end = wanted.start < 0 || wanted.end.is_some_and(|end| end < 0);
    let total = (from_end || hash.is_some()).then(|| source.count_lines(format)).transpose()?;
    let absolute = |line: i64| u64::try_from(line).unwrap_or((total.unwrap_or(0) + 1).saturating_add_signed(line));
    let (start, end) = (absolute(wanted.start).max(1), wanted.end.map_or(u64::MAX, absolute));
    if end < start && total != Some(0) {
        bail!(InvalidArguments, "end_line ({end}) is before start_line ({start})");
    }
    let (passed, offset, open) = source.skip_lines(format, start - 1)?;
    if hash.is_none() {
        sniffer.jump();
        source.stream(offset, |chunk| {
            sniffer.feed(chunk);
            ControlFlow::Break(())
        })?;
        format.encoding = sniffer.format(wanted.format).ok_or_else(binary)?.encoding;
    }

    let in_range = (end.saturating_sub(start)).saturating_add(1);
    let mut cutter = Cutter::new(wanted, in_range, format.bare_cr);
    let mut decoder = format.encoding.new_decoder_without_bom_handling();
    let mut decode = |bytes: &[u8], last| {
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = decoder.decode_to_string(bytes, &mut text, last);
        text
    };
    source.stream(offset, |chunk| cutter.feed(&decode(chunk, false)))?;
    let (lines, more) = cutter.finish(&decode(&[], true));
    if lines.is_empty() && start > 1 {
        bail!(InvalidArguments, "start_line {start} is past the end; the last line is {}", passed + u64::from(open));
    }
    Ok(Window { start, lines, more, total, format, sha256: hash.map(|hash| hex::encode(hash.finalize())) })
}

/// Splits decoded text into lines until the range or the room runs out.
struct Cutter {
    wanted: Wanted,
    in_range: u64,
    ending: char,
    to_skip: usize,
    lines: Vec<Line>,
    current: Option<Line>,
    /// `Some(more)` once no further line is taken.
    done: Option<bool>,
}

impl Cutter {
    fn new(mut wanted: Wanted, in_range: u64, bare_cr: bool) -> Self {
        if in_range == 1 || wanted.lines == 1 {
            wanted.line_bytes = wanted.bytes.saturating_sub(wanted.line_overhead);
        }
        let (ending, to_skip) = (if bare_cr { '\r' } else { '\n' }, wanted.column.saturating_sub(1));
        Self { wanted, in_range, ending, to_skip, lines: Vec::new(), current: None, done: None }
    }

    fn feed(&mut self, text: &str) -> ControlFlow<()> {
        for piece in text.split_inclusive(self.ending) {
            if self.lines.len() >= self.wanted.lines {
                self.done.get_or_insert(true);
            }
            if self.done.is_some() {
                break;
            }
            let ended = piece.strip_suffix(self.ending);
            let mut part = ended.unwrap_or(piece);
            while self.to_skip > 0 && !part.is_empty() {
                (part, self.to_skip) = (&part[part.ceil_char_boundary(1)..], self.to_skip - 1);
            }
            let line = self.current.get_or_insert_default();
            // One byte over the limit leaves room for the CR of a CRLF.
            let room = if line.cut { 0 } else { (self.wanted.line_bytes + 1).saturating_sub(line.text.len()) };
            line.cut |= part.len() > room;
            line.text.push_str(&part[..part.floor_char_boundary(room)]);
            if ended.is_some() {
                self.end_line(true);
            }
        }
        if self.done.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn end_line(&mut self, ended: bool) {
        let Some(mut line) = self.current.take() else { return };
        if ended && !line.cut && line.text.ends_with('\r') {
            line.text.pop();
        }
        (line.ended, self.to_skip) = (ended, 0);
        // A cut line carries a marker, which takes about as much room as eight more lines' numbers.
        let cost = line.text.len() + self.wanted.line_overhead * if line.cut { 9 } else { 1 };
        if cost > self.wanted.bytes && !self.lines.is_empty() {
            self.done = Some(true);
            return;
        }
        self.wanted.bytes = self.wanted.bytes.saturating_sub(cost);
        self.lines.push(line);
        self.done = (self.lines.len() as u64 >= self.in_range).then_some(false);
    }

    fn finish(mut self, tail: &str) -> (Vec<Line>, bool) {
        let _ = self.feed(tail);
        self.end_line(false);
        (self.lines, self.done == Some(true))
    }
}
