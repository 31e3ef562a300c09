//! From the bytes of a document to text.
//!
//! [`Kind::of`] tells from a file's first bytes whether it is a document. [`text`] then reads the pages or sheets that
//! a [`Parts`] names. Start reading there, and go on to the format's own module: `pdf`, `word` or `sheets`.
//!
//! A small file can make a parser crash, spin or fill the memory, so those three run isolated, as [`PARSER`].
//! `isolation.rs` has both sides of that boundary.
//!
//! Jupyter notebooks are only JSON, so they need no isolation, and they can be edited too. See [`notebook`].
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod isolation;
mod kind;
pub mod notebook;
mod parts;
mod pdf;
mod sheets;
mod word;

pub use isolation::PARSER;
pub use kind::Kind;
pub use parts::Parts;
use toolrack_types::{Error, Result, bail, error};

/// The text of these pages or sheets, each after a line that names it.
pub fn text(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<String> {
    let parsed = isolation::parse_isolated(kind, bytes, parts)?;
    Ok(parsed.text)
}

/// What a parser gives.
struct Parsed {
    text: String,
    /// Whether a limit stopped the reading before the last wanted page or sheet.
    is_partial: bool,
}

/// As many pages of a PDF as its limits allow.
#[derive(Debug)]
pub struct PdfText {
    /// The pages, without the line that counts them.
    pub text: String,
    /// Whether a limit stopped the reading before the last page.
    pub is_partial: bool,
}

/// Reads a PDF from its first page on.
pub fn pdf_text(bytes: &[u8]) -> Result<PdfText> {
    let parsed = isolation::parse_isolated(Kind::Pdf, bytes, &Parts::default())?;
    let (_count_line, pages) = parsed.text.split_once('\n').unwrap_or_default();
    Ok(PdfText { text: pages.trim_end().into(), is_partial: parsed.is_partial })
}

/// Runs the parser for `kind`. Call it only in isolation.
fn parse(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    match kind {
        Kind::Pdf => pdf::text(bytes, parts),
        Kind::Archive => parse_archive(bytes, parts),
        Kind::Compound => sheets::text(bytes, parts),
    }
}

fn parse_archive(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let Some(text) = word::text(bytes)? else {
        return sheets::text(bytes, parts);
    };
    if !parts.contains(1) {
        bail!(InvalidArguments, "a Word document has no fixed pages; use start_line");
    }
    Ok(Parsed { text, is_partial: false })
}

/// The cause is kept only as text, since nothing else leaves the isolation.
fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the document is damaged: {:.200}", cause.to_string())
}

/// Removes the characters that could steer a terminal.
fn remove_control_characters(text: &mut String) {
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
}
