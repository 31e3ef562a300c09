//! Working out what an edit means for a text. The host turns the resulting splices into bytes.

mod diff;
mod indent;
mod lines;
mod loose;
mod nearest;
pub(crate) mod notebook;
mod operations;
mod replace;

pub(crate) use diff::Diff;
pub(crate) use indent::Reindent;
pub(crate) use lines::{Index, LineEdit, Lines};
pub(crate) use nearest::nearest;
pub(crate) use operations::{Operation, operations};
pub(crate) use replace::{Replacement, numbers, replace};

use std::borrow::Cow;

use toolrack_api::fs::text::{Document, with_lf};

/// New text with LF ends, for the file's own ending to replace. A file that has none yet takes the text as sent.
pub(crate) fn for_document<'a>(document: &Document, text: &'a str) -> Cow<'a, str> {
    if document.ending_at(0).is_some() { with_lf(text) } else { text.into() }
}

/// "1 line", "2 lines".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}
