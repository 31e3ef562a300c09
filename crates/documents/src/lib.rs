//! From the bytes of a document to text. Parsers run isolated, since a small file can make one crash, spin or fill the
//! memory.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

pub mod notebook;
mod parts;
mod pdf;
mod sheets;
mod word;

use std::time::Duration;

pub use parts::Parts;
use toolrack_sandbox::{Parser, isolated};
use toolrack_types::{Error, ErrorCode, Result, bail, error};

const TIME: Duration = Duration::from_secs(10);
/// Parses documents in isolation.
pub const PARSER: Parser =
    Parser { name: "documents", parse: parse_isolated, max_time: TIME, max_memory_bytes: 512 << 20 };
/// The errors that a parser can give, by their number on the way out of its isolation.
const CODES: [ErrorCode; 3] = [ErrorCode::Unsupported, ErrorCode::InvalidArguments, ErrorCode::TooLarge];

/// What a file's first bytes say that it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A PDF.
    Pdf,
    /// A ZIP archive, as Word documents and spreadsheets are.
    Archive,
    /// The container of old Office files, and of encrypted new ones.
    Compound,
}

impl Kind {
    /// The kind of a file that starts with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        let mentions = |key: &[u8]| head.windows(key.len()).any(|window| window == key);
        // Readers allow a PDF some junk before its header, and text about PDFs is none.
        let is_binary = || str::from_utf8(head).is_err_and(|fault| fault.error_len().is_some());
        let is_pdf = || mentions(b"%PDF-") && (is_binary() || (head.starts_with(b"%PDF-") && mentions(b" obj")));
        match head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start() {
            [b'P', b'K', 3, 4, ..] => Some(Self::Archive),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Self::Compound),
            _ => is_pdf().then_some(Self::Pdf),
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the document is damaged: {:.200}", cause.to_string())
}

/// `options` is the kind, a space, and the parts. Gives the text or an error's message, and then a byte that says which.
fn parse_isolated(options: &str, bytes: &[u8]) -> Vec<u8> {
    let (kind, parts) = options.split_once(' ').unwrap_or_default();
    let kind = [Kind::Archive, Kind::Compound].into_iter().find(|known| format!("{known:?}") == kind);
    let parsed = Parts::parse(parts).and_then(|parts| parse(kind.unwrap_or(Kind::Pdf), bytes, &parts));
    let (mut text, code) = match parsed {
        Ok(text) => (text, u8::MAX),
        Err(error) => (error.message, CODES.iter().position(|&code| code == error.code).unwrap_or(0) as u8),
    };
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    let mut output = text.into_bytes();
    output.push(code);
    output
}

fn parse(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<String> {
    match kind {
        Kind::Pdf => pdf::text(bytes, parts),
        Kind::Archive => match word::text(bytes)? {
            Some(_) if !parts.has(1) => {
                bail!(InvalidArguments, "a Word document has no fixed pages; use start_line")
            }
            Some(text) => Ok(text),
            None => sheets::text(bytes, parts),
        },
        Kind::Compound => sheets::text(bytes, parts),
    }
}

/// As many pages of a PDF as its limits allow, without the line that counts them.
pub fn pdf_text(bytes: &[u8]) -> Result<String> {
    Ok(text(Kind::Pdf, bytes, &Parts::default())?.split_once('\n').unwrap_or_default().1.trim_end().into())
}

/// The text of these pages or sheets, each after a line that names it.
pub fn text(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<String> {
    let mut output = isolated(&PARSER, &format!("{kind:?} {parts}"), bytes)
        .map_err(|cause| error!(Failed, "cannot start the document reader: {cause}"))?
        .unwrap_or_default();
    let Some(code) = output.pop() else {
        bail!(Unsupported, "the document is damaged, or takes more than {TIME:?} or 512 MiB to read");
    };
    let text = String::from_utf8_lossy(&output).into_owned();
    match CODES.get(usize::from(code)) {
        Some(&code) => Err(Error::new(code, text)),
        None => Ok(text),
    }
}
