//! Finding the lines of one file that match a pattern, with ripgrep's engine.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::io::{self, Read};
use std::sync::Arc;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use serde::Serialize;
use toolrack_api::fs::Found;
use toolrack_api::fs::text::{Document, Format, sniff};
use toolrack_api::{Cancel, Result, bail, clip};
use toolrack_index::GramQuery;

/// The longest line, or for a multi-line search the largest file, that is searched.
const MAX_HELD_BYTES: usize = 128 << 20;
/// A larger file is streamed, as bytes.
const MAX_DECODED_BYTES: u64 = 16 << 20;
const WINDOW_BYTES: usize = 400;
const CONTEXT_LINE_BYTES: usize = 240;
/// With these sizes one match and its context always fit a page.
const MAX_CONTEXT: usize = 50;

#[derive(Serialize)]
pub(crate) struct Match {
    pub path: String,
    pub line: u64,
    /// In characters.
    pub column: usize,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(skip)]
    last_line: u64,
}

impl Match {
    /// About what it adds to the text.
    pub fn bytes(&self) -> usize {
        let lines = self.text.split('\n').chain(self.before.iter().chain(&self.after).map(String::as_str));
        lines.map(|line| line.len() + 11).sum()
    }
}

/// Each file's name once, then `line:text` for a match and `line-text` for context.
pub(crate) fn render(matches: &[Match]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for file in matches.chunk_by(|a, b| a.path == b.path) {
        lines.push(file[0].path.clone());
        for found in file {
            let first = found.line - found.before.len() as u64;
            lines.extend((first..).zip(&found.before).map(|(number, text)| format!("{number}-{text}")));
            lines.extend((found.line..).zip(found.text.split('\n')).map(|(number, text)| format!("{number}:{text}")));
            lines.extend((found.last_line + 1..).zip(&found.after).map(|(number, text)| format!("{number}-{text}")));
        }
    }
    lines.join("\n")
}

#[derive(Default)]
pub(crate) struct Query<'a> {
    pub pattern: &'a str,
    pub literal: bool,
    pub ignore_case: bool,
    pub multiline: bool,
    pub context: usize,
}

#[derive(Clone)]
pub(crate) struct LineSearch {
    matcher: RegexMatcher,
    pub need: Arc<GramQuery>,
    multiline: bool,
    /// Search each file as `read` shows it: so `\n` finds a CRLF, and a letter is found in a legacy encoding.
    decoded: bool,
    crlf: bool,
    context: usize,
}

impl LineSearch {
    pub fn new(Query { pattern, literal, ignore_case, multiline, context }: Query) -> Result<Self> {
        if context > MAX_CONTEXT {
            bail!(InvalidArguments, "context can be at most {MAX_CONTEXT}; read the file for more");
        }
        let multiline = multiline || pattern.contains('\n');
        let build = |crlf: bool| {
            let mut builder = RegexMatcherBuilder::new();
            builder.fixed_strings(literal).case_insensitive(ignore_case).multi_line(true);
            builder.line_terminator((!multiline).then_some(b'\n'));
            if crlf {
                builder.crlf(true);
            }
            builder.build(pattern).map(|matcher| Self {
                matcher,
                need: if literal { GramQuery::of_literal } else { GramQuery::of_regex }(pattern, ignore_case).into(),
                multiline,
                decoded: multiline || !pattern.is_ascii(),
                crlf,
                context,
            })
        };
        // `read` shows no CR, so `$` should match before one; but that mode refuses a pattern that asks for a CR.
        let wants_crlf = !multiline && !literal && pattern.contains('$');
        build(wants_crlf).or_else(|_| build(false)).map_err(|error| match error.kind() {
            grep_regex::ErrorKind::NotAllowed(_) => {
                toolrack_api::error!(InvalidArguments, "pattern spans lines; set multiline")
            }
            _ => super::bad_regex(error, "set literal"),
        })
    }

    fn searcher(&self, for_display: bool) -> Searcher {
        let context = if for_display { self.context } else { 0 };
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .line_terminator(if self.crlf { LineTerminator::crlf() } else { LineTerminator::byte(b'\n') })
            .multi_line(self.multiline)
            .line_number(for_display)
            .before_context(context)
            .after_context(context)
            .heap_limit(Some(MAX_HELD_BYTES))
            .build()
    }

    fn run(
        &self,
        searcher: &mut Searcher,
        file: &Found,
        cancel: &Cancel,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<()> {
        let source = Stoppable(file.open()?, cancel);
        if !self.decoded || (!self.multiline && source.0.metadata()?.len() > MAX_DECODED_BYTES) {
            return searcher.search_reader(&self.matcher, source, sink);
        }
        let mut bytes = Vec::new();
        if source.take(MAX_HELD_BYTES as u64).read_to_end(&mut bytes)? == MAX_HELD_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Document::parse(&bytes, None)
            .map_or(Ok(()), |document| searcher.search_slice(&self.matcher, document.text().as_bytes(), sink))
    }

    /// The byte ranges of the matches in a block of lines that the searcher reported, one for each line that one starts on.
    fn starts(&self, found: &SinkMatch) -> Vec<(usize, usize)> {
        let (block, mut starts) = (found.bytes_range_in_buffer(), Vec::new());
        let (haystack, from) = if self.multiline { (found.buffer(), block.start) } else { (found.bytes(), 0) };
        let (mut at, end) = (from, from + block.len());
        while let Some(next) = self.matcher.find_at(haystack, at).ok().flatten().filter(|next| next.start() < end) {
            starts.push((next.start() - from, next.end().min(end) - from));
            let last = next.end().saturating_sub(1).max(next.start());
            match memchr::memchr(b'\n', &haystack[last.min(end)..end]) {
                Some(newline) if last + newline + 1 < end => at = last + newline + 1,
                _ => break,
            }
        }
        if starts.is_empty() { vec![(0, 0)] } else { starts }
    }

    /// A function that counts the matches of a file, up to `enough`.
    pub fn counter<'a>(&self, enough: usize, cancel: &'a Cancel) -> impl FnMut(&Found) -> io::Result<usize> + use<'a> {
        // A matcher of its own spares each thread the lock on a shared one's cache.
        let (search, mut searcher) = (self.clone(), self.searcher(false));
        move |file| {
            let mut counter = Counter { search: &search, count: 0, enough };
            search.run(&mut searcher, file, cancel, &mut counter).map(|()| counter.count)
        }
    }

    /// The matches of a file after the first `skip`, at most `most` of them.
    pub fn matches(
        &self,
        file: &Found,
        shown: &str,
        skip: usize,
        most: usize,
        cancel: &Cancel,
    ) -> io::Result<Vec<Match>> {
        let mut collector = Collector {
            search: self,
            file,
            shown,
            skip,
            most,
            format: OnceCell::new(),
            before: Vec::new(),
            matches: Vec::new(),
        };
        self.run(&mut self.searcher(true), file, cancel, &mut collector)?;
        Ok(collector.matches)
    }
}

struct Stoppable<'a>(std::fs::File, &'a Cancel);

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

struct Counter<'a> {
    search: &'a LineSearch,
    count: usize,
    enough: usize,
}

impl Sink for Counter<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.count += if self.search.multiline { self.search.starts(found).len() } else { 1 };
        Ok(self.count < self.enough)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.count = 0;
        Ok(false)
    }
}

struct Collector<'a> {
    search: &'a LineSearch,
    file: &'a Found,
    shown: &'a str,
    skip: usize,
    most: usize,
    /// Guessed only once a line turns out not to be UTF-8.
    format: OnceCell<Format>,
    before: Vec<String>,
    matches: Vec<Match>,
}

impl Collector<'_> {
    fn decode<'b>(&self, bytes: &'b [u8]) -> Cow<'b, str> {
        let guess = || {
            let mut sample = Vec::new();
            let read = self.file.open().and_then(|file| file.take(16 << 20).read_to_end(&mut sample));
            read.ok().and_then(|_| sniff(&sample, None)).unwrap_or_default()
        };
        str::from_utf8(bytes).map_or_else(|_| self.format.get_or_init(guess).decode(bytes), Into::into)
    }
}

fn without_ending(line: &str) -> &str {
    line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line))
}

/// The text if it is short, otherwise the part around `at`.
fn window(text: &str, at: usize) -> String {
    let from =
        if text.len() <= WINDOW_BYTES { 0 } else { text.floor_char_boundary(at.saturating_sub(WINDOW_BYTES / 4)) };
    let room = if text.contains('\n') { WINDOW_BYTES * 4 } else { WINDOW_BYTES };
    format!("{}{}", if from > 0 { "…" } else { "" }, clip(&text[from..], room))
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let (bytes, mut line, mut counted) = (found.bytes(), found.line_number().unwrap_or(1), 0);
        let newlines = |part: &[u8]| memchr::memchr_iter(b'\n', part).count() as u64;
        for (start, end) in self.search.starts(found) {
            let before = std::mem::take(&mut self.before);
            (line, counted) = (line + newlines(&bytes[counted..start]), start);
            if self.skip > 0 {
                self.skip -= 1;
                continue;
            }
            if self.matches.len() >= self.most {
                return Ok(false);
            }
            let last = end.saturating_sub(1).max(start);
            let from = memchr::memrchr(b'\n', &bytes[..start]).map_or(0, |at| at + 1);
            let to = memchr::memchr(b'\n', &bytes[last..]).map_or(bytes.len(), |at| last + at + 1);
            let (lead, whole) = (self.decode(&bytes[from..start]), self.decode(&bytes[from..to]));
            let (text, column) = (window(without_ending(&whole), lead.len()), lead.chars().count() + 1);
            let last_line = line + newlines(&bytes[start..last]);
            self.matches.push(Match {
                path: self.shown.into(),
                line,
                column,
                text,
                before,
                after: Vec::new(),
                last_line,
            });
        }
        Ok(self.matches.len() < self.most || self.search.context > 0)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        let text: String = clip(without_ending(&self.decode(context.bytes())), CONTEXT_LINE_BYTES).into();
        match (context.kind(), self.matches.last_mut()) {
            (SinkContextKind::After, Some(last)) => last.after.push(text),
            // After a match of the previous page, these lines lead up to the first of this one.
            _ => self.before.push(text),
        }
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.before.clear();
        self.before.shrink_to(MAX_CONTEXT);
        Ok(self.matches.len() < self.most)
    }
}
