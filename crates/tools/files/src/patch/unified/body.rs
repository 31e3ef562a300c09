//! Finding where a hunk of a unified diff ends.
//!
//! Models often get a header's counts wrong. So the counts settle what is in doubt, and never overrule the body.

use toolrack_api::Result;

use super::name_lines_at;
use crate::patch::fences::PROSE;
use crate::patch::hunk::{HunkHeader, HunkLine, name_after_numbers};
use crate::patch::names::{parse_name, path_below_prefixes};
use crate::patch::{Hunk, unmarked_line};

/// How many more lines of each side the header's counts expect. It is negative once the body has more.
#[derive(Clone, Copy, PartialEq)]
struct Remaining {
    old: isize,
    new: isize,
}

impl Remaining {
    const NOTHING: Self = Self { old: 0, new: 0 };
    const ONE_OF_EACH: Self = Self { old: 1, new: 1 };

    fn of(header: HunkHeader) -> Self {
        Self { old: header.old.count.cast_signed(), new: header.new.count.cast_signed() }
    }

    fn count(&mut self, line: &HunkLine) {
        if line.is_old() {
            self.old -= 1;
        }
        if line.is_new() {
            self.new -= 1;
        }
    }

    /// Whether the body has met the counts, or passed both by as much, as extra context lines would.
    fn is_met(self) -> bool {
        self.old == self.new && self.old <= 0
    }

    /// Whether it expects more new lines than missing context could account for.
    fn expects_added_lines(self) -> bool {
        self.new > self.old.max(0)
    }
}

/// The hunk whose header is at `header_index`, and the index of the line after it.
pub(super) fn parse_hunk(lines: &[&str], header_index: usize) -> Result<(Hunk, usize)> {
    let header_line = lines[header_index];
    let header = HunkHeader::parse(header_line);
    let mut remaining = header.map(Remaining::of);

    let mut hunk = Hunk { start: header.map(|header| header.old.start), ..Hunk::default() };
    let anchor = header_line.trim_matches(['@', ' ']);
    if header.is_some() {
        hunk.anchors.extend(name_after_numbers(header_line));
    } else if anchor.contains(char::is_alphabetic) {
        hunk.anchors.push(anchor.into());
    }

    let mut index = header_index + 1;
    while let Some(&line) = lines.get(index) {
        if ends_hunk(lines, index, remaining) || is_mail_signature(lines, index, remaining) {
            break;
        }
        let lines_before = hunk.lines.len();
        if !hunk.push(line) {
            if is_prose_after_hunk(lines, index, &hunk, remaining) {
                break;
            }
            return Err(unmarked_line(index, line));
        }
        if let Some(remaining) = &mut remaining
            && let Some(pushed) = hunk.lines.get(lines_before)
        {
            remaining.count(pushed);
        }
        index += 1;
    }

    let body = &lines[header_index + 1..index];
    hunk.drop_trailing_empty_lines(separator_lines(body, remaining));
    Ok((hunk, index))
}

/// Whether something else starts at `index`.
fn ends_hunk(lines: &[&str], index: usize, remaining: Option<Remaining>) -> bool {
    const OTHER_STARTS: [&str; 5] = ["@@", "diff -", PROSE, "Index: ", "Only in "];
    let Some(line) = lines.get(index) else { return true };
    OTHER_STARTS.iter().any(|start| line.starts_with(start)) || starts_next_file(lines, index, remaining)
}

/// Removing `-- x` and adding `++ y` looks like the start of the next file, so this weighs the evidence.
fn starts_next_file(lines: &[&str], index: usize, remaining: Option<Remaining>) -> bool {
    let Some(names) = name_lines_at(lines, index) else { return false };
    let old = parse_name(names.old);
    let new = parse_name(names.new);

    let clearly_names = match (&old, &new) {
        (Some(old), Some(new)) => has_diff_prefixes(old, new),
        // One is `/dev/null`.
        _ => true,
    };
    if clearly_names && remaining == Some(Remaining::NOTHING) {
        return true;
    }

    let hunk_follows = lines.get(index + 2).is_some_and(|line| line.starts_with("@@"));
    if !hunk_follows {
        return false;
    }
    if clearly_names {
        return true;
    }

    let counts_expect_them = remaining == Some(Remaining::ONE_OF_EACH);
    let has_space = |name: &Option<String>| name.as_ref().is_some_and(|name| name.contains(' '));
    let look_like_phrases = old != new && (has_space(&old) || has_space(&new));
    !counts_expect_them && !look_like_phrases
}

fn has_diff_prefixes(old: &str, new: &str) -> bool {
    (old.starts_with("a/") && new.starts_with("b/")) || path_below_prefixes(old, new).is_some()
}

/// `git format-patch` ends with a line `-- ` and git's version, which looks like a removed line.
fn is_mail_signature(lines: &[&str], index: usize, remaining: Option<Remaining>) -> bool {
    lines.get(index) == Some(&"-- ")
        && remaining == Some(Remaining::NOTHING)
        && lines.get(index + 1).is_some_and(|next| next.starts_with(char::is_numeric))
}

/// Whether the unmarked line at `index` is prose after the hunk, and not one of its lines that lacks a mark.
///
/// Prose may follow a patch, but a change after an unmarked line must not be dropped in silence.
fn is_prose_after_hunk(lines: &[&str], index: usize, hunk: &Hunk, remaining: Option<Remaining>) -> bool {
    let follows_empty_line = lines[index - 1].is_empty();
    if hunk.only_adds() && !follows_empty_line {
        return false;
    }
    if remaining.is_some_and(Remaining::expects_added_lines) {
        return false;
    }

    let is_complete = follows_empty_line && remaining.is_some_and(Remaining::is_met);
    // Prose may have bullets and rules.
    let is_layout = |line: &str| {
        let is_bullet = line.strip_prefix("- ").is_some_and(|rest| !rest.starts_with(char::is_whitespace));
        is_bullet || line.starts_with("--") || line.starts_with("->")
    };
    marked_lines_after(lines, index).all(|line| is_complete && is_layout(line))
}

/// The `+` and `-` lines after `index` and before the next hunk or file.
fn marked_lines_after<'a>(lines: &'a [&'a str], index: usize) -> impl Iterator<Item = &'a str> {
    let later = (index + 1..lines.len()).take_while(|&later| !ends_hunk(lines, later, Some(Remaining::NOTHING)));
    later.map(|later| lines[later]).filter(|line| line.starts_with(['+', '-']))
}

/// How many of the empty lines that end `body` are no context, and only separate it from what follows.
fn separator_lines(body: &[&str], remaining: Option<Remaining>) -> usize {
    let empty = body.iter().rev().take_while(|line| line.is_empty()).count();
    match remaining {
        Some(remaining) if remaining.is_met() => empty.min(remaining.old.unsigned_abs()),
        _ => empty,
    }
}
