//! The bytes and the text of one part or header of a mail.
//!
//! The parser's own text of a part is not used. It takes a part with no charset for UTF-8, and loses other bytes.

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::parsers::MessageStream;
use mail_parser::{Header, Message, MessagePart, MimeHeaders};

/// Mail programs write these also when they do not know the charset.
const DEFAULT_CHARSETS: [&str; 2] = ["us-ascii", "utf-8"];

/// Such as `text/html`.
pub(super) fn media_type(part: &MessagePart) -> String {
    match part.content_type() {
        Some(kind) => format!("{}/{}", kind.ctype(), kind.subtype().unwrap_or("plain")).to_lowercase(),
        None if part.is_message() => "message/rfc822".into(),
        None => "text/plain".into(),
    }
}

pub(super) fn parameter(part: &MessagePart, name: &str) -> Option<String> {
    Some(part.content_type()?.attribute(name)?.to_lowercase())
}

/// `None` if they cannot be decoded.
pub(super) fn bytes(message: &Message, part: &MessagePart) -> Option<Vec<u8>> {
    let stored = message.raw_message.get(part.offset_body as usize..part.offset_end as usize)?;
    match part.content_transfer_encoding().unwrap_or_default().to_lowercase().as_str() {
        "base64" => base64_decode(stored),
        "quoted-printable" => {
            let (end, decoded) = MessageStream::new(stored).decode_quoted_printable_mime(b"");
            (end != usize::MAX).then(|| decoded.into_owned())
        }
        _ => Some(stored.to_vec()),
    }
}

/// `None` unless the part names a charset that says more than the bytes do.
pub(super) fn in_own_charset(part: &MessagePart, bytes: &[u8]) -> Option<String> {
    let charset = parameter(part, "charset")?;
    if DEFAULT_CHARSETS.contains(&charset.as_str()) {
        return None;
    }
    Some(charset_decoder(charset.as_bytes())?(bytes))
}

/// `None` if it is binary data.
pub(super) fn text(part: &MessagePart, bytes: &[u8]) -> Option<String> {
    if let Some(text) = in_own_charset(part, bytes) {
        return Some(text);
    }
    let charset = parameter(part, "charset").filter(|charset| charset != "us-ascii").unwrap_or_default();
    toolrack_extract::decode(bytes, &format!("{}; charset={charset}", media_type(part)))
}

/// Older programs write a header in the charset of the text, and do not say so.
pub(super) fn header_text(message: &Message, header: &Header) -> Option<String> {
    let stored = message.raw_message.get(header.offset_start as usize..header.offset_end as usize)?;
    let line = match str::from_utf8(stored) {
        Ok(line) => line.to_owned(),
        Err(_) => text(message.parts.first()?, stored)?,
    };
    let value = MessageStream::new(format!("{line}\n").as_bytes()).parse_unstructured().into_owned();
    Some(value.into_text()?.into_owned())
}
