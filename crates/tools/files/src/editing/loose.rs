//! Matching that forgives differences of form: trailing space, and a consistent change of indentation.

use std::ops::Range;

use similar::DiffTag;
use toolrack_api::fs::text::{Splice, diff};

use super::line_index::Position;
use super::{LineIndex, Lines, Reindent, indent_of, is_blank};

/// Enough to call the match ambiguous and to name some lines.
const MAX_MATCHES: usize = 50;
/// Bounds the work in a file where many places look alike and none fits.
const MAX_CANDIDATES: usize = 1000;

/// A place where the old text matches but for its form.
pub(super) struct LooseMatch {
    pub line: usize,
    /// Puts the new text there, fitted to the place.
    pub splice: Splice,
    pub reindented: bool,
    covers_whole_lines: bool,
}

/// All loose matches of `old`. Those that cover whole lines win over those that do not.
pub(super) fn find(file: &Lines, old: &str, new: &str) -> Vec<LooseMatch> {
    if is_blank(old) {
        return Vec::new();
    }
    let mut old: Vec<&str> = old.split('\n').collect();
    let mut new: Vec<&str> = new.split('\n').collect();

    // Indentation after the last newline belongs to a line that is not being changed.
    if old.last().is_some_and(|last| is_blank(last)) {
        clear_blank_last_line(&mut old);
        clear_blank_last_line(&mut new);
    }

    let index = LineIndex::new(file, str::trim);
    let candidates = index.partial_runs(&old).take(MAX_CANDIDATES);
    let mut matches: Vec<LooseMatch> =
        candidates.filter_map(|position| match_at(file, position, &old, &new)).take(MAX_MATCHES).collect();

    if matches.iter().any(|found| found.covers_whole_lines) {
        matches.retain(|found| found.covers_whole_lines);
    }
    matches
}

fn clear_blank_last_line(lines: &mut [&str]) {
    if let Some(last) = lines.last_mut()
        && is_blank(last)
    {
        *last = "";
    }
}

/// `None` if the candidate at `position` turns out not to fit.
fn match_at(file: &Lines, position: Position, old: &[&str], new: &[&str]) -> Option<LooseMatch> {
    let span = Span::locate(file, position, old)?;
    let layout = Layout::learn(file, position.line, &span, old, new)?;

    let mut range = span.range;
    if layout.includes_first_indent {
        range.start = file.start(position.line);
    }
    let text = layout.fit(&file.text[range.clone()], old, new);

    Some(LooseMatch {
        line: position.line,
        splice: Splice::new(range, text),
        reindented: layout.reindent.changes_anything(),
        covers_whole_lines: span.covers_whole_lines,
    })
}

/// The part of the file that the old text stands for, without the indentation of its first line.
struct Span {
    range: Range<usize>,
    /// Only indentation comes before it on its first line.
    starts_line: bool,
    /// The old text starts with indentation, which says that a line starts there.
    claims_line_start: bool,
    covers_whole_lines: bool,
}

impl Span {
    fn locate(file: &Lines, position: Position, old: &[&str]) -> Option<Self> {
        let old_first = *old.first()?;
        let old_last = *old.last()?;
        let first = position.line;
        let last = first + old.len() - 1;

        let first_is_blank = is_blank(old_first);
        let start = if first_is_blank { file.end(first) } else { file.content_start(first) + position.column };
        let mut end = if old_last.is_empty() {
            file.start(last)
        } else if last == first {
            start + old_last.trim().len()
        } else {
            file.content_start(last) + old_last.trim().len()
        };
        let starts_line = position.column == 0 && !first_is_blank;
        let ends_line = old_last.is_empty() || is_blank(&file.text[end..file.end(last)]);

        // Space at either end of the old text says that a line starts or ends there.
        let claims_line_start = !first_is_blank && !indent_of(old_first).is_empty();
        let claims_line_end = old_last.ends_with(char::is_whitespace);
        if (claims_line_start && !starts_line) || (claims_line_end && !ends_line) {
            return None;
        }
        if splits_a_word(file.text, start) || splits_a_word(file.text, end) {
            return None;
        }

        if claims_line_end {
            end = file.end(last);
        }
        let covers_whole_lines = (starts_line || first_is_blank) && ends_line;
        Some(Self { range: start..end, starts_line, claims_line_start, covers_whole_lines })
    }
}

fn splits_a_word(text: &str, offset: usize) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text[..offset].ends_with(in_word) && text[offset..].starts_with(in_word)
}

/// How the new text must be indented to fit a span.
struct Layout<'a> {
    reindent: Reindent<'a>,
    /// Whether the first line is re-indented like the rest. If not, the file's indentation before it stays.
    includes_first_indent: bool,
}

impl<'a> Layout<'a> {
    /// A first line sent without indentation may be either dedented like the rest, or just begun at its text.
    fn learn(file: &Lines<'a>, first_line: usize, span: &Span, old: &[&'a str], new: &[&str]) -> Option<Self> {
        if span.starts_line
            && let Some(reindent) = Reindent::learn(file, first_line, old, new)
        {
            return Some(Self { reindent, includes_first_indent: true });
        }
        if span.claims_line_start {
            return None;
        }
        let reindent = Reindent::learn(file, first_line + 1, old.get(1..)?, new.get(1..)?)?;
        Some(Self { reindent, includes_first_indent: false })
    }

    /// The text that replaces `matched`. A line that the edit leaves alone keeps the file's own spacing.
    fn fit(&self, matched: &str, old: &[&str], new: &[&str]) -> String {
        let matched: Vec<&str> = matched.split('\n').collect();
        let mut fitted: Vec<String> = Vec::with_capacity(new.len());
        for op in diff(old, new) {
            for (old_index, new_index) in (op.old_range().start..).zip(op.new_range()) {
                // A first line without its indentation cannot become a later line, nor the other way round.
                let keeps_its_place = self.includes_first_indent || (old_index == 0) == (new_index == 0);
                let line = match matched.get(old_index) {
                    Some(&line) if op.tag() == DiffTag::Equal && keeps_its_place => line.to_owned(),
                    _ if new_index == 0 && !self.includes_first_indent => new[new_index].to_owned(),
                    _ => self.reindent.apply(new[new_index]),
                };
                fitted.push(line);
            }
        }

        let mut text = fitted.join("\n");
        let file_lacks_final_newline = matched.len() < old.len();
        if file_lacks_final_newline && text.ends_with('\n') {
            text.pop();
        }
        text
    }
}
