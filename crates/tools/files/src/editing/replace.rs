//! Finding the one place that `old_text` means: exactly if possible, otherwise loosely.

use toolrack_api::fs::text::Splice;
use toolrack_api::{Error, Result, bail, error};

use super::line_index::occurrences;
use super::{Lines, describe_nearest, indent_of, loose};
use crate::wording::{MAX_LISTED_LINES, line_numbers};

/// New text of up to this length may be in the file by chance, so it does not show that the edit was made before.
const MAX_COINCIDENCE_BYTES: usize = 20;

pub(crate) struct Replacement {
    pub splices: Vec<Splice>,
    /// Says what differed, if the match was not exact.
    pub note: Option<String>,
}

/// All three texts have LF ends. `name` is the file's, for errors.
pub(crate) fn replace(text: &str, old: &str, new: &str, replace_all: bool, name: &str) -> Result<Replacement> {
    if old.is_empty() {
        bail!(InvalidArguments, "old_text is empty; give the text to replace, or use write or an insert operation");
    }

    let offsets: Vec<usize> = if replace_all {
        text.match_indices(old).map(|(offset, _)| offset).collect()
    } else {
        occurrences(text, old, 0).take(MAX_LISTED_LINES + 1).collect()
    };
    if offsets.is_empty() {
        return replace_loosely(&Lines::new(text), old, new, name);
    }
    if offsets.len() > 1 && !replace_all {
        let file = Lines::new(text);
        let lines = line_numbers(offsets.into_iter().map(|offset| file.line_at(offset)));
        bail!(
            Ambiguous,
            "old_text is in {name} more than once, at lines {lines}. Add surrounding lines, or set replace_all"
        );
    }

    if let [offset] = offsets[..]
        && would_misplace_lines(&text[..offset], old, new)
        && let Ok(fitted) = replace_loosely(&Lines::new(text), old, new, name)
    {
        return Ok(fitted);
    }

    let splices = offsets.into_iter().map(|offset| Splice::new(offset..offset + old.len(), new)).collect();
    Ok(Replacement { splices, note: None })
}

/// Whether `old` has matched only a part of its line's indentation. A new line that is meant to stand beside it would then
/// leave its block, and a deletion would indent the next line.
fn would_misplace_lines(before: &str, old: &str, new: &str) -> bool {
    let indent = indent_of(old);
    let left_over = before.rsplit('\n').next().unwrap_or_default();
    if indent.is_empty() || left_over.is_empty() || !left_over.trim().is_empty() {
        return false;
    }
    let has_line_beside = new.lines().skip(1).any(|line| !line.trim().is_empty() && indent_of(line) == indent);
    has_line_beside || (new.is_empty() && old.ends_with('\n'))
}

fn replace_loosely(file: &Lines, old: &str, new: &str, name: &str) -> Result<Replacement> {
    let mut matches = loose::find(file, old, new);
    if matches.len() > 1 {
        let lines = line_numbers(matches.iter().map(|found| found.line));
        bail!(
            Ambiguous,
            "old_text is in {name} only with other spacing, at lines {lines}. Copy it exactly, with surrounding lines"
        );
    }
    let Some(only) = matches.pop() else {
        return Err(no_match(file, old, new, name));
    };

    let difference =
        if only.reindented { "indentation; the new text was re-indented to fit" } else { "whitespace at line ends" };
    let note = format!("Matched at line {} with other {difference}.", only.line + 1);
    Ok(Replacement { splices: vec![only.splice], note: Some(note) })
}

fn no_match(file: &Lines, old: &str, new: &str, name: &str) -> Error {
    let seems_applied = new.trim().len() > MAX_COINCIDENCE_BYTES && file.text.contains(new);
    let hint = if seems_applied { " new_text is there already, so the edit may have been made." } else { "" };
    let old_lines: Vec<&str> = old.lines().collect();
    error!(NoMatch, "old_text is not in {name}.{hint} {}", describe_nearest(file, &old_lines))
}
