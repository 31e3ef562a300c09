//! Text that may not fit a result. The whole is saved once, so reading on needs no second request.

use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, PAGE_BYTES};

/// Leaves room for the lines before the text.
const MAX_SHOWN_BYTES: usize = PAGE_BYTES - 3000;

pub(crate) struct LongText {
    /// The whole text, or its start.
    pub shown: String,
    /// The file with the whole text, if it was cut and could be saved.
    pub output_path: Option<String>,
    /// If it was cut, a last line that says how to get the rest. Otherwise empty.
    pub footer: String,
}

impl LongText {
    /// It may write a file, so call it where it may block.
    pub fn new(mut text: String, extension: &str, cx: &Context) -> Self {
        // A server may echo a credential, which must not reach the file either.
        cx.redact(&mut text);
        if text.len() <= MAX_SHOWN_BYTES {
            return Self { shown: text, output_path: None, footer: String::new() };
        }

        let shown = start_that_fits(&text);
        let saved = OutputFile::save(cx.scope().roots(), extension, text.as_bytes());
        let advice = match &saved {
            Ok(file) => format!("read on with {}, or grep, in {}", arguments_to_read_after(shown), file.describe()),
            Err(cause) => format!("the rest could not be saved: {cause}"),
        };

        Self {
            shown: shown.into(),
            output_path: saved.ok().map(|file| file.path().display().to_string()),
            footer: format!("\n[{} of {} bytes; {advice}]", shown.len(), text.len()),
        }
    }

    pub fn is_truncated(&self) -> bool {
        !self.footer.is_empty()
    }
}

/// Cuts at the end of a line, unless that would waste half of the room.
fn start_that_fits(text: &str) -> &str {
    let start = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)];
    match start.rfind('\n') {
        Some(line_end) if line_end > start.len() / 2 => &start[..=line_end],
        _ => start,
    }
}

/// The arguments with which `read` goes on where `shown` ends.
fn arguments_to_read_after(shown: &str) -> String {
    let line = shown.matches('\n').count() + 1;
    let unfinished_line = shown.rsplit('\n').next().unwrap_or_default();
    if unfinished_line.is_empty() {
        return format!("start_line={line}");
    }

    let column = unfinished_line.chars().count() + 1;
    format!("start_line={line} limit=1 start_column={column}")
}
