//! From a position in decoded text to the position in the bytes that it was decoded from.

use encoding_rs::DecoderResult;

use super::Format;

/// What each undecodable run of bytes takes in the decoded text.
const REPLACEMENT_BYTES: usize = char::REPLACEMENT_CHARACTER.len_utf8();
const MAX_UTF8_CHARACTER_BYTES: usize = 4;

/// The number of bytes at the start of `bytes` that decode to `text`, a prefix of their whole decoding.
pub(super) fn encoded_length(format: Format, bytes: &[u8], text: &str) -> usize {
    let length = if format.is_utf8() {
        utf8_length(bytes, text.len())
    } else if format.is_utf16() {
        text.encode_utf16().count() * size_of::<u16>()
    } else if format.encoding.is_single_byte() {
        text.chars().count()
    } else {
        multi_byte_length(format, bytes, text)
    };
    length.min(bytes.len())
}

/// For UTF-8 with some invalid bytes in it.
fn utf8_length(bytes: &[u8], text_length: usize) -> usize {
    // No character shrinks when decoded, so the rest of the file need not be looked at.
    let near = &bytes[..bytes.len().min(text_length + MAX_UTF8_CHARACTER_BYTES)];

    let mut text_left = text_length;
    let mut used = 0;
    for chunk in near.utf8_chunks() {
        let valid = chunk.valid().len();
        if text_left <= valid {
            return used + text_left;
        }
        used += valid + chunk.invalid().len();
        text_left = text_left.saturating_sub(valid + REPLACEMENT_BYTES);
    }
    used
}

/// LF is never part of a longer character in these encodings, so only the last line needs decoding.
fn multi_byte_length(format: Format, bytes: &[u8], text: &str) -> usize {
    let whole_lines = text.matches('\n').count();
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    let last_line_end = memchr::memchr_iter(b'\n', bytes).take(whole_lines).last();

    let mut used = last_line_end.map_or(0, |at| at + 1);
    let mut decoded = 0;
    while decoded < last_line.len() && used < bytes.len() {
        let character = first_character(format, &bytes[used..]);
        used += character.encoded;
        decoded += character.decoded;
    }
    used
}

/// The bytes that something takes in the file, and in the decoded text.
struct Lengths {
    encoded: usize,
    decoded: usize,
}

/// Measures the first character, or the first undecodable run.
fn first_character(format: Format, bytes: &[u8]) -> Lengths {
    if bytes.first().is_some_and(u8::is_ascii) {
        return Lengths { encoded: 1, decoded: 1 };
    }

    // Feed the decoder a byte at a time, until something comes out.
    let mut decoder = format.encoding.new_decoder_without_bom_handling();
    let mut out = [0; 16];
    for (at, &byte) in bytes.iter().enumerate() {
        let is_last = at + 1 == bytes.len();
        let (result, _read, written) = decoder.decode_to_utf8_without_replacement(&[byte], &mut out, is_last);
        if let DecoderResult::Malformed(length, _) = result {
            return Lengths { encoded: usize::from(length).max(1), decoded: REPLACEMENT_BYTES };
        }
        if written > 0 {
            return Lengths { encoded: at + 1, decoded: written };
        }
    }
    Lengths { encoded: bytes.len(), decoded: 0 }
}
