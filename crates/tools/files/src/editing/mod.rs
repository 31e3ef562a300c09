//! Working out what an edit means for a text. The result is splices, which a `Document` turns into bytes.
//!
//! [`replace`] handles an edit by text, and [`apply_operations`] an edit by line number.

mod diff;
mod indent;
mod invisible;
mod line_index;
mod lines;
mod loose;
mod nearest;
pub(crate) mod notebook;
mod operations;
mod replace;

use std::borrow::Cow;

use toolrack_api::fs::text::{Document, with_lf};

pub(crate) use diff::Diff;
pub(crate) use indent::{Reindent, indent_of};
pub(crate) use line_index::LineIndex;
pub(crate) use lines::{LineEdit, Lines};
pub(crate) use nearest::describe_nearest;
pub(crate) use operations::{Operation, apply_operations};
pub(crate) use replace::{Replacement, replace};

/// New text with LF ends, for the file's own ending to replace. A file that has none yet takes the text as sent.
pub(crate) fn for_document<'a>(document: &Document, text: &'a str) -> Cow<'a, str> {
    let has_line_ending = document.ending_at(0).is_some();
    if has_line_ending { with_lf(text) } else { text.into() }
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}
