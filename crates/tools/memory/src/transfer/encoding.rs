//! The text of a file to import.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolrack_api::{Result, bail};

/// Reads UTF-8, or the UTF-16 that Windows PowerShell makes of a redirected export.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    let (encoding, bom_length) = match Encoding::for_bom(bytes) {
        Some(marked) => marked,
        None => (guess_encoding(bytes), 0),
    };

    let (text, is_malformed) = encoding.decode_without_bom_handling(&bytes[bom_length..]);
    if !is_malformed {
        return Ok(text.into());
    }
    if encoding != UTF_8 {
        bail!(InvalidArguments, "the file is damaged {}", encoding.name());
    }

    let valid_start = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let line = valid_start.split(|&byte| byte == b'\n').count();
    bail!(InvalidArguments, "line {line} is not UTF-8; save the file as UTF-8")
}

/// JSON starts with an ASCII character, which has a zero byte in UTF-16.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ => UTF_8,
    }
}
