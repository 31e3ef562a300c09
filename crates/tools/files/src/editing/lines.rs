//! A text as lines, and replacing some of them while the final newline stays as it is.

use std::ops::Range;

use memchr::memchr_iter;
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
        let mut starts = vec![0];
        starts.extend(memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1));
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

    /// The offset at which a line's indentation ends.
    pub fn content_start(&self, line: usize) -> usize {
        self.end(line) - self.line(line).trim_start().len()
    }

    /// The offset at which a line ends, before its newline.
    pub fn end(&self, line: usize) -> usize {
        self.start(line) + self.line(line).len()
    }

    /// A line without its ending; empty past the last.
    pub fn line(&self, line: usize) -> &'a str {
        let whole = &self.text[self.start(line)..self.start(line + 1)];
        whole.strip_suffix('\n').unwrap_or(whole)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(|line| self.line(line))
    }

    /// The line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    fn lacks_final_newline(&self) -> bool {
        !self.text.is_empty() && !self.text.ends_with('\n')
    }

    /// The splices for `edits`, which are in order. The text ends in a newline if `final_newline` says so, or else
    /// if it did before.
    pub fn splices(&self, edits: Vec<LineEdit>, final_newline: Option<bool>) -> Vec<Splice> {
        merge_adjacent(edits).into_iter().map(|edit| self.splice(edit, final_newline)).collect()
    }

    fn splice(&self, edit: LineEdit, final_newline: Option<bool>) -> Splice {
        let LineEdit { lines, mut text } = edit;
        let mut range = self.start(lines.start)..self.start(lines.end);
        if lines.end != self.len() {
            return Splice::new(range, text);
        }

        let appends = lines.start == self.len();
        if appends && self.lacks_final_newline() {
            text.insert(0, '\n');
        }

        let wants_final_newline = final_newline.unwrap_or(!self.lacks_final_newline());
        if !wants_final_newline {
            if text.is_empty() {
                // The last lines are deleted, so the line before them loses its newline.
                range.start = range.start.saturating_sub(1);
            } else {
                text.pop();
            }
        }

        // The newline that was just dropped may have been half of a CRLF.
        if final_newline.is_none() && self.lacks_final_newline() && text.ends_with('\r') {
            text.pop();
        }
        Splice::new(range, text)
    }
}

/// Joins the edits that touch, so that at most one reaches the end of the text.
fn merge_adjacent(edits: Vec<LineEdit>) -> Vec<LineEdit> {
    let mut merged: Vec<LineEdit> = Vec::new();
    for edit in edits {
        match merged.last_mut() {
            Some(last) if last.lines.end == edit.lines.start => {
                last.lines.end = edit.lines.end;
                last.text.push_str(&edit.text);
            }
            _ => merged.push(edit),
        }
    }
    merged
}
