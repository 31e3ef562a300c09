//! The encoding of a body: by its BOM, its header, its own declaration, or else a guess.

use encoding_rs::{Encoding, UTF_8};
use toolrack_fs::text::sniff;

/// Pages put the declaration later than the standard's 1,024 bytes.
const DECLARATION_BYTES: usize = 16 << 10;

fn after(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', '"', '\'', ';', '/', '>']).next()?.as_bytes())
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_BYTES)]).to_ascii_lowercase();
    let visible: String = head
        .split("<!--")
        .enumerate()
        .map(|(at, part)| if at == 0 { part } else { part.split_once("-->").map_or("", |(_, rest)| rest) })
        .collect();
    let in_tag =
        |start: &str, key: &str| visible.split(start).skip(1).find_map(|tag| after(tag.split('>').next()?, key));
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    in_tag("<meta", "charset").or_else(|| in_tag("<?xml", "encoding")).map(Encoding::output_encoding)
}

/// The body as text, or `None` if it is binary.
pub fn decode(bytes: &[u8], content_type: &str) -> Option<String> {
    let content_type = content_type.to_ascii_lowercase();
    let is_markup = content_type.is_empty() || content_type.contains("html") || content_type.contains("xml");
    let named = after(&content_type, "charset").or_else(|| is_markup.then(|| declared(bytes)).flatten());
    match Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or(named) {
        Some(encoding) if encoding != UTF_8 || content_type.contains("html") || sniff(bytes, None).is_some() => {
            Some(encoding.decode(bytes).0.into())
        }
        _ => sniff(bytes, None).map(|format| format.decode(bytes).into()),
    }
}
