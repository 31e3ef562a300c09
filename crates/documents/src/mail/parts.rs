//! Sorting the parts of a mail into its text and its attachments.

use std::collections::HashSet;

use mail_parser::{Message, MessagePart, MimeHeaders};
use toolrack_types::Result;

use super::{Mail, content, flowed};
use crate::Kind;

/// The text in `part`. The attachments in it are added to `mail`.
pub(super) fn text_of(message: &Message, part: &MessagePart, mail: &mut Mail) -> Result<String> {
    let Some(inner_ids) = part.sub_parts() else { return text_of_single_part(message, part, mail) };

    let mut texts = Vec::new();
    for inner in inner_ids.iter().filter_map(|&id| message.part(id)) {
        let text = text_of(message, inner, mail)?;
        if !text.trim().is_empty() {
            texts.push(text);
        }
    }
    if content::media_type(part) == "multipart/alternative" {
        return Ok(best_of(&texts));
    }
    Ok(texts.concat())
}

/// The last form is the richest, but the first, plain text, mostly says the same in fewer bytes.
fn best_of(forms: &[String]) -> String {
    let [plain, .., richest] = forms else { return forms.concat() };
    if richest.contains("~~") {
        return richest.clone();
    }
    if says_much_more(richest, plain) {
        return format!("{plain}[the same mail as HTML]\n{richest}");
    }
    plain.clone()
}

/// Whether `plain` lacks over a third of the words of `richest`, as "Use an HTML viewer" does.
fn says_much_more(richest: &str, plain: &str) -> bool {
    let known = words_of(plain);
    let shown = words_of(richest);
    shown.difference(&known).count() * 3 > shown.len()
}

/// Addresses do not count, since each form has its own for tracking.
fn words_of(text: &str) -> HashSet<String> {
    let mut words = HashSet::new();
    for piece in text.split(|c: char| c.is_whitespace() || c == ']') {
        if !piece.contains("://") {
            let found = piece.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.extend(found.map(str::to_lowercase));
        }
    }
    words
}

fn text_of_single_part(message: &Message, part: &MessagePart, mail: &mut Mail) -> Result<String> {
    let kind = content::media_type(part);
    let is_attached =
        part.attachment_name().is_some() || part.content_disposition().is_some_and(|it| it.is_attachment());
    // A multipart that has no boundary is only text.
    let is_text = matches!(kind.as_str(), "text/plain" | "text/html") || kind.starts_with("multipart/");
    let bytes = content::bytes(message, part);

    if is_attached || !is_text {
        let name = attachment_name(part);
        return Ok(match bytes {
            Some(bytes) if !part.is_encoding_problem => {
                mail.attach(&name, readable(part, bytes));
                String::new()
            }
            _ => format!("[the attachment {name} is damaged or cut off]\n"),
        });
    }

    let Some(text) = bytes.and_then(|bytes| content::text(part, &bytes)) else {
        return Ok("[a part of the text is damaged; pass encoding to see the mail's source]\n".into());
    };
    let has = |name, value: &str| content::parameter(part, name).is_some_and(|own| own == value);
    if kind == "text/html" {
        Ok(toolrack_extract::whole_text(&text)? + "\n")
    } else if has("format", "flowed") {
        Ok(flowed::joined(&text, has("delsp", "yes")) + "\n")
    } else {
        Ok(text + "\n")
    }
}

fn attachment_name(part: &MessagePart) -> String {
    let kind = content::media_type(part);
    let name = part.attachment_name().filter(|name| !name.trim().is_empty());
    match (kind.as_str(), name) {
        // Only its name tells that it is a mail.
        ("message/rfc822", Some(name)) if Kind::of(&[], name).is_none() => format!("{name}.eml"),
        (_, Some(name)) => name.into(),
        ("message/rfc822", None) => "message.eml".into(),
        ("text/calendar", None) => "invitation.ics".into(),
        (_, None) => kind.replace('/', "."),
    }
}

/// An attachment leaves its charset behind in the mail, so text becomes UTF-8. The BOM says so to whoever reads it.
fn readable(part: &MessagePart, bytes: Vec<u8>) -> Vec<u8> {
    if content::media_type(part).starts_with("text/")
        && Kind::of(&bytes, "").is_none()
        && let Some(text) = content::in_own_charset(part, &bytes)
    {
        return format!("\u{feff}{}", text.trim_start_matches('\u{feff}')).into_bytes();
    }
    bytes
}
