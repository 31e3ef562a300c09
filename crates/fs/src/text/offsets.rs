//! From a position in decoded text to the position in the bytes that it was decoded from.

use super::Format;

/// The number of bytes at the start of `bytes` that decode to `text`, a prefix of their whole decoding.
pub(super) fn bytes_behind(format: Format, bytes: &[u8], text: &str) -> usize {
    let count = if format.is_utf8() {
        utf8(bytes, text.len())
    } else if format.is_utf16() {
        text.encode_utf16().count() * 2
    } else if format.encoding.is_single_byte() {
        text.chars().count()
    } else {
        multi_byte(format, bytes, text)
    };
    count.min(bytes.len())
}

fn utf8(bytes: &[u8], mut wanted: usize) -> usize {
    // No character shrinks when decoded, so the rest of the file need not be looked at.
    let near = &bytes[..bytes.len().min(wanted + 4)];
    let mut used = 0;
    for chunk in near.utf8_chunks() {
        if wanted <= chunk.valid().len() {
            return used + wanted;
        }
        used += chunk.valid().len() + chunk.invalid().len();
        wanted = wanted.saturating_sub(chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8());
    }
    used
}

/// LF is never part of a longer character in these encodings, so only the last line needs decoding.
fn multi_byte(format: Format, bytes: &[u8], text: &str) -> usize {
    let (lines, last) =
        text.rsplit_once('\n').map_or((0, text), |(before, last)| (before.matches('\n').count() + 1, last));
    let mut used = memchr::memchr_iter(b'\n', bytes).take(lines).last().map_or(0, |at| at + 1);
    let mut decoded = 0;
    while decoded < last.len() && used < bytes.len() {
        let rest = &bytes[used..];
        let (taken, made) = if rest[0].is_ascii() { (1, 1) } else { one_character(format, rest) };
        used += taken;
        decoded += made;
    }
    used
}

/// The encoded and decoded lengths of the first character, or of the first undecodable run.
fn one_character(format: Format, bytes: &[u8]) -> (usize, usize) {
    let mut decoder = format.encoding.new_decoder_without_bom_handling();
    let mut out = [0; 16];
    for end in 1..=bytes.len() {
        match decoder.decode_to_utf8_without_replacement(&bytes[end - 1..end], &mut out, end == bytes.len()) {
            (encoding_rs::DecoderResult::Malformed(length, _), ..) => {
                return (usize::from(length).max(1), char::REPLACEMENT_CHARACTER.len_utf8());
            }
            (_, _, made) if made > 0 => return (end, made),
            _ => {}
        }
    }
    (bytes.len(), 0)
}
