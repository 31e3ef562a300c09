//! The `@@ def name` lines of a hunk, which say where in the file it belongs.

use std::ops::{Range, RangeInclusive};

use crate::editing::{Lines, indent_of};

/// The line of the last of `anchors`, if there are any and all are found. The search starts at line `from`.
pub(super) fn last_anchor_line(file: &Lines, anchors: &[String], from: usize) -> Option<usize> {
    if anchors.is_empty() {
        return None;
    }
    let mut line = from;
    for anchor in anchors {
        // It goes on from the top.
        let find = |fits: &dyn Fn(&str) -> bool| (line..file.len()).chain(0..line).find(|&at| fits(file.line(at)));
        line = find(&|text| text.trim() == anchor)
            .or_else(|| find(&|text| has_as_words(text, anchor)))
            .or_else(|| find(&|text| text.contains(anchor)))?;
    }
    Some(line)
}

/// The nearest line with this anchor above line `below`.
pub(super) fn anchor_above(file: &Lines, anchor: &str, below: usize) -> Option<usize> {
    (0..below).rev().find(|&line| has_as_words(file.line(line), anchor))
}

/// `def load` is not in `def load_all`.
fn has_as_words(text: &str, anchor: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(anchor).any(|(start, _)| {
        let extends_start = text[..start].ends_with(in_word) && anchor.starts_with(in_word);
        let extends_end = text[start + anchor.len()..].starts_with(in_word) && anchor.ends_with(in_word);
        !extends_start && !extends_end
    })
}

/// The line with its decorators, and those after it that are indented more or only open or close it.
pub(super) fn block_at(file: &Lines, first: usize) -> Range<usize> {
    let depth = indent_of(file.line(first)).len();
    let starts_another = |line: &usize| {
        let text = file.line(*line);
        let is_bracket = text.trim_start().starts_with(['{', '}', ')', ']']);
        !text.trim().is_empty() && indent_of(text).len() <= depth && !is_bracket
    };
    let decorators = (0..first).rev().take_while(|&line| file.line(line).trim_start().starts_with(['@', '#', '/']));
    first - decorators.count()..(first + 1..file.len()).find(starts_another).unwrap_or(file.len())
}

/// Where the hunks start whose headers git would give this line: up to the next line that starts with a name.
pub(super) fn named_by_git(file: &Lines, first: usize) -> RangeInclusive<usize> {
    let starts_with_name =
        |line: &usize| file.line(*line).starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$');
    first..=(first + 1..file.len()).find(starts_with_name).unwrap_or(file.len())
}
