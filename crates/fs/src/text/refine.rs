//! ChildLimits a replacement to what really differs, so that the rest keeps its original bytes.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// Past this time a diff gets coarser, never wrong.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// The differences between two sequences.
pub fn diff<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIME))
}

/// The lengths of the longest common prefix and, after it, suffix, in whole characters.
pub fn common_ends(old: &str, new: &str) -> (usize, usize) {
    let (a, b) = (old.as_bytes(), new.as_bytes());
    let blocks = a.chunks_exact(64).zip(b.chunks_exact(64)).take_while(|(a, b)| a == b).count() * 64;
    let prefix =
        old.floor_char_boundary(blocks + a[blocks..].iter().zip(&b[blocks..]).take_while(|(a, b)| a == b).count());
    let (a, b) = (&a[prefix..], &b[prefix..]);
    let blocks = a.rchunks_exact(64).zip(b.rchunks_exact(64)).take_while(|(a, b)| a == b).count() * 64;
    let same = blocks
        + a[..a.len() - blocks]
            .iter()
            .rev()
            .zip(b[..b.len() - blocks].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
    (prefix, old.len() - old.ceil_char_boundary(old.len() - same))
}

/// A range of the old text, and what goes there.
pub(super) type Piece<'a> = (Range<usize>, &'a str);

/// Where each of `parts` starts, and where the last one ends.
fn starts(parts: &[&str]) -> Vec<usize> {
    let ends = parts.iter().scan(0, |at, part| {
        *at += part.len();
        Some(*at)
    });
    std::iter::once(0).chain(ends).collect()
}

/// Replaces `old`, which stands at `at`, by `new` in the smallest pieces: by line, then within each changed line.
pub(super) fn by_line<'a>(at: usize, old: &str, new: &'a str, pieces: &mut Vec<Piece<'a>>) {
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let (old_at, new_at) = (starts(&old_lines), starts(&new_lines));
    for op in diff(&old_lines, &new_lines).iter().filter(|op| op.tag() != DiffTag::Equal) {
        let (olds, news) = (op.old_range(), op.new_range());
        // Changed lines are paired in order, so each keeps its ending; the last pair takes what is left over.
        let pairs = olds.len().min(news.len()).max(1);
        for pair in 0..pairs {
            let span = |at: &[usize], lines: &Range<usize>| {
                at[lines.start + pair]..at[if pair + 1 == pairs { lines.end } else { lines.start + pair + 1 }]
            };
            let from = span(&old_at, &olds);
            within_line(at + from.start, &old[from], &new[span(&new_at, &news)], pieces);
        }
    }
}

pub(super) fn within_line<'a>(at: usize, old: &str, new: &'a str, pieces: &mut Vec<Piece<'a>>) {
    let (prefix, suffix) = common_ends(old, new);
    let (at, old, new) = (at + prefix, &old[prefix..old.len() - suffix], &new[prefix..new.len() - suffix]);
    // U+FFFD stands for bytes that did not decode. Where both sides have as many, those bytes stay.
    const STRAY: char = char::REPLACEMENT_CHARACTER;
    if old.matches(STRAY).count() != new.matches(STRAY).count() {
        pieces.push((at..at + old.len(), new));
        return;
    }
    let mut at = at;
    for (old, new) in old.split(STRAY).zip(new.split(STRAY)) {
        pieces.extend((old != new).then_some((at..at + old.len(), new)));
        at += old.len() + STRAY.len_utf8();
    }
}
