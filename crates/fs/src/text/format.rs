//! How a file stores its text.

use std::borrow::Cow;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE};

use toolrack_types::{Error, Result, bail, error};

/// An encoding, with or without a byte-order mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub(super) encoding: &'static Encoding,
    pub(super) bom: bool,
    /// Lines end in CR alone, as on classic Mac OS. Otherwise a lone CR is content.
    pub(super) bare_cr: bool,
}

impl Default for Format {
    fn default() -> Self {
        Self { encoding: UTF_8, bom: false, bare_cr: false }
    }
}

impl Format {
    /// The format that a new file gets from an `encoding` argument.
    pub fn named(label: &str) -> Result<Self> {
        let label = label.trim().to_ascii_lowercase();
        let dashed = label.replace(['_', ' '], "-");
        let without_suffix = dashed.strip_suffix("-bom").or_else(|| dashed.strip_suffix("-sig"));
        let asks_for_bom = without_suffix.is_some();
        let name = without_suffix.unwrap_or(&dashed);

        let known = standard_encoding(&label).or_else(|| standard_encoding(name)).or_else(|| informal_encoding(name));
        let Some(encoding) = known else {
            bail!(
                InvalidArguments,
                "unknown encoding {label:?}; use a name such as utf-8, utf-16le, windows-1252 or shift_jis"
            );
        };

        let mut format = Self { encoding, bom: false, bare_cr: false };
        format.bom = format.is_utf16() || (asks_for_bom && format.is_utf8());
        Ok(format)
    }

    /// The encoding's usual name, in lower case.
    pub fn name(&self) -> String {
        self.encoding.name().to_ascii_lowercase()
    }

    /// Whether this is UTF-8.
    pub fn is_utf8(&self) -> bool {
        self.encoding == UTF_8
    }

    /// Whether a file in this format already is what an `encoding` argument asks for.
    pub fn satisfies(&self, asked: &Self) -> bool {
        self.encoding == asked.encoding && (self.bom || !asked.bom || self.is_utf16())
    }

    /// Whether it is UTF-16, in either byte order.
    pub fn is_utf16(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    pub(super) fn bom_bytes(&self) -> &'static [u8] {
        if !self.bom {
            b""
        } else if self.encoding == UTF_16LE {
            b"\xff\xfe"
        } else if self.encoding == UTF_16BE {
            b"\xfe\xff"
        } else {
            b"\xef\xbb\xbf"
        }
    }

    /// `text` less a BOM at its start, if this format writes its own.
    pub(super) fn without_bom<'t>(&self, text: &'t str) -> &'t str {
        if !self.bom {
            return text;
        }
        text.strip_prefix('\u{feff}').unwrap_or(text)
    }

    /// The bytes that every line ending ends in.
    pub(super) fn line_end_bytes(&self) -> &'static [u8] {
        if self.bare_cr {
            b"\r"
        } else if self.encoding == UTF_16LE {
            b"\n\0"
        } else if self.encoding == UTF_16BE {
            b"\0\n"
        } else {
            b"\n"
        }
    }

    /// Decodes bytes that follow the BOM. What cannot be decoded becomes U+FFFD.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        let (text, _had_errors) = self.encoding.decode_without_bom_handling(bytes);
        text
    }

    /// A whole file holding `text`, with its line endings as they are.
    pub fn encode_file(&self, text: &str) -> Result<Vec<u8>> {
        let mut bytes = self.bom_bytes().to_vec();
        self.encode(self.without_bom(text), &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        if self.is_utf8() {
            out.extend_from_slice(text.as_bytes());
        } else if self.encoding == UTF_16LE {
            out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            out.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let bytes = self.encode_exactly(text).ok_or_else(|| self.cannot_encode(text))?;
            out.extend_from_slice(&bytes);
        }
        Ok(())
    }

    /// Some encoders map a character to a similar one, so only a round trip proves the text intact.
    fn encode_exactly<'t>(&self, text: &'t str) -> Option<Cow<'t, [u8]>> {
        let (bytes, ..) = self.encoding.encode(text);
        if self.decode(&bytes) != text {
            return None;
        }
        Some(bytes)
    }

    /// The error that names the first character of `text` that this encoding lacks.
    fn cannot_encode(&self, text: &str) -> Error {
        let is_lacking = |character: &char| self.encode_exactly(character.encode_utf8(&mut [0; 4])).is_none();
        let culprit = text.chars().find(is_lacking).unwrap_or('?');
        error!(
            Unsupported,
            "{culprit:?} (U+{:04X}) cannot be written in {}; \
             leave it out, or convert the file with write and encoding \"utf-8\"",
            u32::from(culprit),
            self.name()
        )
    }

    /// In a stateful encoding the meaning of a byte depends on those before it, so no part can be replaced alone.
    pub(super) fn is_stateful(&self) -> bool {
        self.encoding == ISO_2022_JP
    }
}

/// By its label in the WHATWG Encoding Standard.
fn standard_encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// By a name that is common elsewhere, with or without dashes.
fn informal_encoding(name: &str) -> Option<&'static Encoding> {
    match name.replace('-', "").as_str() {
        "utf16" | "utf16le" => Some(UTF_16LE),
        "utf16be" => Some(UTF_16BE),
        "cp932" => Some(SHIFT_JIS),
        "cp936" => Some(GBK),
        "cp949" => Some(EUC_KR),
        "cp950" => Some(BIG5),
        undashed => standard_encoding(undashed),
    }
}
