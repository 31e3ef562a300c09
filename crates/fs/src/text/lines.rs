//! Splitting a stream of decoded text into lines, until the range or the room runs out.

use std::ops::ControlFlow;

use super::Wanted;

/// A cut line carries a marker, which takes about as much room as this many lines' numbers.
const CUT_MARKER_OVERHEADS: usize = 8;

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

/// Why no further line is taken.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    EndOfRange,
    OutOfRoom,
}

pub(super) struct LineCollector {
    ending: char,
    lines_in_range: u64,
    max_lines: usize,
    max_line_bytes: usize,
    line_overhead: usize,
    bytes_left: usize,
    /// Of the first line.
    characters_to_skip: usize,
    lines: Vec<Line>,
    /// The line that has begun and not ended.
    current: Option<Line>,
    stop: Option<Stop>,
}

pub(super) struct Collected {
    pub lines: Vec<Line>,
    /// Some of the range did not fit.
    pub more: bool,
}

impl LineCollector {
    pub fn new(wanted: &Wanted, lines_in_range: u64, bare_cr: bool) -> Self {
        let is_single_line = lines_in_range == 1 || wanted.lines == 1;
        let max_line_bytes =
            if is_single_line { wanted.bytes.saturating_sub(wanted.line_overhead) } else { wanted.line_bytes };
        Self {
            ending: if bare_cr { '\r' } else { '\n' },
            lines_in_range,
            max_lines: wanted.lines,
            max_line_bytes,
            line_overhead: wanted.line_overhead,
            bytes_left: wanted.bytes,
            characters_to_skip: wanted.column.saturating_sub(1),
            lines: Vec::new(),
            current: None,
            stop: None,
        }
    }

    /// Takes the next part of the text, and breaks once it needs no more.
    pub fn feed(&mut self, text: &str) -> ControlFlow<()> {
        for piece in text.split_inclusive(self.ending) {
            if self.stop.is_none() && self.lines.len() >= self.max_lines {
                self.stop = Some(Stop::OutOfRoom);
            }
            if self.stop.is_some() {
                break;
            }

            match piece.strip_suffix(self.ending) {
                Some(rest_of_line) => {
                    self.extend_line(rest_of_line);
                    self.end_line(true);
                }
                None => self.extend_line(piece),
            }
        }
        if self.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Takes the last part of the text.
    pub fn finish(mut self, tail: &str) -> Collected {
        let _ = self.feed(tail);
        self.end_line(false);
        Collected { lines: self.lines, more: self.stop == Some(Stop::OutOfRoom) }
    }

    fn extend_line(&mut self, text: &str) {
        let mut characters = text.chars();
        while self.characters_to_skip > 0 && characters.next().is_some() {
            self.characters_to_skip -= 1;
        }
        let text = characters.as_str();

        let line = self.current.get_or_insert_default();
        if line.cut {
            return;
        }
        // One byte over the limit leaves room for the CR of a CRLF.
        let room = (self.max_line_bytes + 1).saturating_sub(line.text.len());
        line.cut = text.len() > room;
        line.text.push_str(&text[..text.floor_char_boundary(room)]);
    }

    fn end_line(&mut self, has_ending: bool) {
        let Some(mut line) = self.current.take() else { return };
        if has_ending && !line.cut && line.text.ends_with('\r') {
            line.text.pop();
        }
        line.ended = has_ending;
        self.characters_to_skip = 0;

        let mut cost = line.text.len() + self.line_overhead;
        if line.cut {
            cost += self.line_overhead * CUT_MARKER_OVERHEADS;
        }
        // The first line is always taken, so that a reader can make progress.
        if cost > self.bytes_left && !self.lines.is_empty() {
            self.stop = Some(Stop::OutOfRoom);
            return;
        }

        self.bytes_left = self.bytes_left.saturating_sub(cost);
        self.lines.push(line);
        if self.lines.len() as u64 >= self.lines_in_range {
            self.stop = Some(Stop::EndOfRange);
        }
    }
}
