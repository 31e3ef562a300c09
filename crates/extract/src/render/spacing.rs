//! Spaces, line breaks and indentation in the output.

/// A zero-width space, a soft hyphen and a byte order mark.
const INVISIBLE: [char; 3] = ['\u{200b}', '\u{ad}', '\u{feff}'];
/// Two line breaks make a blank line, and the output never has more in a row.
const PARAGRAPH_BREAKS: usize = 2;

/// Appends `text` with each run of white space as one space, as a browser shows it.
pub(super) fn push_words(out: &mut String, text: &str) {
    for c in text.chars() {
        if INVISIBLE.contains(&c) {
            continue;
        }
        if !c.is_whitespace() {
            out.push(c);
        } else if !out.ends_with([' ', '\n']) {
            out.push(' ');
        }
    }
}

/// Appends `text` with a blank line before and after it.
pub(super) fn push_paragraph(out: &mut String, text: &str) {
    end_paragraph(out);
    out.push_str(text);
    end_paragraph(out);
}

/// Appends a `<br>`. A second one in a row ends the paragraph.
pub(super) fn push_line_break(out: &mut String) {
    if out.ends_with('\n') {
        end_paragraph(out);
    } else {
        end_line(out);
    }
}

pub(super) fn end_line(out: &mut String) {
    end_with_breaks(out, 1);
}

pub(super) fn end_paragraph(out: &mut String) {
    end_with_breaks(out, PARAGRAPH_BREAKS);
}

/// Removes the spaces at the end, and leaves at least `min_breaks` line breaks there unless `out` is empty.
fn end_with_breaks(out: &mut String, min_breaks: usize) {
    let text_end = out.trim_end_matches([' ', '\n']).len();
    let existing_breaks = out[text_end..].matches('\n').count();
    out.truncate(text_end);
    if out.is_empty() {
        return;
    }

    let breaks = existing_breaks.max(min_breaks).min(PARAGRAPH_BREAKS);
    for _ in 0..breaks {
        out.push('\n');
    }
}

/// `text` with `first_prefix` before its first line, and `prefix` before each of the others.
pub(super) fn indented(text: &str, first_prefix: &str, prefix: &str) -> String {
    let mut out = String::new();
    for (index, line) in text.lines().enumerate() {
        if index == 0 {
            out.push_str(first_prefix);
        } else {
            out.push('\n');
            out.push_str(if line.is_empty() { prefix.trim_end() } else { prefix });
        }
        out.push_str(line);
    }
    out
}
