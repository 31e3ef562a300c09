//! What receives the lines that the searcher finds: a [`Counter`] for every file, and a [`Collector`] for those shown.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io::{self, Read};
use std::ops::Range;

use grep_searcher::{Searcher, Sink, SinkContext, SinkContextKind, SinkMatch};
use memchr::{memchr, memchr_iter, memrchr};
use toolrack_api::clip;
use toolrack_api::fs::Found;
use toolrack_api::fs::text::{Format, sniff};

use super::{LineSearch, MAX_CONTEXT, Match, last_byte};

// How much of a long text is shown.
const MATCH_LINE_BYTES: usize = 400;
const MULTILINE_MATCH_BYTES: usize = 1600;
const BYTES_BEFORE_MATCH: usize = 100;
const CONTEXT_LINE_BYTES: usize = 240;

/// How much of a file is read to guess its encoding.
const SNIFFED_BYTES: u64 = 16 << 20;

pub(super) struct Counter<'a> {
    search: &'a LineSearch,
    count: usize,
    enough: usize,
    /// The search ended there, so the count says nothing.
    pub has_met_nul: bool,
}

impl<'a> Counter<'a> {
    pub fn new(search: &'a LineSearch, enough: usize) -> Self {
        Self { search, count: 0, enough, has_met_nul: false }
    }

    /// No more than `enough`.
    pub fn count(&self) -> usize {
        self.count.min(self.enough)
    }
}

// In both sinks, a method's `bool` says whether the search should go on.
impl Sink for Counter<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, block: &SinkMatch) -> io::Result<bool> {
        if self.search.multiline {
            self.count += self.search.ranges_in(block).len();
        } else {
            self.count += 1;
        }
        Ok(self.count < self.enough)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.has_met_nul = true;
        Ok(false)
    }
}

pub(super) struct Collector<'a> {
    search: &'a LineSearch,
    file: &'a Found,
    shown_path: &'a str,
    /// How many more matches belong to earlier pages.
    skip: usize,
    limit: usize,
    /// Guessed only once a line turns out not to be UTF-8.
    format: OnceCell<Format>,
    /// The context of the next match.
    pending_context: Vec<String>,
    matches: Vec<Match>,
}

impl<'a> Collector<'a> {
    pub fn new(search: &'a LineSearch, file: &'a Found, shown_path: &'a str, skip: usize, limit: usize) -> Self {
        Self {
            search,
            file,
            shown_path,
            skip,
            limit,
            format: OnceCell::new(),
            pending_context: Vec::new(),
            matches: Vec::new(),
        }
    }

    pub fn into_matches(self) -> Vec<Match> {
        self.matches
    }

    fn has_room(&self) -> bool {
        self.matches.len() < self.limit
    }

    fn decode<'b>(&self, bytes: &'b [u8]) -> Cow<'b, str> {
        if let Ok(text) = str::from_utf8(bytes) {
            return text.into();
        }
        let format = self.format.get_or_init(|| guess_format(self.file).unwrap_or_default());
        format.decode(bytes)
    }

    /// The match at `range` of `block`, which starts on line `line` of the file.
    fn match_at(&self, block: &[u8], range: Range<usize>, line: u64, before: Vec<String>) -> Match {
        let last = last_byte(&range);
        let lines_start = match memrchr(b'\n', &block[..range.start]) {
            Some(newline) => newline + 1,
            None => 0,
        };
        let lines_end = match memchr(b'\n', &block[last..]) {
            Some(newline) => last + newline + 1,
            None => block.len(),
        };

        let before_match = self.decode(&block[lines_start..range.start]);
        let whole_lines = self.decode(&block[lines_start..lines_end]);
        Match {
            path: self.shown_path.into(),
            line,
            column: before_match.chars().count() + 1,
            text: excerpt_around(without_ending(&whole_lines), before_match.len()),
            before,
            after: Vec::new(),
            last_line: line + count_newlines(&block[range.start..last]),
        }
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, block: &SinkMatch) -> io::Result<bool> {
        let bytes = block.bytes();
        let mut line = block.line_number().unwrap_or(1);
        let mut counted_up_to = 0;

        for range in self.search.ranges_in(block) {
            line += count_newlines(&bytes[counted_up_to..range.start]);
            counted_up_to = range.start;
            let before = std::mem::take(&mut self.pending_context);

            if self.skip > 0 {
                self.skip -= 1;
                continue;
            }
            if !self.has_room() {
                return Ok(false);
            }
            let found = self.match_at(bytes, range, line, before);
            self.matches.push(found);
        }

        // The last match still needs the context after it.
        Ok(self.has_room() || self.search.after > 0)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        let line = self.decode(context.bytes());
        let text: String = clip(without_ending(&line), CONTEXT_LINE_BYTES).into();
        match self.matches.last_mut() {
            Some(last) if *context.kind() == SinkContextKind::After => last.after.push(text),
            // After a match of the previous page, these lines lead up to the first of this one.
            _ => self.pending_context.push(text),
        }
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.pending_context.clear();
        self.pending_context.shrink_to(MAX_CONTEXT);
        Ok(self.has_room())
    }
}

fn guess_format(file: &Found) -> Option<Format> {
    let file = file.open().ok()?;
    let mut sample = Vec::new();
    file.take(SNIFFED_BYTES).read_to_end(&mut sample).ok()?;
    sniff(&sample, None)
}

fn count_newlines(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

fn without_ending(line: &str) -> &str {
    let Some(line) = line.strip_suffix('\n') else { return line };
    line.strip_suffix('\r').unwrap_or(line)
}

/// The text if it is short, otherwise the part around `offset`.
fn excerpt_around(text: &str, offset: usize) -> String {
    let is_short = text.len() <= MATCH_LINE_BYTES;
    let from = if is_short { 0 } else { text.floor_char_boundary(offset.saturating_sub(BYTES_BEFORE_MATCH)) };
    let ellipsis = if from > 0 { "…" } else { "" };
    let max_bytes = if text.contains('\n') { MULTILINE_MATCH_BYTES } else { MATCH_LINE_BYTES };
    format!("{ellipsis}{}", clip(&text[from..], max_bytes))
}
