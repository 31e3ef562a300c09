//! A mail: its main headers, its text, and the names of its attachments.

use mailparse::{DispositionType, MailHeaderMap, ParsedMail, parse_mail};
use toolrack_types::Result;

use crate::archive::no_entry;
use crate::damaged;

const SHOWN_HEADERS: [&str; 7] = ["From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject"];

#[derive(Default)]
pub(crate) struct Mail {
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    attachments: Vec<Attachment>,
}

struct Attachment {
    name: String,
    bytes: Vec<u8>,
}

impl Mail {
    /// A name that is taken gets a number, so that each attachment can be asked for.
    pub fn attach(&mut self, name: &str, bytes: Vec<u8>) {
        let mut name = name.replace(['\n', '\r'], " ");
        if self.attachments.iter().any(|other| other.name == name) {
            name = format!("{}-{name}", self.attachments.len() + 1);
        }
        self.attachments.push(Attachment { name, bytes });
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for (name, value) in self.headers.iter().filter(|(_, value)| !value.trim().is_empty()) {
            lines.push(format!("{name}: {}", value.trim().replace('\n', " ")));
        }
        for Attachment { name, bytes } in &self.attachments {
            lines.push(format!("[attachment of {} bytes; read with entry gives it] {name}", bytes.len()));
        }
        lines.push(format!("[text]\n{}", self.body));
        lines.join("\n")
    }

    pub fn into_attachment(self, name: &str) -> Result<Vec<u8>> {
        let found = self.attachments.into_iter().find(|attachment| attachment.name == name);
        found.map(|attachment| attachment.bytes).ok_or_else(|| no_entry(name))
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Mail> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    if bytes.iter().take(4).any(|&byte| byte == 0) {
        // An editor has saved it as UTF-16.
        return read(toolrack_fs::text::Document::parse(bytes, None)?.text().replace('\0', "").as_bytes());
    }
    if !bytes.contains(&b'\n') && bytes.contains(&b'\r') {
        return read(&bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect::<Vec<u8>>());
    }
    let parsed = parse_mail(bytes).map_err(damaged)?;
    let mut mail = Mail::default();
    for name in SHOWN_HEADERS {
        mail.headers.push((name, parsed.headers.get_all_values(name).join(", ")));
    }
    if mail.headers.iter().all(|(_, value)| value.is_empty())
        && parsed.headers.get_first_value("Content-Type").is_none()
    {
        return Err(damaged("it has none of a mail's headers; pass encoding to read it as text"));
    }
    add_part(&parsed, &mut mail)?;
    Ok(mail)
}

/// The last is the richest, but plain text mostly says the same in fewer bytes.
fn better_alternative<'a>(parts: &'a [ParsedMail<'a>]) -> Option<&'a ParsedMail<'a>> {
    let richest = parts.last()?;
    let has_attachments = richest.ctype.mimetype == "multipart/mixed";
    if has_attachments || richest.parts().any(has_struck_text) {
        return Some(richest);
    }
    let is_plain = |part: &&ParsedMail| {
        part.ctype.mimetype == "text/plain" && part.get_body().is_ok_and(|text| !text.trim().is_empty())
    };
    Some(parts.iter().find(is_plain).unwrap_or(richest))
}

fn has_struck_text(part: &ParsedMail) -> bool {
    if part.ctype.mimetype != "text/html" {
        return false;
    }
    let html = part.get_body().unwrap_or_default().to_lowercase();
    ["<s>", "<s ", "<del", "<strike", "line-through"].iter().any(|mark| html.contains(mark))
}

fn add_part(part: &ParsedMail, mail: &mut Mail) -> Result<()> {
    let kind = part.ctype.mimetype.as_str();
    if kind == "multipart/alternative" {
        return better_alternative(&part.subparts).map_or(Ok(()), |chosen| add_part(chosen, mail));
    }
    if !part.subparts.is_empty() {
        return part.subparts.iter().try_for_each(|inner| add_part(inner, mail));
    }

    let disposition = part.get_content_disposition();
    let name = disposition.params.get("filename").or(part.ctype.params.get("name"));
    let is_body = name.is_none() && disposition.disposition != DispositionType::Attachment;
    if is_body && (matches!(kind, "text/plain" | "text/html") || kind.starts_with("multipart/")) {
        let bytes = part.get_body_raw().map_err(damaged)?;
        // A mail that names no charset is taken for ASCII, and seldom is.
        let charset = if part.ctype.charset.eq_ignore_ascii_case("us-ascii") { "" } else { &part.ctype.charset };
        let text = toolrack_extract::decode(&bytes, &format!("text/plain; charset={charset}"));
        let text = text.ok_or_else(|| damaged("its text is binary data"))?;
        mail.body += &if kind == "text/html" { toolrack_extract::whole_text(&text)? } else { text };
        mail.body.push('\n');
        return Ok(());
    }

    let unnamed = if kind == "message/rfc822" { "message.eml".into() } else { kind.replace('/', ".") };
    mail.attach(name.unwrap_or(&unnamed), part.get_body_raw().map_err(damaged)?);
    Ok(())
}
