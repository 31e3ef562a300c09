//! How the structure of any document is marked in its text.

use toolrack_extract::notation::is_power;

const MAX_HEADING_LEVEL: usize = 6;

/// A file may cut one stretch of formatted text into many pieces. So each piece is first put between two of the code
/// points that Unicode keeps for a program's own use, and [`finished`] marks the whole stretch.
#[derive(Clone, Copy)]
struct Brackets {
    start: char,
    end: char,
}

const RAISED: Brackets = Brackets { start: '\u{fdd0}', end: '\u{fdd1}' };
const LOWERED: Brackets = Brackets { start: '\u{fdd2}', end: '\u{fdd3}' };
const HIDDEN: Brackets = Brackets { start: '\u{fdd4}', end: '\u{fdd5}' };

impl Brackets {
    fn around(self, text: String) -> String {
        let Self { start, end } = self;
        if text.is_empty() { text } else { format!("{start}{}{end}", text.replace([start, end], "")) }
    }

    fn joined(self, text: &str) -> String {
        text.replace(&format!("{}{}", self.end, self.start), "")
    }

    /// `mark` gets the text before each stretch, and the stretch without the space around it.
    fn replaced(self, text: &str, mark: fn(&str, &str) -> String) -> String {
        let mut pieces = text.split(self.start);
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (stretch, rest) = piece.split_once(self.end).unwrap_or((piece, ""));
            let (space_before, stretch) = stretch.split_at(stretch.len() - stretch.trim_start().len());
            let (words, space_after) = stretch.split_at(stretch.trim_end().len());
            out += space_before;
            if !words.is_empty() {
                out += &mark(&out, words);
            }
            out += space_after;
            out += rest;
        }
        out
    }
}

pub(crate) fn heading(level: usize) -> String {
    format!("{} ", "#".repeat(level.clamp(1, MAX_HEADING_LEVEL)))
}

/// Marks a power or an index, which must not join the number before it.
pub(crate) fn with_script_mark(mark: char, text: &str) -> String {
    if text.chars().count() > 1 { format!("{mark}({text})") } else { format!("{mark}{text}") }
}

pub(crate) fn raised(text: String) -> String {
    RAISED.around(text)
}

pub(crate) fn lowered(text: String) -> String {
    LOWERED.around(text)
}

/// Text that the document does not show.
pub(crate) fn hidden(text: String) -> String {
    HIDDEN.around(text)
}

/// Only a number or a power could be misread.
fn mark_raised(before: &str, text: &str) -> String {
    let is_note_label = text.starts_with('[');
    let is_number = text.contains(char::is_numeric) && !is_note_label;
    if is_number || is_power(before, text) { with_script_mark('^', text) } else { text.into() }
}

/// Only a digit after a digit could be misread, as the base of `101_2`.
fn mark_lowered(before: &str, text: &str) -> String {
    let joins_number = before.ends_with(char::is_numeric) && text.starts_with(char::is_numeric);
    if joins_number { with_script_mark('_', text) } else { text.into() }
}

/// A text box may be tied to the middle of a word.
pub(crate) fn boxed(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!(" [box: {}] ", text.trim()) }
}

/// Text that is struck through must not read as current.
pub(crate) fn struck(text: String) -> String {
    if text.trim().is_empty() { text } else { format!("~~{text}~~") }
}

/// Joins the pieces of one format that follow each other, and gives them their marks. All formatted text must pass here.
pub(crate) fn finished(text: &str) -> String {
    let text = HIDDEN.joined(text).replace("~~~~", "");
    let text = with_plain_fractions(&RAISED.joined(&LOWERED.joined(&text)));
    let text = LOWERED.replaced(&text, mark_lowered);
    let text = RAISED.replaced(&text, mark_raised);
    HIDDEN.replaced(&text, |_, words| format!("[hidden: {words}]"))
}

/// A raised 1, a stroke and a lowered 2 are a half, and no power.
fn with_plain_fractions(text: &str) -> String {
    let stroke = format!("{}/{}", RAISED.end, LOWERED.start);
    let text = text.replace(&stroke.replace('/', "⁄"), &stroke);
    let mut pieces = text.split(&stroke);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some(start) = plain.rfind(RAISED.start) {
            let space = if plain[..start].ends_with(char::is_numeric) { " " } else { "" };
            plain.replace_range(start..start + RAISED.start.len_utf8(), space);
        }
        plain += "/";
        plain += &piece.replacen(LOWERED.end, "", 1);
    }
    plain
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
