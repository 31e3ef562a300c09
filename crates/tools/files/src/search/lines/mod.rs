//! Finding the lines of one file that match a pattern, with ripgrep's engine.

mod matches;
mod sinks;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use toolrack_api::fs::Found;
use toolrack_api::fs::text::{Document, Format, sniff};
use toolrack_api::{Cancel, Error, Result, bail, error};
use toolrack_index::GramQuery;

use super::bad_regex;
pub(crate) use matches::{Match, render};
use sinks::{Collector, Counter};

/// The longest line, or for a multi-line search the largest file, that is searched.
const MAX_HELD_BYTES: usize = 128 << 20;
/// A larger file is streamed, as bytes.
const MAX_DECODED_BYTES: u64 = 16 << 20;
/// With this, and the lengths that lines are cut to, one match and its context always fit a page.
const MAX_CONTEXT: usize = 50;
/// This much of a file tells text from binary.
const HEAD_BYTES: u64 = 8 << 10;

#[derive(Default)]
pub(crate) struct Query<'a> {
    pub pattern: &'a str,
    pub literal: bool,
    pub ignore_case: bool,
    pub multiline: bool,
    /// Lines to show before each match.
    pub before: usize,
    /// Lines to show after it.
    pub after: usize,
}

/// A compiled [`Query`].
#[derive(Clone)]
pub(crate) struct LineSearch {
    matcher: RegexMatcher,
    /// What a file must hold to have a match, so that the index can rule the others out.
    pub index_query: Arc<GramQuery>,
    multiline: bool,
    /// Search each file as `read` shows it: so `\n` finds a CRLF, and a letter is found in a legacy encoding.
    decodes: bool,
    /// A CRLF ends a line, as well as an LF.
    crlf: bool,
    before: usize,
    after: usize,
}

impl LineSearch {
    pub fn new(mut query: Query) -> Result<Self> {
        if query.before.max(query.after) > MAX_CONTEXT {
            bail!(InvalidArguments, "context can be at most {MAX_CONTEXT}; read the file for more");
        }
        if query.pattern.contains('\n') {
            query.multiline = true;
        }

        // `read` shows no CR, so `$` should match before one; but that mode refuses a pattern that asks for a CR.
        let wants_crlf = !query.multiline && !query.literal && query.pattern.contains('$');
        if wants_crlf && let Ok(search) = Self::compile(&query, true) {
            return Ok(search);
        }
        Self::compile(&query, false).map_err(bad_pattern)
    }

    fn compile(query: &Query, crlf: bool) -> Result<Self, grep_regex::Error> {
        let &Query { pattern, literal, ignore_case, multiline, before, after } = query;

        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(literal).case_insensitive(ignore_case).multi_line(true);
        builder.line_terminator(if multiline { None } else { Some(b'\n') });
        if crlf {
            builder.crlf(true);
        }
        let matcher = builder.build(pattern)?;

        let index_query = if literal {
            GramQuery::of_literal(pattern, ignore_case)
        } else {
            GramQuery::of_regex(pattern, ignore_case)
        };
        // Decoded text has no CRLF.
        let decodes = (multiline || !pattern.is_ascii()) && (literal || !super::ends_with_crlf(pattern));
        Ok(Self { matcher, index_query: Arc::new(index_query), multiline, decodes, crlf, before, after })
    }

    /// A function that counts the matches of a file, up to `enough`. Each thread makes its own.
    pub fn counter<'a>(&self, enough: usize, cancel: &'a Cancel) -> impl FnMut(&Found) -> Option<usize> + use<'a> {
        // A matcher of its own spares each thread the lock on a shared one's cache.
        let search = self.clone();
        let mut searcher = self.searcher_builder().binary_detection(BinaryDetection::quit(b'\0')).build();
        move |file| {
            let mut counter = Counter::new(&search, enough);
            search.run(&mut searcher, file, search.decodes, cancel, &mut counter).ok()?;
            // Stopping at the first NUL is the quick way past binary files, but text can have one too.
            if counter.has_met_nul {
                let Some(format) = format_by_head(file) else { return Some(0) };
                let decodes = search.decodes || format.is_utf16();
                counter = Counter::new(&search, enough);
                search.run(&mut search.searcher_builder().build(), file, decodes, cancel, &mut counter).ok()?;
            }
            Some(counter.count())
        }
    }

    /// Whether the pattern matches anywhere in the file, be that text or not.
    pub fn is_in_bytes_of(&self, file: &Found, cancel: &Cancel) -> io::Result<bool> {
        let mut counter = Counter::new(self, 1);
        self.run(&mut self.searcher_builder().build(), file, false, cancel, &mut counter)?;
        Ok(counter.count() > 0)
    }

    /// The matches of a file after the first `skip`, at most `limit` of them. They name the file as `shown_path`.
    pub fn matches(
        &self,
        file: &Found,
        shown_path: &str,
        skip: usize,
        limit: usize,
        cancel: &Cancel,
    ) -> io::Result<Vec<Match>> {
        let mut searcher =
            self.searcher_builder().line_number(true).before_context(self.before).after_context(self.after).build();
        let mut collector = Collector::new(self, file, shown_path, skip, limit);
        let decodes = self.decodes || format_by_head(file).is_some_and(|format| format.is_utf16());
        self.run(&mut searcher, file, decodes, cancel, &mut collector)?;
        Ok(collector.into_matches())
    }

    fn searcher_builder(&self) -> SearcherBuilder {
        let terminator = if self.crlf { LineTerminator::crlf() } else { LineTerminator::byte(b'\n') };
        let mut builder = SearcherBuilder::new();
        builder
            .line_number(false)
            .line_terminator(terminator)
            .multi_line(self.multiline)
            .heap_limit(Some(MAX_HELD_BYTES));
        builder
    }

    fn run(
        &self,
        searcher: &mut Searcher,
        file: &Found,
        decodes: bool,
        cancel: &Cancel,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<()> {
        let reader = CancellableReader { file: file.open()?, cancel };
        if !decodes || !self.can_decode(&reader.file)? {
            return searcher.search_reader(&self.matcher, reader, sink);
        }

        let mut bytes = Vec::new();
        reader.take(MAX_HELD_BYTES as u64).read_to_end(&mut bytes)?;
        if bytes.len() == MAX_HELD_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        match Document::parse(&bytes, None) {
            Ok(document) => searcher.search_slice(&self.matcher, document.text().as_bytes(), sink),
            // A binary file has no matches.
            Err(_) => Ok(()),
        }
    }

    fn can_decode(&self, file: &File) -> io::Result<bool> {
        Ok(self.multiline || file.metadata()?.len() <= MAX_DECODED_BYTES)
    }

    /// The searcher reports a block of whole lines. This gives the byte ranges of the matches within the block, one for
    /// each line that one starts on.
    fn ranges_in(&self, block: &SinkMatch) -> Vec<Range<usize>> {
        // A multi-line pattern may look at the text around the block.
        let haystack = if self.multiline { block.buffer() } else { block.bytes() };
        let block_start = if self.multiline { block.bytes_range_in_buffer().start } else { 0 };
        let block_end = block_start + block.bytes().len();

        let mut ranges = Vec::new();
        let mut line_start = block_start;
        while let Ok(Some(found)) = self.matcher.find_at(haystack, line_start) {
            if found.start() >= block_end {
                break;
            }
            let end = found.end().min(block_end);
            ranges.push(found.start() - block_start..end - block_start);

            let last = last_byte(&(found.start()..found.end())).min(block_end);
            let Some(newline) = memchr::memchr(b'\n', &haystack[last..block_end]) else { break };
            line_start = last + newline + 1;
            if line_start >= block_end {
                break;
            }
        }

        // The searcher has reported the block, so it counts even if the match cannot be found in it again.
        if ranges.is_empty() {
            ranges.push(0..0);
        }
        ranges
    }
}

/// `None` if the file is binary, or cannot be read.
fn format_by_head(file: &Found) -> Option<Format> {
    let mut head = Vec::new();
    file.open().ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    sniff(&head, None)
}

/// Whether `read` would refuse to show the file as text.
pub(crate) fn is_binary(file: &Found) -> bool {
    file.open().is_ok() && format_by_head(file).is_none()
}

/// The offset of a match's last byte; for an empty match, its start.
fn last_byte(range: &Range<usize>) -> usize {
    range.end.saturating_sub(1).max(range.start)
}

fn bad_pattern(cause: grep_regex::Error) -> Error {
    match cause.kind() {
        grep_regex::ErrorKind::NotAllowed(_) => {
            error!(InvalidArguments, "pattern spans lines; set multiline").with_source(cause)
        }
        _ => bad_regex(cause, "set literal"),
    }
}

/// Fails once the call is cancelled, so that a search stops within a large file too.
struct CancellableReader<'a> {
    file: File,
    cancel: &'a Cancel,
}

impl Read for CancellableReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}
