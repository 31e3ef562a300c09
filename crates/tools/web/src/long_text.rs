//! Text that may not fit a result. The whole is saved once, so reading on needs no second request.

use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, PAGE_BYTES};

/// Leaves room for the lines before the text.
const SHOWN_BYTES: usize = PAGE_BYTES - 3000;

#[derive(Default)]
pub(crate) struct LongText {
    pub shown: String,
    pub output_path: Option<String>,
    /// If it was cut, a last line that says how to get the rest.
    pub footer: String,
}

impl LongText {
    pub fn new(mut text: String, extension: &str, cx: &Context) -> Self {
        // A server may echo a credential, which must not reach the file either.
        cx.redact(&mut text);
        if text.len() <= SHOWN_BYTES {
            return Self { shown: text, ..Self::default() };
        }
        let limit = text.floor_char_boundary(SHOWN_BYTES);
        let shown = &text[..text[..limit].rfind('\n').filter(|&at| at > limit / 2).map_or(limit, |at| at + 1)];
        let saved = OutputFile::save(cx.scope().roots(), extension, text.as_bytes());
        let (line, column) =
            (shown.matches('\n').count() + 1, shown.rsplit('\n').next().unwrap_or_default().chars().count() + 1);
        let from = if column == 1 {
            format!("start_line={line}")
        } else {
            format!("start_line={line} limit=1 start_column={column}")
        };
        let rest = match &saved {
            Ok(file) => format!("read on with {from}, or grep, in {}", file.describe()),
            Err(cause) => format!("the rest could not be saved: {cause}"),
        };
        let footer = format!("\n[{} of {} bytes; {rest}]", shown.len(), text.len());
        Self { shown: shown.into(), output_path: saved.ok().map(|file| file.path().display().to_string()), footer }
    }

    pub fn is_cut(&self) -> bool {
        !self.footer.is_empty()
    }
}
