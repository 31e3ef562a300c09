//! Syntax errors in code, by parsing all of it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use toolrack_api::fs::text::common_ends;
use tree_sitter::Node;

use super::{SyntaxError, gaps, python};
use crate::Language;
use crate::tree::{last_line, parse, walk};

/// The edit's result waits for the check.
const TIMEOUT: Duration = Duration::from_secs(2);

/// A part of a text that the grammar does not take.
pub(super) struct Fault {
    pub lines: RangeInclusive<usize>,
    pub bytes: usize,
    pub message: String,
}

/// In the order of the text. `None` if it cannot be parsed in time.
fn faults(language: Language, text: &str) -> Option<Vec<Fault>> {
    let as_written = faults_as_written(language, text)?;
    if !as_written.is_empty()
        && let Some(respelt) = gaps::respelt(language, text)
        && let Some(remaining) = faults_as_written(language, &respelt)
        && remaining.len() <= as_written.len()
    {
        return Some(remaining);
    }
    Some(as_written)
}

fn faults_as_written(language: Language, text: &str) -> Option<Vec<Fault>> {
    let tree = parse(language, text, TIMEOUT).ok()?;
    let mut faults = Vec::new();
    walk(&tree, |node, _| {
        faults.extend(fault_at(node));
        node.has_error()
    });
    if language == Language::Python && faults.is_empty() {
        faults = python::indentation_faults(&tree, text);
    }
    Some(faults)
}

fn fault_at(node: Node) -> Option<Fault> {
    // A token that the grammar hides, such as the end of a Go statement, can be missing too.
    let hides_error = || node.has_error() && !node.children(&mut node.walk()).any(|child| child.has_error());
    let message = if node.is_missing() && node.is_named() {
        "something is missing".into()
    } else if node.is_missing() {
        format!("{} is missing", node.kind())
    } else if node.is_error() || hides_error() {
        "this does not parse".into()
    } else {
        return None;
    };
    let lines = node.start_position().row + 1..=last_line(node);
    Some(Fault { lines, bytes: node.byte_range().len().max(1), message })
}

pub(super) fn has_no_error(language: Language, text: &str) -> bool {
    faults(language, text).is_some_and(|faults| faults.is_empty())
}

pub(super) fn new_error(language: Language, before: &str, after: &str) -> Option<SyntaxError> {
    let new = faults(language, after).filter(|faults| !faults.is_empty())?;
    let old = faults(language, before)?;

    // An edit can move the old faults, or make one of them swallow the rest. So it must add to their number or size.
    let size = |faults: &[Fault]| faults.iter().map(|fault| fault.bytes).sum::<usize>();
    let growth = after.len().saturating_sub(before.len());
    if new.len() <= old.len() && size(&new) <= size(&old) + growth {
        return None;
    }

    let (same_start, same_end) = common_ends(before, after);
    let line_at = |offset: usize| memchr::memchr_iter(b'\n', &after.as_bytes()[..offset]).count() + 1;
    let changed = line_at(same_start)..=line_at(after.len() - same_end);
    let unknown = without_known(new, &old, after, before);

    // The innermost fault at the change says the most. Failing that, the first does.
    let touches = |fault: &&Fault| fault.lines.start() <= changed.end() && changed.start() <= fault.lines.end();
    let first = unknown.iter().find(touches).or(unknown.first())?;
    let is_inside = |fault: &&Fault| first.lines.contains(fault.lines.start()) && touches(fault);
    let fault = unknown.iter().filter(is_inside).min_by_key(|fault| fault.bytes).unwrap_or(first);
    let line = if touches(&fault) { *fault.lines.start().max(changed.start()) } else { *fault.lines.start() };

    let caveat = if language.is_kin_of(Language::C) { ", unless a macro explains it" } else { "" };
    Some(SyntaxError { line, message: format!("{}{caveat}", fault.message) })
}

/// Leaves out the faults that have an old one of their size, on a line with the same text.
fn without_known(mut new: Vec<Fault>, old: &[Fault], after: &str, before: &str) -> Vec<Fault> {
    let old_lines: Vec<&str> = before.lines().collect();
    let new_lines: Vec<&str> = after.lines().collect();
    fn identity<'a>(fault: &Fault, lines: &[&'a str]) -> (Option<&'a str>, usize) {
        (lines.get(fault.lines.start() - 1).copied(), fault.bytes)
    }

    let mut known: HashMap<_, usize> = HashMap::new();
    for fault in old {
        *known.entry(identity(fault, &old_lines)).or_default() += 1;
    }
    new.retain(|fault| match known.get_mut(&identity(fault, &new_lines)) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    });
    new
}
