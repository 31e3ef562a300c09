//! How a file stores its text.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE};

use toolrack_types::{Result, bail, error};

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
        let marked = dashed.strip_suffix("-bom").or_else(|| dashed.strip_suffix("-sig"));
        let plain = marked.unwrap_or(&dashed);
        let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = known(&label).or_else(|| known(plain)).or_else(|| match plain.replace('-', "").as_str() {
            "utf16" | "utf16le" => Some(UTF_16LE),
            "utf16be" => Some(UTF_16BE),
            "cp932" => Some(SHIFT_JIS),
            "cp936" => known("gbk"),
            "cp949" => known("euc-kr"),
            "cp950" => known("big5"),
            joined => known(joined),
        });
        let encoding = encoding.ok_or_else(|| {
            error!(
                InvalidArguments,
                "unknown encoding {label:?}; use a name such as utf-8, utf-16le, windows-1252 or shift_jis"
            )
        })?;
        let format = Self { encoding, bom: false, bare_cr: false };
        Ok(Self { bom: format.is_utf16() || (marked.is_some() && encoding == UTF_8), ..format })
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

    pub(super) fn is_utf16(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    pub(super) fn bom_bytes(&self) -> &'static [u8] {
        match self.encoding {
            _ if !self.bom => b"",
            encoding if encoding == UTF_16LE => b"\xff\xfe",
            encoding if encoding == UTF_16BE => b"\xfe\xff",
            _ => b"\xef\xbb\xbf",
        }
    }

    /// Decodes bytes that follow the BOM. What cannot be decoded becomes U+FFFD.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        self.encoding.decode_without_bom_handling(bytes).0
    }

    /// A whole file holding `text`, with its line endings as they are.
    pub fn encode_file(&self, text: &str) -> Result<Vec<u8>> {
        let mut bytes = self.bom_bytes().to_vec();
        self.encode(if self.bom { text.strip_prefix('\u{feff}').unwrap_or(text) } else { text }, &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        if self.is_utf8() {
            out.extend_from_slice(text.as_bytes());
        } else if self.is_utf16() {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            out.extend(text.encode_utf16().flat_map(order));
        } else {
            // Some encoders map a character to a similar one, so only a round trip proves the text intact.
            let encoded =
                |text: &str| Some(self.encoding.encode(text).0.into_owned()).filter(|b| self.decode(b) == text);
            let Some(bytes) = encoded(text) else {
                let culprit = text.chars().find(|c| encoded(c.encode_utf8(&mut [0; 4])).is_none()).unwrap_or('?');
                bail!(
                    Unsupported,
                    "{culprit:?} (U+{:04X}) cannot be written in {}; leave it out, or convert the file with write and encoding \"utf-8\"",
                    u32::from(culprit),
                    self.name()
                );
            };
            out.extend(bytes);
        }
        Ok(())
    }

    /// In a stateful encoding the meaning of a byte depends on those before it, so no part can be replaced alone.
    pub(super) fn is_stateful(&self) -> bool {
        self.encoding == ISO_2022_JP
    }
}
