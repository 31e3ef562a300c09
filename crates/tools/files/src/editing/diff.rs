//! A unified diff of a change, for the result and for a person who is asked to approve it.

use similar::DiffTag;
use toolrack_api::fs::text::{common_ends, diff};

const CONTEXT: usize = 2;
/// A longer diff is cut: nobody reads it, and it would push the rest out of the result.
const MAX_BYTES: usize = 100_000;

#[derive(Default)]
pub(crate) struct Diff {
    pub text: String,
    pub added: usize,
    pub removed: usize,
}

impl Diff {
    pub fn new(name: &str, old: &str, new: &str) -> Self {
        // Only the changed middle is split into lines, so a small edit in a large file stays cheap.
        let (prefix, suffix) = common_ends(old, new);
        let from = old[..prefix].rmatch_indices('\n').nth(CONTEXT).map_or(0, |(at, _)| at + 1);
        let tail = &old[old.len() - suffix..];
        let spared = tail.match_indices('\n').nth(CONTEXT).map_or(0, |(at, _)| tail.len() - at - 1);
        let skipped = memchr::memchr_iter(b'\n', &old.as_bytes()[..from]).count();
        let [old, new] =
            [old, new].map(|text| text[from..text.len() - spared].split_inclusive('\n').collect::<Vec<_>>());

        let mut result = Self::default();
        for hunk in similar::group_diff_ops(diff(&old, &new), CONTEXT) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            if result.text.is_empty() {
                result.text = format!("--- a/{name}\n+++ b/{name}\n");
            }
            let span =
                |start: usize, end: usize| format!("{},{}", skipped + start + usize::from(end > start), end - start);
            let (was, is) = (
                span(first.old_range().start, last.old_range().end),
                span(first.new_range().start, last.new_range().end),
            );
            result.push("@@ ", &format!("-{was} +{is} @@\n"));
            for op in &hunk {
                if op.tag() == DiffTag::Equal {
                    old[op.old_range()].iter().for_each(|line| result.push(" ", line));
                    continue;
                }
                old[op.old_range()].iter().for_each(|line| result.push("-", line));
                new[op.new_range()].iter().for_each(|line| result.push("+", line));
                (result.removed, result.added) =
                    (result.removed + op.old_range().len(), result.added + op.new_range().len());
            }
        }
        if result.text.len() > MAX_BYTES {
            result.text.truncate(result.text.floor_char_boundary(MAX_BYTES));
            result.text.push_str("…\n[the diff is cut here]\n");
        }
        result
    }

    fn push(&mut self, mark: &str, line: &str) {
        if self.text.len() <= MAX_BYTES {
            let ending = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            self.text.extend([mark, &line[..line.floor_char_boundary(MAX_BYTES)], ending]);
        }
    }

    /// "+3 -1".
    pub fn stat(&self) -> String {
        format!("+{} -{}", self.added, self.removed)
    }

    /// The hunks without the file's name, cut to what a model needs to see that the edit landed.
    pub fn brief(&self, bytes: usize) -> String {
        let hunks = self.text.splitn(3, '\n').nth(2).unwrap_or_default().trim_end_matches('\n');
        match toolrack_api::clip(hunks, bytes) {
            cut if cut.len() == hunks.len() => cut.into(),
            cut => format!("{cut}\n[the diff is cut; read the file for the rest]"),
        }
    }
}
