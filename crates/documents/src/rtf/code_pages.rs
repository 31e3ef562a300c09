//! Text in the numbered code pages of Windows.

use encoding_rs::Encoding;
use mail_parser::decoders::charsets::map::charset_decoder;

pub(crate) fn decode(bytes: &[u8], code_page: u32) -> String {
    let label = match code_page {
        // The two have the same small letters with accents.
        437 | 850 if let Some(decode_dos) = charset_decoder(b"ibm850") => return decode_dos(bytes),
        866 => "ibm866".into(),
        932 => "shift_jis".into(),
        936 => "gbk".into(),
        949 => "euc-kr".into(),
        950 => "big5".into(),
        10000 => "macintosh".into(),
        65001 => "utf-8".into(),
        other => format!("windows-{other}"),
    };
    let encoding = Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::WINDOWS_1252);
    encoding.decode_without_bom_handling(bytes).0.into_owned()
}

/// `None` for those that stand for the document's own.
pub(super) fn of_charset(charset: i32) -> Option<u32> {
    let pages = [
        (0, 1252),
        (77, 10000),
        (128, 932),
        (129, 949),
        (134, 936),
        (136, 950),
        (161, 1253),
        (162, 1254),
        (163, 1258),
        (177, 1255),
        (178, 1256),
        (186, 1257),
        (204, 1251),
        (222, 874),
        (238, 1250),
    ];
    pages.into_iter().find(|(known, _)| *known == charset).map(|(_, page)| page)
}
