//! A text file in memory, changed by replacing ranges of its text while all other bytes stay.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem};

use super::refine::{self, Piece};
use super::{Format, offsets, sniff};
use toolrack_types::{Result, bail, error};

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
    body: &'a [u8],
    format: Format,
    /// Decoded, with the file's own line endings.
    raw: Cow<'a, str>,
    /// With LF ends, if that differs from `raw`.
    text: Option<String>,
    /// The positions in the text of those LFs that follow a CR in the file.
    crlfs: Vec<usize>,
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
        let (text, crlfs) = if format.bare_cr {
            (Some(raw.replace('\r', "\n")), Vec::new())
        } else {
            let crlfs: Vec<_> = memmem::find_iter(raw.as_bytes(), "\r\n").enumerate().map(|(n, at)| at - n).collect();
            ((!crlfs.is_empty()).then(|| raw.replace("\r\n", "\n")), crlfs)
        };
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
        text.strip_prefix('\u{feff}').filter(|_| self.format.bom).unwrap_or(text)
    }

    /// A range of the text with the line endings that it has in the file.
    pub fn as_stored(&self, range: Range<usize>) -> &str {
        &self.raw[self.raw_offset(range.start)..self.raw_offset(range.end)]
    }

    /// The ending of the line at `offset`, or else of the line before. `None` if no line has one.
    pub fn ending_at(&self, offset: usize) -> Option<&'static str> {
        let (before, after) = self.text().as_bytes().split_at(offset);
        let at = memchr(b'\n', after).map(|at| offset + at).or_else(|| memchr::memrchr(b'\n', before))?;
        Some(match () {
            () if self.format.bare_cr => "\r",
            () if self.crlfs.binary_search(&at).is_ok() => "\r\n",
            () => "\n",
        })
    }

    fn raw_offset(&self, offset: usize) -> usize {
        offset + self.crlfs.partition_point(|&at| at < offset)
    }

    /// Whether encoding any part of the text again gives back its bytes.
    fn is_regular(&self) -> bool {
        let uniform = self.crlfs.is_empty() || self.crlfs.len() == memchr_iter(b'\n', self.raw.as_bytes()).count();
        uniform && !self.has_stray_bytes && (self.format.is_utf8() || self.format.is_utf16())
    }

    /// The file's bytes after `splices`, which must be in order and must not overlap.
    pub fn splice(&self, splices: &[Splice]) -> Result<Vec<u8>> {
        if self.format.is_stateful() {
            bail!(Unsupported, "{} text cannot be changed in part; convert it with write", self.format.name());
        }
        let regular = self.is_regular();
        let mut out = Vec::with_capacity(self.body.len() + 256);
        out.extend_from_slice(self.format.bom_bytes());
        let mut writer = Writer { document: self, out, raw_at: 0, byte_at: 0 };
        let mut pieces: Vec<Piece> = Vec::new();
        for Splice { range, text, verbatim } in splices {
            if *verbatim {
                refine::by_line(self.raw_offset(range.start), self.as_stored(range.clone()), text, &mut pieces);
            } else if regular {
                pieces.push((range.clone(), text));
            } else {
                refine::by_line(range.start, &self.text()[range.clone()], text, &mut pieces);
            }
            for (range, text) in pieces.drain(..) {
                if *verbatim {
                    writer.replace(range, text)?;
                    continue;
                }
                let ending = text.contains('\n').then(|| self.ending_at(range.start)).flatten();
                let text =
                    ending.filter(|&end| end != "\n").map_or(text.into(), |end| Cow::from(text.replace('\n', end)));
                writer.replace(self.raw_offset(range.start)..self.raw_offset(range.end), &text)?;
            }
        }
        writer.out.extend_from_slice(&self.body[writer.byte_at..]);
        Ok(writer.out)
    }
}

/// Copies a document's bytes forward, replacing ranges of its raw text on the way.
struct Writer<'a> {
    document: &'a Document<'a>,
    out: Vec<u8>,
    raw_at: usize,
    byte_at: usize,
}

impl<'a> Writer<'a> {
    fn advance(&mut self, raw_to: usize) -> &'a [u8] {
        let Document { body, raw, format, .. } = self.document;
        let rest = &body[self.byte_at..];
        let text = &raw[self.raw_at..raw_to];
        let is_own_decoding = matches!(raw, Cow::Borrowed(_));
        let passed = &rest[..if is_own_decoding { text.len() } else { offsets::bytes_behind(*format, rest, text) }];
        (self.raw_at, self.byte_at) = (raw_to, self.byte_at + passed.len());
        passed
    }

    fn replace(&mut self, range: Range<usize>, text: &str) -> Result<()> {
        if self.document.has_stray_bytes && text.contains(char::REPLACEMENT_CHARACTER) {
            bail!(
                Unsupported,
                "the new text holds \u{fffd}, which stands for bytes that are not {}, and writing it would lose them; \
                 change the text around it instead",
                self.document.format.name()
            );
        }
        let kept = self.advance(range.start);
        self.out.extend_from_slice(kept);
        self.advance(range.end);
        self.document.format.encode(text, &mut self.out)
    }
}
