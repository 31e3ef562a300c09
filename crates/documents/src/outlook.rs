//! An Outlook message: a compound file with a stream for each property, named by its number and its type.

use std::io::Cursor;

use cfb::CompoundFile;
use toolrack_types::Result;

use crate::archive::read_within_limit;
use crate::damaged;
use crate::mail::Mail;

/// The properties of a fixed size, each in a row of 16 bytes, after a header of 32.
const FIXED_PROPERTIES: &str = "/__properties_version1.0";

const SUBJECT: &str = "0037";
const SENDER_NAME: &str = "0C1A";
const SENDER_ADDRESSES: [&str; 2] = ["5D01", "0C1F"];
const RECIPIENTS: [(&str, &str); 3] = [("To", "0E04"), ("Cc", "0E03"), ("Bcc", "0E02")];
const BODY: &str = "1000";
const HTML_BODY: &str = "1013";
const RICH_BODY: &str = "1009";
const ATTACHMENT_NAMES: [&str; 3] = ["3707", "3704", "3001"];
const ATTACHMENT_DATA: &str = "3701";
const SENDING_TIME: u32 = 0x0039_0040;
const CODE_PAGE: u32 = 0x3FFD_0003;

/// Windows counts tenths of a microsecond since 1601.
const TICKS_PER_SECOND: u64 = 10_000_000;
const SECONDS_BEFORE_1970: i64 = 11_644_473_600;

struct Message<'a>(CompoundFile<Cursor<&'a [u8]>>);

pub(crate) fn is_message(bytes: &[u8]) -> bool {
    crate::old_office::has_stream(bytes, FIXED_PROPERTIES)
}

pub(crate) fn read(bytes: &[u8]) -> Result<Mail> {
    let mut message = Message(CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?);
    let mut mail = Mail::default();

    let name = message.text("", SENDER_NAME).unwrap_or_default();
    let sender = match SENDER_ADDRESSES.iter().find_map(|number| message.text("", number)) {
        Some(address) => format!("{name} <{address}>"),
        None => name,
    };
    mail.headers.push(("From", sender));
    for (header, number) in RECIPIENTS {
        mail.headers.push((header, message.text("", number).unwrap_or_default()));
    }
    mail.headers.push(("Date", message.sending_time().unwrap_or_default()));
    mail.headers.push(("Subject", message.text("", SUBJECT).unwrap_or_default()));
    mail.body = message.body()?;

    for folder in message.attachment_folders() {
        let name = ATTACHMENT_NAMES.iter().find_map(|number| message.text(&folder, number));
        let name = name.unwrap_or_else(|| "unnamed".into());
        match message.binary(&folder, ATTACHMENT_DATA) {
            Some(bytes) => mail.attach(&name, bytes),
            None => {
                mail.body += &format!("\n[the attachment {name} is another Outlook item, which cannot be read here]")
            }
        }
    }
    Ok(mail)
}

impl Message<'_> {
    fn attachment_folders(&self) -> Vec<String> {
        let mut folders = Vec::new();
        for entry in self.0.read_root_storage() {
            if entry.name().starts_with("__attach") {
                folders.push(format!("/{}", entry.name()));
            }
        }
        folders
    }

    fn stream(&mut self, path: &str) -> Option<Vec<u8>> {
        read_within_limit(self.0.open_stream(path).ok()?).ok()
    }

    fn binary(&mut self, folder: &str, number: &str) -> Option<Vec<u8>> {
        self.stream(&format!("{folder}/__substg1.0_{number}0102"))
    }

    /// `None` if it is missing or empty.
    fn text(&mut self, folder: &str, number: &str) -> Option<String> {
        let text = match self.stream(&format!("{folder}/__substg1.0_{number}001F")) {
            Some(wide) => encoding_rs::UTF_16LE.decode(&wide).0.into_owned(),
            None => {
                let narrow = self.stream(&format!("{folder}/__substg1.0_{number}001E"))?;
                let code_page = self.fixed(CODE_PAGE).unwrap_or(0) as u32;
                crate::rtf::code_pages::decode(&narrow, code_page)
            }
        };
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.trim().is_empty())
    }

    fn fixed(&mut self, tag: u32) -> Option<u64> {
        let properties = self.stream(FIXED_PROPERTIES)?;
        let (rows, _) = properties.get(32..)?.as_chunks::<16>();
        let row = rows.iter().find(|row| row.starts_with(&tag.to_le_bytes()))?;
        Some(u64::from_le_bytes(*row.last_chunk()?))
    }

    fn sending_time(&mut self) -> Option<String> {
        let seconds = (self.fixed(SENDING_TIME)? / TICKS_PER_SECOND).cast_signed() - SECONDS_BEFORE_1970;
        Some(jiff::Timestamp::from_second(seconds).ok()?.to_string())
    }

    fn body(&mut self) -> Result<String> {
        if let Some(text) = self.text("", BODY) {
            return Ok(text);
        }
        if let Some(html) = self.binary("", HTML_BODY).and_then(|bytes| toolrack_extract::decode(&bytes, "text/html")) {
            return toolrack_extract::whole_text(&html);
        }
        let Some(compressed) = self.binary("", RICH_BODY) else { return Ok(String::new()) };
        // Each of its characters stands for one byte.
        let rich_text = compressed_rtf::decompress_rtf(&compressed).map_err(damaged)?;
        Ok(crate::rtf::text(&rich_text.chars().map(|byte| byte as u8).collect::<Vec<u8>>()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_message_has_its_sender_date_text_and_attachment() {
        let wide = |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
        let row = |tag: u32, value: u64| [u64::from(tag).to_le_bytes(), value.to_le_bytes()].concat();
        let properties = [vec![0; 32], row(CODE_PAGE, 1251), row(SENDING_TIME, 116_444_736_000_000_000)].concat();
        let streams = [
            (FIXED_PROPERTIES, properties),
            ("/__substg1.0_0C1F001F", wide("a@example.com")),
            ("/__substg1.0_1000001E", b"\xc4\xe0\0".to_vec()),
            ("/__attach_version1.0_#00000000/__substg1.0_3707001F", wide("é.txt")),
            ("/__attach_version1.0_#00000000/__substg1.0_37010102", b"inside".to_vec()),
        ];
        let mut file = CompoundFile::create(Cursor::new(Vec::new())).unwrap();
        file.create_storage("/__attach_version1.0_#00000000").unwrap();
        for (path, bytes) in streams {
            file.create_stream(path).unwrap().write_all(&bytes).unwrap();
        }
        let bytes = file.into_inner().into_inner();

        assert!(is_message(&bytes));
        let mail = read(&bytes).unwrap();
        assert!(mail.text().starts_with("From: <a@example.com>\nDate: 1970-01-01T00:00:00Z\n"));
        assert!(mail.text().ends_with("é.txt\n[text]\nДа"));
        assert_eq!(mail.into_attachment("é.txt").unwrap(), b"inside");
    }
}
