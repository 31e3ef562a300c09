//! How the structure of any document is marked in its text.

const MAX_HEADING_LEVEL: usize = 6;

pub(crate) fn heading(level: usize) -> String {
    format!("{} ", "#".repeat(level.clamp(1, MAX_HEADING_LEVEL)))
}

/// Marks a power or an index, which must not join the number before it.
pub(crate) fn with_script_mark(mark: char, text: &str) -> String {
    if text.chars().count() > 1 { format!("{mark}({text})") } else { format!("{mark}{text}") }
}

/// Raised text, of which only a number could be misread.
pub(crate) fn raised(text: String) -> String {
    let is_note_label = text.starts_with('[');
    if text.contains(char::is_numeric) && !is_note_label { with_script_mark('^', &text) } else { text }
}

/// Lowered text that starts with a digit, after text that ends with one, as in the base of `101_2`.
pub(crate) fn lowered(text: String, follows_digit: bool) -> String {
    if follows_digit && text.starts_with(char::is_numeric) { with_script_mark('_', &text) } else { text }
}

/// A text box may be tied to the middle of a word.
pub(crate) fn boxed(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!(" [box: {}] ", text.trim().replace('\n', " ")) }
}

/// Text that is struck through must not read as current.
pub(crate) fn struck(text: String) -> String {
    if text.trim().is_empty() { text } else { format!("~~{text}~~") }
}

/// Makes one of struck texts that follow each other.
pub(crate) fn joined(text: &str) -> String {
    text.replace("~~~~", "")
}

pub(crate) fn link(text: String, target: Option<&str>) -> String {
    match target {
        Some(target) if !text.trim().is_empty() && text.trim() != target => format!("[{text}]({target})"),
        _ => text,
    }
}

/// A row is its cells, and then `|`.
pub(crate) fn cell(text: &str) -> String {
    format!("| {} ", text.trim().replace('\n', " ").replace('|', "\\|"))
}

pub(crate) fn without_blank_lines(text: &str) -> String {
    let mut kept = String::new();
    for line in text.lines() {
        if !line.trim().is_empty() {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    kept
}
