//! Narrowing a replacement to what really differs, so that the rest keeps its original bytes.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// Past this time a diff gets coarser, never wrong.
const DIFF_TIME: Duration = Duration::from_millis(500);
/// Long texts are compared in blocks of this size first, which is much faster than byte by byte.
const BLOCK_BYTES: usize = 64;
/// Stands for bytes that did not decode.
const STRAY: char = char::REPLACEMENT_CHARACTER;

/// The differences between two sequences.
pub fn diff<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIME))
}

/// The lengths of the longest common prefix and, after it, suffix, in whole characters.
pub fn common_ends(old: &str, new: &str) -> (usize, usize) {
    let prefix_bytes = common_prefix(old.as_bytes(), new.as_bytes());
    let prefix = old.floor_char_boundary(prefix_bytes);

    let suffix_bytes = common_suffix(&old.as_bytes()[prefix..], &new.as_bytes()[prefix..]);
    let suffix_start = old.ceil_char_boundary(old.len() - suffix_bytes);
    (prefix, old.len() - suffix_start)
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let in_blocks = count_equal(a.chunks_exact(BLOCK_BYTES), b.chunks_exact(BLOCK_BYTES)) * BLOCK_BYTES;
    in_blocks + count_equal(a[in_blocks..].iter(), b[in_blocks..].iter())
}

fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let in_blocks = count_equal(a.rchunks_exact(BLOCK_BYTES), b.rchunks_exact(BLOCK_BYTES)) * BLOCK_BYTES;
    let a = &a[..a.len() - in_blocks];
    let b = &b[..b.len() - in_blocks];
    in_blocks + count_equal(a.iter().rev(), b.iter().rev())
}

/// How many items are equal before the first pair that differs.
fn count_equal<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// A range of the old text, and what goes there.
pub(super) struct Piece<'a> {
    pub range: Range<usize>,
    pub text: &'a str,
}

/// A text split into lines, each with its ending.
struct Lines<'a> {
    lines: Vec<&'a str>,
    /// Where each line starts, and where the last one ends.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let mut starts = Vec::with_capacity(lines.len() + 1);
        let mut offset = 0;
        for line in &lines {
            starts.push(offset);
            offset += line.len();
        }
        starts.push(offset);
        Self { lines, starts }
    }

    /// The bytes of one of the `changed` lines, or of all from that one on if it `takes_rest`.
    fn span(&self, changed: Range<usize>, nth: usize, takes_rest: bool) -> Range<usize> {
        let first = changed.start + nth;
        let end = if takes_rest { changed.end } else { first + 1 };
        self.starts[first]..self.starts[end]
    }
}

/// Replaces `old`, which starts at `offset`, by `new` in the smallest pieces: by line, then within each changed line.
pub(super) fn by_line<'a>(offset: usize, old: &str, new: &'a str, pieces: &mut Vec<Piece<'a>>) {
    let old_lines = Lines::of(old);
    let new_lines = Lines::of(new);
    for op in diff(&old_lines.lines, &new_lines.lines) {
        if op.tag() == DiffTag::Equal {
            continue;
        }

        // Changed lines are paired in order, so each keeps its ending; the last pair takes what is left over.
        let pairs = op.old_range().len().min(op.new_range().len()).max(1);
        for pair in 0..pairs {
            let is_last = pair + 1 == pairs;
            let old_span = old_lines.span(op.old_range(), pair, is_last);
            let new_span = new_lines.span(op.new_range(), pair, is_last);
            within_line(offset + old_span.start, &old[old_span], &new[new_span], pieces);
        }
    }
}

fn within_line<'a>(offset: usize, old: &str, new: &'a str, pieces: &mut Vec<Piece<'a>>) {
    let (prefix, suffix) = common_ends(old, new);
    let old = &old[prefix..old.len() - suffix];
    let new = &new[prefix..new.len() - suffix];
    let mut start = offset + prefix;

    if old.matches(STRAY).count() != new.matches(STRAY).count() {
        pieces.push(Piece { range: start..start + old.len(), text: new });
        return;
    }

    // Both sides have as many undecodable runs, so those bytes stay and only the text between them changes.
    for (old_part, new_part) in old.split(STRAY).zip(new.split(STRAY)) {
        if old_part != new_part {
            pieces.push(Piece { range: start..start + old_part.len(), text: new_part });
        }
        start += old_part.len() + STRAY.len_utf8();
    }
}
