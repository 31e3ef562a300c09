//! Matching that forgives differences of form: trailing space, and a consistent change of indentation.

use similar::DiffTag;
use toolrack_api::fs::text::{Splice, diff};

use super::indent::indent_of;
use super::{Index, Lines, Reindent};

/// Enough to call the match ambiguous and to name some lines.
const MAX_CANDIDATES: usize = 50;

pub(super) struct Loose {
    pub line: usize,
    pub splice: Splice,
    pub reindented: bool,
    whole_lines: bool,
}

/// The places where `old` matches but for its form, each with `new` fitted to it.
pub(super) fn find(file: &Lines, old: &str, new: &str) -> Vec<Loose> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    let (mut old, mut new): (Vec<&str>, Vec<&str>) = (old.split('\n').collect(), new.split('\n').collect());
    // Indentation after the last newline belongs to a line that is not being changed.
    if old.last().is_some_and(|last| last.trim().is_empty()) {
        for last in [old.last_mut(), new.last_mut()].into_iter().flatten().filter(|last| last.trim().is_empty()) {
            *last = "";
        }
    }
    let index = Index::new(file, str::trim);
    let mut found: Vec<Loose> = index
        .parts(&old)
        .take(MAX_CANDIDATES * 20)
        .filter_map(|at| fit(file, at, &old, &new))
        .take(MAX_CANDIDATES)
        .collect();
    if found.iter().any(|loose| loose.whole_lines) {
        found.retain(|loose| loose.whole_lines);
    }
    found
}

fn splits_a_word(text: &str, at: usize) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text[..at].ends_with(in_word) && text[at..].starts_with(in_word)
}

fn fit(file: &Lines, (first, column): (usize, usize), old: &[&str], new: &[&str]) -> Option<Loose> {
    let last = first + old.len() - 1;
    let (old_first, old_last) = (old[0], old[old.len() - 1]);
    let content_start = |line| file.start(line) + file.line(line).len() - file.line(line).trim_start().len();
    let line_end = |line| file.start(line) + file.line(line).len();

    let mut start = if old_first.trim().is_empty() { line_end(first) } else { content_start(first) + column };
    let mut end = match old_last {
        "" => file.start(last),
        _ if last == first => start + old_last.trim().len(),
        _ => content_start(last) + old_last.trim().len(),
    };
    let from_line_start = column == 0 && !old_first.trim().is_empty();
    let to_line_end = old_last.is_empty() || file.text[end..line_end(last)].trim().is_empty();
    // Space at either end of `old` says that a line starts or ends there.
    let claims_start = !indent_of(old_first).is_empty() && !old_first.trim().is_empty();
    let claims_end = old_last.ends_with(char::is_whitespace);
    if (claims_start && !from_line_start)
        || (claims_end && !to_line_end)
        || splits_a_word(file.text, start)
        || splits_a_word(file.text, end)
    {
        return None;
    }
    if claims_end {
        end = line_end(last);
    }

    // A first line sent without indentation may be either dedented like the rest, or just begun at its text.
    let learn = |skip: usize| {
        let matched = old.iter().copied().zip((first..).map(|line| file.line(line))).skip(skip);
        Reindent::learn(matched, &new[skip..], file)
    };
    let whole_first = from_line_start.then(|| learn(0)).flatten();
    let is_whole_first = whole_first.is_some();
    let reindent = whole_first.or_else(|| (!claims_start).then(|| learn(1)).flatten())?;
    if is_whole_first {
        start = file.start(first);
    }

    let actual: Vec<&str> = file.text[start..end].split('\n').collect();
    let mut fitted: Vec<String> = Vec::with_capacity(new.len());
    for op in diff(old, new) {
        for (offset, at) in op.new_range().enumerate() {
            let was = op.old_range().start + offset;
            let keeps_its_place = is_whole_first || (was == 0) == (at == 0);
            fitted.push(match actual.get(was) {
                Some(line) if op.tag() == DiffTag::Equal && keeps_its_place => (*line).into(),
                _ if at == 0 && !is_whole_first => new[0].into(),
                _ => reindent.line(new[at]),
            });
        }
    }
    let mut text = fitted.join("\n");
    if actual.len() < old.len() && text.ends_with('\n') {
        text.pop();
    }
    let whole_lines = (from_line_start || old_first.trim().is_empty()) && to_line_end;
    Some(Loose {
        line: first,
        splice: Splice::new(start..end, text),
        reindented: reindent.changes_anything(),
        whole_lines,
    })
}
