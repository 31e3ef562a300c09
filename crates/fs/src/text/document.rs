//! A text file in memory, changed by replacing ranges of its text while all other bytes stay.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::refine::{self, Piece};
use super::{Format, offsets, sniff};
use toolrack_types::{Result, bail, error};

/// Room for a small edit, so that the output rarely has to grow.
const SPARE_BYTES: usize = 256;

/// `text` with CRLF turned into LF.
pub fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// A replacement of one range of [`Document::text`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    /// The bytes of the text to replace.
    pub range: Range<usize>,
    /// The new text. Its LFs become the line ending of the place where it goes.
    pub text: String,
    /// Write the line endings of `text` as they are.
    pub verbatim: bool,
}

impl Splice {
    /// Replaces `range` by `text`, which takes the file's line ending.
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into(), verbatim: false }
    }
}

/// A file's bytes together with their text.
pub struct Document<'a> {
    /// The bytes after the BOM.
    body: &'a [u8],
    format: Format,
    /// Decoded, with the file's own line endings.
    raw: Cow<'a, str>,
    /// With LF ends, if that differs from `raw`.
    text: Option<String>,
    /// The positions in the text of those LFs that follow a CR in the file.
    crlfs: Vec<usize>,
    /// Some bytes did not decode, and are U+FFFD in the text.
    has_stray_bytes: bool,
}

impl<'a> Document<'a> {
    /// Decodes `bytes`, guessing the encoding unless `asked` gives it. Binary files are `unsupported`.
    pub fn parse(bytes: &'a [u8], asked: Option<Format>) -> Result<Self> {
        let format = sniff(bytes, asked).ok_or_else(|| error!(Unsupported, "the file is binary, not text"))?;
        Ok(Self::in_format(bytes, format))
    }

    /// Decodes bytes that came from [`splice`](Self::splice) on a document of this format.
    pub fn in_format(bytes: &'a [u8], format: Format) -> Self {
        let body = bytes.strip_prefix(format.bom_bytes()).unwrap_or(bytes);
        let (raw, has_stray_bytes) = format.encoding.decode_without_bom_handling(body);

        let mut text = None;
        let mut crlfs = Vec::new();
        if format.bare_cr {
            text = Some(raw.replace('\r', "\n"));
        } else {
            for raw_offset in memmem::find_iter(raw.as_bytes(), "\r\n") {
                // Each earlier CRLF is one byte shorter in the text.
                crlfs.push(raw_offset - crlfs.len());
            }
            if !crlfs.is_empty() {
                text = Some(raw.replace("\r\n", "\n"));
            }
        }
        Self { body, format, raw, text, crlfs, has_stray_bytes }
    }

    /// The text, with LF ends and no BOM.
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or(&self.raw)
    }

    /// How the file stores its text.
    pub fn format(&self) -> Format {
        self.format
    }

    /// New text for the start of the file, less a BOM if the file has its own.
    pub fn without_bom<'t>(&self, text: &'t str) -> &'t str {
        self.format.without_bom(text)
    }

    /// A range of the text with the line endings that it has in the file.
    pub fn as_stored(&self, range: Range<usize>) -> &str {
        &self.raw[self.raw_offset(range.start)..self.raw_offset(range.end)]
    }

    /// The ending of the line at `offset`, or else of the line before. `None` if no line has one.
    pub fn ending_at(&self, offset: usize) -> Option<&'static str> {
        let (before, after) = self.text().as_bytes().split_at(offset);
        let line_end = match memchr(b'\n', after) {
            Some(distance) => offset + distance,
            None => memrchr(b'\n', before)?,
        };

        if self.format.bare_cr {
            Some("\r")
        } else if self.crlfs.binary_search(&line_end).is_ok() {
            Some("\r\n")
        } else {
            Some("\n")
        }
    }

    /// The position in `raw` of a position in the text.
    fn raw_offset(&self, offset: usize) -> usize {
        let crlfs_before = self.crlfs.partition_point(|&at| at < offset);
        offset + crlfs_before
    }

    /// Whether encoding any part of the text again gives back its bytes.
    fn round_trips(&self) -> bool {
        let has_uniform_endings =
            self.crlfs.is_empty() || self.crlfs.len() == memchr_iter(b'\n', self.raw.as_bytes()).count();
        let is_unicode = self.format.is_utf8() || self.format.is_utf16();
        has_uniform_endings && is_unicode && !self.has_stray_bytes
    }

    /// `text` with its LFs turned into the ending of the line at `offset`.
    fn with_ending_at<'t>(&self, offset: usize, text: &'t str) -> Cow<'t, str> {
        if !text.contains('\n') {
            return Cow::Borrowed(text);
        }
        match self.ending_at(offset) {
            None | Some("\n") => Cow::Borrowed(text),
            Some(ending) => Cow::Owned(text.replace('\n', ending)),
        }
    }

    /// The file's bytes after `splices`, which must be in order and must not overlap.
    pub fn splice(&self, splices: &[Splice]) -> Result<Vec<u8>> {
        if self.format.is_stateful() {
            bail!(Unsupported, "{} text cannot be changed in part; convert it with write", self.format.name());
        }

        let round_trips = self.round_trips();
        let mut writer = Writer::new(self);
        let mut pieces: Vec<Piece> = Vec::new();
        for Splice { range, text, verbatim } in splices {
            if *verbatim {
                refine::by_line(self.raw_offset(range.start), self.as_stored(range.clone()), text, &mut pieces);
                for piece in pieces.drain(..) {
                    writer.replace_raw(piece.range, piece.text)?;
                }
            } else if round_trips {
                writer.replace(range.clone(), text)?;
            } else {
                // Writing unchanged text again might alter its bytes, so only what differs is written.
                refine::by_line(range.start, &self.text()[range.clone()], text, &mut pieces);
                for piece in pieces.drain(..) {
                    writer.replace(piece.range, piece.text)?;
                }
            }
        }
        Ok(writer.finish())
    }
}

/// Copies a document's bytes forward, replacing ranges of its text on the way.
struct Writer<'a> {
    document: &'a Document<'a>,
    out: Vec<u8>,
    /// How far it has come in the document's `raw` text.
    raw_offset: usize,
    /// The same position in the document's `body`.
    byte_offset: usize,
}

impl<'a> Writer<'a> {
    fn new(document: &'a Document<'a>) -> Self {
        let mut out = Vec::with_capacity(document.body.len() + SPARE_BYTES);
        out.extend_from_slice(document.format.bom_bytes());
        Self { document, out, raw_offset: 0, byte_offset: 0 }
    }

    /// Moves on to a position in the raw text, and gives the bytes that were passed.
    fn advance_to(&mut self, raw_offset: usize) -> &'a [u8] {
        let document = self.document;
        let rest = &document.body[self.byte_offset..];
        let passed_text = &document.raw[self.raw_offset..raw_offset];
        let passed_bytes = match document.raw {
            // Decoding changed nothing, so the text is the bytes.
            Cow::Borrowed(_) => passed_text.len(),
            Cow::Owned(_) => offsets::encoded_length(document.format, rest, passed_text),
        };

        self.raw_offset = raw_offset;
        self.byte_offset += passed_bytes;
        &rest[..passed_bytes]
    }

    /// Copies what is left.
    fn finish(mut self) -> Vec<u8> {
        self.out.extend_from_slice(&self.document.body[self.byte_offset..]);
        self.out
    }

    /// Replaces a range of the LF text by `text`, which takes the line ending of that place.
    fn replace(&mut self, range: Range<usize>, text: &str) -> Result<()> {
        let document = self.document;
        let raw_range = document.raw_offset(range.start)..document.raw_offset(range.end);
        self.replace_raw(raw_range, &document.with_ending_at(range.start, text))
    }

    /// Replaces a range of the raw text by `text` as it is.
    fn replace_raw(&mut self, range: Range<usize>, text: &str) -> Result<()> {
        if self.document.has_stray_bytes && text.contains(char::REPLACEMENT_CHARACTER) {
            bail!(
                Unsupported,
                "the new text holds \u{fffd}, which stands for bytes that are not {}, and writing it would lose them; \
                 change the text around it instead",
                self.document.format.name()
            );
        }

        let kept = self.advance_to(range.start);
        self.out.extend_from_slice(kept);
        self.advance_to(range.end);
        self.document.format.encode(text, &mut self.out)
    }
}
