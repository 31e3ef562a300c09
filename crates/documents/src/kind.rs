//! Recognising a document by its first bytes.

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
pub(crate) const PDF_MAGIC: &[u8] = b"%PDF-";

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
        let start = head.strip_prefix(UTF8_BOM).unwrap_or(head).trim_ascii_start();
        if start.starts_with(ZIP_MAGIC) {
            Some(Self::Archive)
        } else if start.starts_with(COMPOUND_MAGIC) {
            Some(Self::Compound)
        } else if is_pdf(head) {
            Some(Self::Pdf)
        } else {
            None
        }
    }
}

/// Readers allow a PDF some junk before its header. But a text that only mentions the header is no PDF.
fn is_pdf(head: &[u8]) -> bool {
    if find(head, PDF_MAGIC).is_none() {
        return false;
    }
    if is_binary(head) {
        return true;
    }
    head.starts_with(PDF_MAGIC) && find(head, b" obj").is_some()
}

/// Whether it is not UTF-8. A character that is cut off at the end does not count.
fn is_binary(head: &[u8]) -> bool {
    str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
}

/// Where `needle` first occurs in `bytes`.
pub(crate) fn find(bytes: &[u8], needle: &[u8]) -> Option<usize> {
    bytes.windows(needle.len()).position(|window| window == needle)
}
