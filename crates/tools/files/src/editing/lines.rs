//! A text as lines: finding runs of them, and replacing them while the final newline stays as it is.

use std::ops::Range;

use memchr::{memchr_iter, memmem};
use toolrack_api::fs::text::Splice;

/// A text with LF ends. Lines count from 0 here.
pub(crate) struct Lines<'a> {
    pub text: &'a str,
    /// Where each line starts, and where the text ends.
    starts: Vec<usize>,
}

/// New text for some whole lines. Each of its lines ends in a newline.
#[derive(Debug)]
pub(crate) struct LineEdit {
    pub lines: Range<usize>,
    pub text: String,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut starts: Vec<usize> =
            std::iter::once(0).chain(memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        if starts.last() != Some(&text.len()) {
            starts.push(text.len());
        }
        Self { text, starts }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The offset of a line; of any line past the last, the text's length.
    pub fn start(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// A line without its ending; empty past the last.
    pub fn line(&self, line: usize) -> &'a str {
        let whole = &self.text[self.start(line)..self.start(line + 1)];
        whole.strip_suffix('\n').unwrap_or(whole)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(|line| self.line(line))
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    /// Whether the last line has no ending.
    pub fn is_open(&self) -> bool {
        !self.text.is_empty() && !self.text.ends_with('\n')
    }

    /// The splices for `edits`, which are in order. The text ends in a newline if `final_newline` says so, or else
    /// if it did before.
    pub fn splices(&self, edits: Vec<LineEdit>, final_newline: Option<bool>) -> Vec<Splice> {
        let mut merged: Vec<LineEdit> = Vec::new();
        for edit in edits {
            match merged.last_mut().filter(|last| last.lines.end == edit.lines.start) {
                Some(last) => {
                    (last.lines.end, last.text) = (edit.lines.end, std::mem::take(&mut last.text) + &edit.text)
                }
                None => merged.push(edit),
            }
        }
        let splice = |LineEdit { lines, mut text }| {
            let mut range = self.start(lines.start)..self.start(lines.end);
            if lines.end == self.len() {
                if lines.start == self.len() && self.is_open() {
                    text.insert(0, '\n');
                }
                if !final_newline.unwrap_or(!self.is_open()) && text.pop().is_none() {
                    range.start = range.start.saturating_sub(1);
                }
                if final_newline.is_none() && self.is_open() && text.ends_with('\r') {
                    text.pop();
                }
            }
            Splice::new(range, text)
        };
        merged.into_iter().map(splice).collect()
    }
}

/// A text with each line reduced by a key, such as trimming, for finding runs of lines in linear time.
pub(crate) struct Index {
    key: fn(&str) -> &str,
    /// A newline, then each reduced line with a newline.
    text: String,
    starts: Vec<usize>,
}

impl Index {
    pub fn new(lines: &Lines, key: fn(&str) -> &str) -> Self {
        let (mut text, mut starts) = (String::from("\n"), Vec::with_capacity(lines.len() + 1));
        for line in lines.iter() {
            starts.push(text.len());
            text.push_str(key(line));
            text.push('\n');
        }
        starts.push(text.len());
        Self { key, text, starts }
    }

    fn joined(&self, wanted: &[&str]) -> String {
        wanted.iter().map(|line| (self.key)(line)).collect::<Vec<_>>().join("\n")
    }

    /// The first line of each run of whole lines that equals `wanted`, from line `from`. Runs may overlap.
    pub fn runs(&self, wanted: &[&str], from: usize) -> impl Iterator<Item = usize> {
        let from = self.starts.get(from).map_or(self.text.len(), |start| start - 1);
        let found = occurrences(&self.text, format!("\n{}\n", self.joined(wanted)), from);
        found.map(|at| self.starts.partition_point(|&start| start <= at))
    }

    /// Like `runs`, but the first and last line may match in part. Also gives the offset in the reduced first line.
    pub fn parts(&self, wanted: &[&str]) -> impl Iterator<Item = (usize, usize)> {
        occurrences(&self.text, self.joined(wanted), 1).map(|at| {
            let line = self.starts.partition_point(|&start| start <= at) - 1;
            (line, at - self.starts[line])
        })
    }
}

/// Every offset of `needle` from `from` on, overlapping ones too.
pub(super) fn occurrences(text: &str, needle: impl AsRef<str>, mut from: usize) -> impl Iterator<Item = usize> {
    let finder = memmem::Finder::new(needle.as_ref()).into_owned();
    std::iter::from_fn(move || {
        let at = from + finder.find(text.as_bytes().get(from..)?)?;
        from = at + 1;
        Some(at)
    })
}
