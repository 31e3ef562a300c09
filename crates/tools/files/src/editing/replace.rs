//! Finding the one place that `old_text` means: exactly if possible, otherwise loosely.

use toolrack_api::fs::text::Splice;
use toolrack_api::{Result, bail};

use super::lines::occurrences;
use super::{Lines, loose, nearest};

const MAX_NAMED: usize = 20;

pub(crate) struct Replacement {
    pub splices: Vec<Splice>,
    /// What was forgiven, if the match was not exact.
    pub forgiven: Option<String>,
}

/// Lines counted from 0, as "3, 7, 9" counted from 1.
pub(crate) fn numbers(lines: impl IntoIterator<Item = usize>) -> String {
    let mut named: Vec<String> = lines.into_iter().take(MAX_NAMED + 1).map(|line| (line + 1).to_string()).collect();
    if let Some(last) = named.get_mut(MAX_NAMED) {
        *last = "and more".into();
    }
    named.dedup();
    named.join(", ")
}

/// All three texts have LF ends. `name` is the file's, for errors.
pub(crate) fn replace(text: &str, old: &str, new: &str, all: bool, name: &str) -> Result<Replacement> {
    if old.is_empty() {
        bail!(InvalidArguments, "old_text is empty; give the text to replace, or use write or an insert operation");
    }
    let exact: Vec<usize> = if all {
        text.match_indices(old).map(|(at, _)| at).collect()
    } else {
        occurrences(text, old, 0).take(MAX_NAMED + 1).collect()
    };
    if exact.len() == 1 || (all && !exact.is_empty()) {
        let splices = exact.into_iter().map(|at| Splice::new(at..at + old.len(), new)).collect();
        return Ok(Replacement { splices, forgiven: None });
    }
    let lines = Lines::new(text);
    if !exact.is_empty() {
        let at = numbers(exact.into_iter().map(|at| lines.line_at(at)));
        bail!(
            Ambiguous,
            "old_text is in {name} more than once, at lines {at}. Add surrounding lines, or set replace_all"
        );
    }
    let mut found = loose::find(&lines, old, new);
    if found.len() > 1 {
        let at = numbers(found.iter().map(|loose| loose.line));
        bail!(
            Ambiguous,
            "old_text is in {name} only with other spacing, at lines {at}. Copy it exactly, with surrounding lines"
        );
    }
    let Some(only) = found.pop() else {
        let applied = new.trim().len() > 20 && text.contains(new);
        let applied = if applied { " new_text is there already, so the edit may have been made." } else { "" };
        bail!(NoMatch, "old_text is not in {name}.{applied} {}", nearest(&lines, &old.lines().collect::<Vec<_>>()));
    };
    let how =
        if only.reindented { "indentation; the new text was re-indented to fit" } else { "whitespace at line ends" };
    Ok(Replacement {
        splices: vec![only.splice],
        forgiven: Some(format!("Matched at line {} with other {how}.", only.line + 1)),
    })
}
