//! Showing a long file a page at a time.

use toolrack_api::{Result, bail};

/// It leaves room in a result for a skill's list of files.
const PAGE_BYTES: usize = 24_000;

/// The part of `text` from the byte `offset` that fits a result, with how to go on.
pub(crate) fn page(text: &str, offset: usize) -> Result<String> {
    if offset > text.len() {
        bail!(InvalidArguments, "offset is past the end, which is {}", text.len());
    }

    let start = text.floor_char_boundary(offset);
    let furthest = text.floor_char_boundary(start + PAGE_BYTES);
    if furthest == text.len() {
        return Ok(text[start..].into());
    }

    // A page ends with a whole line, unless that would leave it half empty.
    let end = match text[start..furthest].rfind('\n') {
        Some(line_break) if line_break > PAGE_BYTES / 2 => start + line_break + 1,
        _ => furthest,
    };
    let shown = text[start..end].trim_end();
    Ok(format!("{shown}\n[{} more bytes; call again with offset={end}]", text.len() - end))
}
