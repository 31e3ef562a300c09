//! A diff that comes in Markdown code blocks, with prose between them.

use super::starts_patch;

/// Stands for each line between fenced blocks. No patch has it, since no line holds a newline.
pub(super) const PROSE: &str = "\n";

/// Replaces the fences and the prose after each block by [`PROSE`]. The patch starts at line `first`.
///
/// A fence that leaves the blocks unbalanced is a line of a Markdown file that lacks its mark. It stays, for the parser
/// to refuse.
pub(super) fn hide_prose(lines: &mut [&str], first: usize) {
    let mut fences_before = 0;
    let mut fences_after = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if !line.starts_with("```") {
            continue;
        }
        if index < first {
            fences_before += 1;
        } else if index > first {
            fences_after.push(index);
        }
    }

    let starts_in_block = fences_before % 2 == 1;
    if !starts_in_block {
        return;
    }

    let mut fences = fences_after.into_iter();
    while let Some(closing) = fences.next() {
        let Some(reopening) = fences.next() else {
            lines[closing..].fill(PROSE);
            return;
        };
        let patch_goes_on = lines.get(reopening + 1).is_some_and(|next| starts_patch(next));
        if !patch_goes_on {
            return;
        }
        lines[closing..=reopening].fill(PROSE);
    }
}
