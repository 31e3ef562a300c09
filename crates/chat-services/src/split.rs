//! Cutting text into parts that fit a message.

use std::ops::Range;

/// The length of `text` in UTF-16 units. Telegram and LINE count so, and Slack counts no more.
pub(crate) fn utf16_len(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The ranges of parts of at most `max_units` UTF-16 units. They end between paragraphs, lines or words where they can.
pub fn split_text(text: &str, max_units: usize) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        let length = match first_overflow(rest, max_units) {
            Some(overflow) => best_break(&rest[..overflow]),
            None => rest.len(),
        };

        let part = rest[..length].trim_end();
        if !part.is_empty() {
            parts.push(start..start + part.len());
        }
        start += length;
    }
    parts
}

/// Where the first character that does not fit begins.
fn first_overflow(text: &str, max_units: usize) -> Option<usize> {
    let mut units = 0;
    for (at, c) in text.char_indices() {
        units += c.len_utf16();
        if units > max_units {
            return Some(at);
        }
    }
    None
}

/// Where to end a part that can hold no more than `fitting`.
fn best_break(fitting: &str) -> usize {
    let after_last = |separator: &str| fitting.rfind(separator).map(|at| at + separator.len());

    // The end of a paragraph or a line is best, unless it would leave the part half empty.
    for separator in ["\n\n", "\n"] {
        if let Some(at) = after_last(separator)
            && at > fitting.len() / 2
        {
            return at;
        }
    }

    let after_last_word = after_last(" ").max(after_last("\n"));
    after_last_word.unwrap_or(fitting.len())
}
