//! What a command's result says about its changes.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use crate::Scope;
use crate::journal::layout::Journal;
use crate::journal::summary::Summary;
use crate::journal::{Past, change_id, describe};
use toolrack_types::Error;

/// No more of what is not covered is named.
const MAX_UNCOVERED: usize = 8;

/// What a command has changed since it was last reported on.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ChangeReport {
    /// The id of its change, or of the last of several.
    pub change_id: Option<String>,
    /// A line each for what it changed, what cannot be undone, and what went wrong with the journal.
    pub notes: Vec<String>,
}

/// What a recording has to report.
#[derive(Default)]
pub(super) struct Findings {
    numbers: Vec<u64>,
    /// All that is not covered, and those of them that have not been reported.
    uncovered: BTreeSet<String>,
    unreported: Vec<String>,
    fault: Option<String>,
}

impl Findings {
    pub fn note_change(&mut self, number: u64) {
        self.numbers.push(number);
    }

    /// Nobody misses a cache, and nearly every run of a test writes one.
    pub fn note_ignored(&mut self, folder: &Path, scope: &Scope) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if name != "__pycache__" && !name.ends_with("_cache") {
            self.note_uncovered(format!("{}/ (ignored)", scope.show(folder)));
        }
    }

    pub fn note_too_many_paths(&mut self) {
        self.note_uncovered("the paths after the first 500,000".into());
    }

    pub fn note_uncovered(&mut self, what: String) {
        let what =
            if self.uncovered.len() < MAX_UNCOVERED { what.replace(char::is_control, "?") } else { "more".into() };
        if self.uncovered.insert(what.clone()) {
            self.unreported.push(what);
        }
    }

    pub fn uncovered(&self) -> Vec<String> {
        self.uncovered.iter().cloned().collect()
    }

    pub fn note_refusal(&mut self, shown_path: &str, cause: &io::Error) {
        let reason = Error::io("the undo journal", cause).message;
        self.fault.get_or_insert(format!("the command was kept from changing {shown_path}, since {reason}"));
    }

    pub fn note_unfiled(&mut self, cause: &io::Error) {
        let reason = Error::io("the undo journal", cause).message;
        self.fault.get_or_insert(format!("its changes can be undone only once they can be filed; {reason}"));
    }

    pub fn take_report(&mut self, scope: &Scope) -> ChangeReport {
        let mut report = ChangeReport::default();
        let numbers = std::mem::take(&mut self.numbers);
        if let Some(&last) = numbers.last() {
            report.change_id = Some(change_id(last));
            report.notes.push(describe_changes(&numbers, scope));
        }
        if !self.unreported.is_empty() {
            report.notes.push(format!("undo does not cover {}", std::mem::take(&mut self.unreported).join(", ")));
        }
        report.notes.extend(self.fault.take());
        report
    }
}

fn describe_changes(numbers: &[u64], scope: &Scope) -> String {
    let journal = Journal::of(scope.roots());
    let mut summary = Summary::default();
    for &number in numbers {
        if let Ok(Some(past)) = Past::load(&journal, number) {
            summary.add_change(&past);
        }
    }

    let ids: Vec<String> = numbers.iter().map(|&number| change_id(number)).collect();
    let noun = if ids.len() == 1 { "change" } else { "changes" };
    format!("{noun} {}: {}", ids.join(", "), describe(&summary.finish(scope.roots()), scope))
}
