//! From the bytes of a document to text.
//!
//! [`Kind::of`] tells from a file's first bytes whether it is a document. [`text`] then reads the pages, slides or sheets
//! that a [`Parts`] names. Start reading at `read_text`, and go on to the format's own module.
//!
//! A small file can make a parser crash, spin or fill the memory, so all of them run isolated, as [`PARSER`].
//! `isolation.rs` has both sides of that boundary.
//!
//! Jupyter notebooks are only JSON, so they need no isolation, and they can be edited too. See [`notebook`].
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod archive;
mod charts;
mod drawings;
mod epub;
mod equations;
mod gzip;
mod isolation;
mod kind;
mod mail;
mod marks;
pub mod notebook;
mod old_office;
mod old_word_pages;
mod open_document;
mod outlook;
mod package;
mod parts;
mod pdf;
mod rtf;
pub mod scans;
mod sheets;
mod slides;
mod symbols;
pub mod tiff;
mod word;
mod xml;

pub use isolation::PARSER;
use isolation::{Job, run_isolated};
pub use kind::Kind;
use package::Package;
pub use parts::Parts;
use toolrack_types::{Error, Result, bail, error};

/// What a document says.
#[derive(Debug)]
pub struct Parsed {
    /// Each page, slide or sheet comes after a line that names it.
    pub text: String,
    /// Whether a limit stopped the reading before the last wanted one.
    pub is_partial: bool,
}

impl Parsed {
    /// For a document that has no pages of its own.
    fn whole(text: &str, parts: &Parts) -> Result<Self> {
        if !parts.contains(1) {
            bail!(InvalidArguments, "this kind of file has no fixed pages; use start_line");
        }
        Ok(Self { text: marks::without_blank_lines(text), is_partial: false })
    }
}

/// The text of these pages, slides or sheets. That of an archive is its listing.
pub fn text(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let output = run_isolated(kind, bytes, &Job::Text(parts.clone()))?;
    Ok(Parsed { text: String::from_utf8_lossy(&output.bytes).into_owned(), is_partial: output.is_partial })
}

/// A file in an archive, or a mail's attachment.
pub fn entry(kind: Kind, bytes: &[u8], name: &str) -> Result<Vec<u8>> {
    Ok(run_isolated(kind, bytes, &Job::Entry(name.into()))?.bytes)
}

/// One page of a PDF as a PNG, fine enough for OCR.
pub fn page_picture(pdf: &[u8], page: usize) -> Result<Vec<u8>> {
    Ok(run_isolated(Kind::Pdf, pdf, &Job::Picture(page))?.bytes)
}

/// Call it only in isolation.
fn read_text(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    match kind {
        Kind::Pdf => pdf::text(bytes, parts),
        Kind::Zip => read_zip(bytes, parts),
        Kind::Compound => read_compound(bytes, parts),
        Kind::Rtf => Parsed::whole(&rtf::text(bytes), parts),
        Kind::Mail => Parsed::whole(&mail::read(bytes)?.text(), parts),
        Kind::Tar | Kind::Gzip => Parsed::whole(&archive::listing(kind, bytes)?, parts),
    }
}

fn read_compound(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    if outlook::is_message(bytes) {
        Parsed::whole(&outlook::read(bytes)?.text(), parts)
    } else if old_office::has_stream(bytes, old_office::WORD_STREAM) {
        old_office::word_text(bytes, parts)
    } else if old_office::has_stream(bytes, old_office::SLIDES_STREAM) {
        old_office::slides_text(bytes, parts)
    } else {
        sheets::text(bytes, parts)
    }
}

fn read_zip(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let mut package = Package::open(bytes)?;
    let media_type = package.text("mimetype").unwrap_or_default().unwrap_or_default();
    let main_part = package.main_part();

    if let Some(body) = word::body_part(&package, main_part.as_deref()) {
        Parsed::whole(&word::text(&mut package, &body)?, parts)
    } else if package.has(slides::PRESENTATION) {
        slides::text(&mut package, parts)
    } else if media_type.contains("opendocument.spreadsheet") || sheets::is_workbook(&package) {
        sheets::text(bytes, parts)
    } else if media_type.contains("opendocument") {
        open_document::text(&mut package, parts)
    } else if package.has(epub::CONTAINER) {
        epub::text(&mut package, parts)
    } else {
        Parsed::whole(&archive::listing(Kind::Zip, bytes)?, parts)
    }
}

/// Call it only in isolation.
fn read_entry(kind: Kind, bytes: &[u8], name: &str) -> Result<Vec<u8>> {
    match kind {
        Kind::Zip | Kind::Tar | Kind::Gzip => archive::entry(kind, bytes, name),
        Kind::Mail => mail::read(bytes)?.into_attachment(name),
        Kind::Compound if outlook::is_message(bytes) => outlook::read(bytes)?.into_attachment(name),
        _ => bail!(InvalidArguments, "it is no archive and no mail, so it has no entries"),
    }
}

/// The cause is kept only as text, since nothing else leaves the isolation.
fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the document is damaged: {:.200}", cause.to_string())
}

/// Removes the characters that could steer a terminal.
fn remove_control_characters(text: &mut String) {
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
}
