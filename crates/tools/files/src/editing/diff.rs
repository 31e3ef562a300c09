//! A unified diff of a change, for the result and for a person who is asked to approve it.

use std::ops::Range;

use similar::{DiffOp, DiffTag};
use toolrack_api::clip;
use toolrack_api::fs::text::{common_ends, diff};

const CONTEXT_LINES: usize = 2;
/// A longer diff is cut: nobody reads it, and it would push the rest out of the result.
const MAX_BYTES: usize = 100_000;

#[derive(Default)]
pub(crate) struct Diff {
    pub text: String,
    added: usize,
    removed: usize,
}

/// The lines of two texts from the first change to the last, with their context.
///
/// Only these are split and compared, so a small edit in a large file stays cheap.
struct ChangedRegion<'a> {
    lines_before: usize,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
}

impl<'a> ChangedRegion<'a> {
    fn of(old: &'a str, new: &'a str) -> Self {
        let (prefix, suffix) = common_ends(old, new);

        let common_head = &old[..prefix];
        let skipped_head = match common_head.rmatch_indices('\n').nth(CONTEXT_LINES) {
            Some((newline, _)) => newline + 1,
            None => 0,
        };
        let common_tail = &old[old.len() - suffix..];
        let skipped_tail = match common_tail.match_indices('\n').nth(CONTEXT_LINES) {
            Some((newline, _)) => common_tail.len() - newline - 1,
            None => 0,
        };

        let middle = |text: &'a str| text[skipped_head..text.len() - skipped_tail].split_inclusive('\n').collect();
        let lines_before = memchr::memchr_iter(b'\n', &old.as_bytes()[..skipped_head]).count();
        Self { lines_before, old: middle(old), new: middle(new) }
    }

    /// One side of a hunk's header, as `START,COUNT`. An empty side names the line before it.
    fn header_range(&self, lines: Range<usize>) -> String {
        let before = self.lines_before + lines.start;
        let start = if lines.is_empty() { before } else { before + 1 };
        format!("{start},{}", lines.len())
    }
}

impl Diff {
    pub fn new(name: &str, old: &str, new: &str) -> Self {
        let region = ChangedRegion::of(old, new);
        let ops = diff(&region.old, &region.new);

        let mut result = Self::default();
        for hunk in similar::group_diff_ops(ops, CONTEXT_LINES) {
            result.push_hunk(name, &region, &hunk);
        }

        if result.text.len() > MAX_BYTES {
            result.text.truncate(result.text.floor_char_boundary(MAX_BYTES));
            result.text.push_str("…\n[the diff is cut here]\n");
        }
        result
    }

    fn push_hunk(&mut self, name: &str, region: &ChangedRegion, hunk: &[DiffOp]) {
        let Some(first) = hunk.first() else { return };
        let last = hunk.last().unwrap_or(first);
        if self.text.is_empty() {
            self.text = format!("--- a/{name}\n+++ b/{name}\n");
        }

        let old_range = region.header_range(first.old_range().start..last.old_range().end);
        let new_range = region.header_range(first.new_range().start..last.new_range().end);
        self.push_lines("@@ ", &[&format!("-{old_range} +{new_range} @@\n")]);

        for op in hunk {
            let old_lines = &region.old[op.old_range()];
            if op.tag() == DiffTag::Equal {
                self.push_lines(" ", old_lines);
                continue;
            }
            let new_lines = &region.new[op.new_range()];
            self.push_lines("-", old_lines);
            self.push_lines("+", new_lines);
            self.removed += old_lines.len();
            self.added += new_lines.len();
        }
    }

    fn push_lines(&mut self, mark: &str, lines: &[&str]) {
        for line in lines {
            if self.text.len() > MAX_BYTES {
                return;
            }
            self.text.push_str(mark);
            self.text.push_str(&line[..line.floor_char_boundary(MAX_BYTES)]);
            if !line.ends_with('\n') {
                self.text.push_str("\n\\ No newline at end of file\n");
            }
        }
    }

    /// "+3 -1".
    pub fn stat(&self) -> String {
        format!("+{} -{}", self.added, self.removed)
    }

    /// The hunks without the file's name, cut to what a model needs to see that the edit landed.
    pub fn brief(&self, max_bytes: usize) -> String {
        let after_header = self.text.splitn(3, '\n').nth(2).unwrap_or_default();
        let hunks = after_header.trim_end_matches('\n');

        let shown = clip(hunks, max_bytes);
        if shown.len() == hunks.len() {
            return shown.into();
        }
        format!("{shown}\n[the diff is cut; read the file for the rest]")
    }
}
