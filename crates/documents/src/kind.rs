//! Recognising a document by its first bytes.

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const EMPTY_ZIP_MAGIC: &[u8] = b"PK\x05\x06";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
const RTF_MAGIC: &[u8] = b"{\\rtf";
const TAR_MAGIC_OFFSET: usize = 257;
const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
pub(crate) const PDF_MAGIC: &[u8] = b"%PDF-";

/// What a file's first bytes say that it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A PDF.
    Pdf,
    /// A ZIP archive, as Office and OpenDocument files and e-books are.
    Zip,
    /// The container of Outlook messages, of old Office files, and of encrypted new ones.
    Compound,
    /// Rich Text.
    Rtf,
    /// A mail in the internet's own format.
    Mail,
    /// A tar archive.
    Tar,
    /// One compressed file, which may be a tar archive.
    Gzip,
}

impl Kind {
    pub(crate) const ALL: [Self; 7] =
        [Self::Pdf, Self::Zip, Self::Compound, Self::Rtf, Self::Mail, Self::Tar, Self::Gzip];

    /// The kind of a file that starts with `head`. Only a mail, which has no signature, is known by its `name`.
    pub fn of(head: &[u8], name: &str) -> Option<Self> {
        let start = head.strip_prefix(UTF8_BOM).unwrap_or(head).trim_ascii_start();
        let is_named_as_mail =
            name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("eml"));
        if is_tar(head) {
            Some(Self::Tar)
        } else if start.starts_with(ZIP_MAGIC) || head.starts_with(EMPTY_ZIP_MAGIC) {
            Some(Self::Zip)
        } else if start.starts_with(COMPOUND_MAGIC) {
            Some(Self::Compound)
        } else if head.starts_with(GZIP_MAGIC) {
            Some(Self::Gzip)
        } else if start.starts_with(RTF_MAGIC) {
            Some(Self::Rtf)
        } else if is_pdf(head) && (!is_named_as_mail || start.starts_with(PDF_MAGIC)) {
            Some(Self::Pdf)
        } else {
            is_named_as_mail.then_some(Self::Mail)
        }
    }
}

pub(crate) fn is_tar(head: &[u8]) -> bool {
    head.get(TAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar\0") || rest.starts_with(b"ustar  \0"))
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
