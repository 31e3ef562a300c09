//! The quick way to find that a change to a long file is harmless: parse only the code around it.
//!
//! An excerpt is some whole statements around the change, with the lines that open and close the blocks that they are
//! in. It is cut by indentation, which can go wrong. So it counts only if it parses both before and after the change.

use std::ops::Range;

use toolrack_api::fs::text::{common_ends, diff};

use super::code::has_no_error;
use crate::Language;

/// A shorter text is parsed whole about as quickly.
const MIN_LINES: usize = 300;
/// An excerpt has at least this many unchanged lines of code on each side.
const MARGIN: usize = 4;
/// Of this many statements beyond a margin, the excerpt ends at the least nested.
const CUTS_CONSIDERED: usize = 12;
/// Changes that lie closer together than this share an excerpt.
const MIN_GAP: usize = 60;

/// A line that starts so goes on with the statement before it.
const CLOSERS: [&str; 4] = ["}", ")", "]", ">"];
const CONTINUATIONS: [&str; 5] = ["{", ".", "*", "#e", ":"];
const CONTINUING_WORDS: [&str; 12] =
    ["else", "elif", "elsif", "except", "finally", "catch", "end", "rescue", "ensure", "when", "where", "case"];
/// A line that starts so belongs to the statement after it.
const PREFIXES: [&str; 5] = ["@", "#[", "[", "template", "/**"];

/// Some lines of the old text, and those that take their place.
struct Hunk {
    old: Range<usize>,
    /// Counted from the first line that differs.
    new: Range<usize>,
}

/// False says nothing, and the whole must then be parsed.
pub(super) fn shows_no_new_error(language: Language, before: &str, after: &str) -> bool {
    let old: Vec<&str> = lines_of(before);
    if old.len() < MIN_LINES {
        return false;
    }
    let (changed, new) = changed_lines(before, after, &old);

    let mut lines_left = old.len() / 2;
    for hunk in hunks(changed, &old, &new) {
        let window = window_around(&hunk.old, &old);
        let Some(left) = lines_left.checked_sub(window.len()) else { return false };
        lines_left = left;
        let offset: usize = old[..window.start].iter().map(|line| line.len()).sum();
        if may_end_inside_text(language, &before[..offset]) {
            return false;
        }

        let head = openers(language, &old, window.start).concat() + &old[window.start..hunk.old.start].concat();
        let tail = old[hunk.old.end..window.end].concat() + &closers(language, &old, window.end).concat();
        let parses_with = |middle: &[&str]| has_no_error(language, &format!("{head}{}{tail}", middle.concat()));
        if !parses_with(&new[hunk.new]) || !parses_with(&old[hunk.old]) {
            return false;
        }
    }
    true
}

/// With their ends. On short lines this is several times as fast as `split_inclusive`.
fn lines_of(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        lines.push(&text[start..=end]);
        start = end + 1;
    }
    lines.extend(Some(&text[start..]).filter(|rest| !rest.is_empty()));
    lines
}

/// The old lines from the first change to the last, and the lines that `after` has in their place.
fn changed_lines<'a>(before: &str, after: &'a str, old: &[&str]) -> (Range<usize>, Vec<&'a str>) {
    let (same_start, same_end) = common_ends(before, after);
    let count_lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let start = count_lines(&before[..same_start]);
    // The first line of the common end may start before it.
    let end = old.len() - count_lines(&before[before.len() - same_end..]).saturating_sub(1);

    let bytes_in = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    (start..end, lines_of(&after[bytes_in(&old[..start])..after.len() - bytes_in(&old[end..])]))
}

fn hunks(changed: Range<usize>, old: &[&str], new: &[&str]) -> Vec<Hunk> {
    if changed.len() <= MIN_GAP {
        return vec![Hunk { old: changed, new: 0..new.len() }];
    }

    let mut hunks: Vec<Hunk> = Vec::new();
    for part in diff(&old[changed.clone()], new) {
        let old_lines = changed.start + part.old_range().start..changed.start + part.old_range().end;
        let next = Hunk { old: old_lines, new: part.new_range() };
        if old[next.old.clone()] == new[next.new.clone()] {
            continue;
        }
        match hunks.last_mut() {
            Some(last) if next.old.start < last.old.end + MIN_GAP => {
                last.old.end = last.old.end.max(next.old.end);
                last.new.end = last.new.end.max(next.new.end);
            }
            _ => hunks.push(next),
        }
    }
    hunks
}

/// `None` for a line that says nothing about the blocks: a blank one, a comment or a directive.
fn indent_of(line: &str) -> Option<usize> {
    let code = line.trim_ascii_start();
    let is_neutral = code.is_empty() || code.starts_with("//") || (code.starts_with('#') && !code.starts_with("#["));
    if is_neutral { None } else { Some(line.len() - code.len()) }
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.trim_start().starts_with(start))
}

fn first_word(line: &str) -> &str {
    line.trim_start().split(|c: char| !crate::is_name_character(c)).next().unwrap_or_default()
}

/// Whether a statement seems to start at this line, and is not the first of its block.
fn starts_statement(lines: &[&str], at: usize) -> bool {
    let line = lines[at];
    let continues = starts_with_any(line, &CLOSERS)
        || starts_with_any(line, &CONTINUATIONS)
        || CONTINUING_WORDS.contains(&first_word(line));
    let Some(previous) = lines[..at].iter().rfind(|line| indent_of(line).is_some()) else { return true };
    let is_beside_previous = indent_of(line).is_some() && indent_of(line) <= indent_of(previous);
    is_beside_previous && !continues && !starts_with_any(previous, &PREFIXES)
}

/// Some whole statements that hold `changed` and its margins.
fn window_around(changed: &Range<usize>, lines: &[&str]) -> Range<usize> {
    // A margin of comments would hide how the change fits between its neighbours.
    let is_code = |&at: &usize| indent_of(lines[at]).is_some();
    let above = (0..changed.start.min(lines.len())).rev().filter(is_code).skip(MARGIN);
    let below = (changed.end..lines.len()).filter(is_code).skip(MARGIN);
    best_cut(above, lines).unwrap_or(0)..best_cut(below, lines).unwrap_or(lines.len())
}

/// The nearest of the outermost statements that start on the first few of these lines.
fn best_cut(candidates: impl Iterator<Item = usize>, lines: &[&str]) -> Option<usize> {
    let starts = candidates.filter(|&at| starts_statement(lines, at));
    starts.take(CUTS_CONSIDERED).min_by_key(|&at| indent_of(lines[at]))
}

/// The lines that open the blocks which line `start` is in.
fn openers<'a>(language: Language, lines: &[&'a str], start: usize) -> Vec<&'a str> {
    let mut depth = indent_of(lines[start]).unwrap_or(0);
    let mut openers = Vec::new();
    for &line in lines[..start].iter().rev() {
        let is_label = || language != Language::Python && line.trim_end().ends_with(':');
        let Some(indent) = indent_of(line).filter(|&indent| indent < depth && !is_label()) else { continue };
        openers.push(line);
        // A lone brace, or the end of a long list of parameters, has the start of its header further up.
        let is_rest_of_header = starts_with_any(line, &CLOSERS) || starts_with_any(line, &["{"]);
        depth = if is_rest_of_header { indent + 1 } else { indent };
    }
    openers.reverse();
    openers
}

/// The lines that close the blocks which line `end` is in.
fn closers<'a>(language: Language, lines: &[&'a str], end: usize) -> Vec<&'a str> {
    let mut closers = Vec::new();
    let Some(mut depth) = lines.get(end).and_then(|line| indent_of(line)) else { return closers };
    for &line in &lines[end..] {
        if let Some(indent) = indent_of(line).filter(|&indent| indent < depth)
            && (starts_with_any(line, &CLOSERS) || first_word(line) == "end")
            && language != Language::Python
        {
            closers.push(line);
            depth = indent;
        }
    }
    closers
}

/// Whether what follows `code` may be inside a long string or comment, where it would only look like code.
fn may_end_inside_text(language: Language, code: &str) -> bool {
    let is_odd = |mark: &str| memchr::memmem::find_iter(code.as_bytes(), mark).count() % 2 == 1;
    let is_open = |opener: &str, closer: &str| {
        // Searching forwards is many times as fast as backwards.
        let last = |mark: &str| memchr::memmem::find_iter(code.as_bytes(), mark).last();
        last(opener) > last(closer)
    };
    match language.family() {
        Language::Python => is_odd("\"\"\"") || is_odd("'''"),
        Language::Ruby => is_open("\n=begin", "\n=end"),
        Language::Rust => is_open("/*", "*/") || is_open("r#\"", "\"#"),
        Language::Go | Language::JavaScript => is_open("/*", "*/") || is_odd("`"),
        _ => is_open("/*", "*/") || is_odd("\"\"\""),
    }
}
