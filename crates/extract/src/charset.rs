//! The encoding of a body: by its BOM, its header, its own declaration, or else a guess.

use encoding_rs::{Encoding, UTF_8};
use toolrack_fs::text::sniff;

/// Pages put the declaration later than the standard's 1,024 bytes.
const DECLARATION_BYTES: usize = 16 << 10;

/// The body as text, or `None` if it is binary.
pub fn decode(bytes: &[u8], content_type: &str) -> Option<String> {
    let content_type = content_type.to_ascii_lowercase();

    if let Some(encoding) = stated_encoding(bytes, &content_type) {
        // Servers label binary data as UTF-8 too, so that label alone does not make it text.
        let is_text = encoding != UTF_8 || content_type.contains("html") || sniff(bytes, None).is_some();
        if !is_text {
            return None;
        }
        let (text, ..) = encoding.decode(bytes);
        return Some(text.into());
    }

    let guessed = sniff(bytes, None)?;
    Some(guessed.decode(bytes).into())
}

/// The encoding that the BOM, the header or the markup names, in that order.
fn stated_encoding(bytes: &[u8], content_type: &str) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return Some(encoding);
    }
    if let Some(encoding) = encoding_after_key(content_type, "charset") {
        return Some(encoding);
    }

    let is_markup = content_type.is_empty() || content_type.contains("html") || content_type.contains("xml");
    if is_markup { declared_encoding(bytes) } else { None }
}

/// The encoding in a `<meta>` tag or an XML declaration.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(DECLARATION_BYTES)];
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    let markup = without_comments(&head);

    let in_meta = encoding_in_tag(&markup, "<meta", "charset");
    let encoding = in_meta.or_else(|| encoding_in_tag(&markup, "<?xml", "encoding"))?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(encoding.output_encoding())
}

fn without_comments(markup: &str) -> String {
    let mut pieces = markup.split("<!--");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((_comment, after)) = piece.split_once("-->") {
            kept.push_str(after);
        }
    }
    kept
}

/// The first known encoding that `key` names in a tag that opens with `tag_start`.
fn encoding_in_tag(markup: &str, tag_start: &str, key: &str) -> Option<&'static Encoding> {
    for after_start in markup.split(tag_start).skip(1) {
        let attributes = after_start.split('>').next().unwrap_or_default();
        if let Some(encoding) = encoding_after_key(attributes, key) {
            return Some(encoding);
        }
    }
    None
}

/// The encoding in `key=label`. The label may be quoted.
fn encoding_after_key(text: &str, key: &str) -> Option<&'static Encoding> {
    let (_, after_key) = text.split_once(key)?;
    let value = after_key.trim_start().strip_prefix('=')?;
    let value = value.trim_start_matches([' ', '"', '\'']);
    let label = value.split([' ', '"', '\'', ';', '/', '>']).next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
