//! Whether a change has left a file less parsable than it was.

mod code;
mod data;
mod excerpt;
mod gaps;
mod python;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::Language;
use data::DataFormat;

/// A larger file is not checked, since an edit would wait too long.
const MAX_CHECKED_BYTES: usize = 2 << 20;

/// Where a text does not parse.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    /// From 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

/// Whether [`new_syntax_error`] knows this kind of file.
pub fn is_checked(path: &Path) -> bool {
    DataFormat::of(path).is_some() || Language::of(path).is_some_and(|language| language != Language::Markdown)
}

/// The first syntax error that `after` has and `before` had not. For a new file, `before` is empty.
pub fn new_syntax_error(path: &Path, before: &str, after: &str) -> Option<SyntaxError> {
    if before == after || before.len().max(after.len()) > MAX_CHECKED_BYTES {
        return None;
    }
    if let Some(format) = DataFormat::of(path) {
        return data::new_error(format, before, after);
    }
    let language = Language::of(path)?;
    if excerpt::shows_no_new_error(language, before, after) {
        return None;
    }

    let error = code::new_error(language, before, after)?;
    let is_header = path.extension().is_some_and(|extension| extension == "h");
    if is_header && code::has_no_error(Language::C, after) { None } else { Some(error) }
}
