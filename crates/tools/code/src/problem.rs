//! A server's errors and warnings, and which of them are new.

use std::collections::HashMap;

use toolrack_api::{clip, on_one_line};

use crate::answer::Item;
use crate::servers::Diagnostic;
use crate::source::Source;

const MAX_MESSAGE_BYTES: usize = 300;

#[derive(Clone)]
pub(crate) struct Problem {
    /// As results give it.
    pub path: String,
    pub line: usize,
    /// `error` or `warning`.
    pub severity: &'static str,
    pub message: String,
    /// The text of its line, by which it is known again when that has moved.
    code: String,
}

impl Problem {
    /// In the order of the text, and without hints.
    pub fn all_of(mut diagnostics: Vec<Diagnostic>, source: &Source) -> Vec<Self> {
        diagnostics.sort_by(|a, b| (a.range.start, &a.message).cmp(&(b.range.start, &b.message)));
        let mut problems = Vec::new();
        for diagnostic in diagnostics {
            let severity = match diagnostic.severity {
                None | Some(1) => "error",
                Some(2) => "warning",
                // rust-analyzer says so of a file that it cannot check.
                _ if diagnostic.code == "unlinked-file" => "warning",
                _ => continue,
            };
            let line = diagnostic.range.start.line_number();
            let first_paragraph = diagnostic.message.split("\n\n").next().unwrap_or_default();
            let message = clip(&on_one_line(first_paragraph), MAX_MESSAGE_BYTES).into();
            problems.push(Self { path: source.shown.clone(), line, severity, message, code: source.shown_line(line) });
        }
        problems
    }

    pub fn into_item(self) -> Item {
        let text = format!("{}: {}", self.severity, self.message);
        Item { path: self.path, line: self.line, kind: Some(self.severity), text, ..Item::default() }
    }
}

/// Those of one file's problems `now` that it did not have `before`.
pub(crate) fn new_among(mut now: Vec<Problem>, mut before: Vec<Problem>) -> Vec<Problem> {
    cancel_out(&mut now, &mut before, |problem| format!("{}\n{}", problem.message, problem.code));
    // An old problem stays an old one when its line is edited.
    cancel_out(&mut now, &mut before, |problem| problem.message.clone());
    now
}

/// Removes the pairs that have the same key.
fn cancel_out(now: &mut Vec<Problem>, before: &mut Vec<Problem>, key: fn(&Problem) -> String) {
    let mut unmatched: HashMap<String, Vec<Problem>> = HashMap::new();
    for old in before.drain(..) {
        unmatched.entry(key(&old)).or_default().push(old);
    }
    now.retain(|problem| unmatched.get_mut(&key(problem)).and_then(Vec::pop).is_none());
    before.extend(unmatched.into_values().flatten());
}
