//! A mail: its main headers, its text, and the names of its attachments.

mod content;
mod flowed;
mod parts;

use mail_parser::{MessageParser, MimeHeaders};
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
    let not_a_mail = || damaged("it has none of a mail's headers; pass encoding to read it as text");
    let parser = MessageParser::new().with_mime_headers().default_header_raw();
    let message = parser.parse(bytes).ok_or_else(not_a_mail)?;
    let root = message.parts.first().ok_or_else(not_a_mail)?;

    let mut mail = Mail::default();
    for name in SHOWN_HEADERS {
        let headers = root.headers.iter().filter(|header| header.name().eq_ignore_ascii_case(name));
        let values: Vec<String> = headers.filter_map(|header| content::header_text(&message, header)).collect();
        mail.headers.push((name, values.join(", ")));
    }
    if mail.headers.iter().all(|(_, value)| value.is_empty()) && root.content_type().is_none() {
        return Err(not_a_mail());
    }
    mail.body = parts::text_of(&message, root, &mut mail)?;
    Ok(mail)
}
