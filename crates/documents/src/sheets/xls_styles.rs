//! The format of each style in an `.xls` file. Neither crate that reads such a file gives them out.
//!
//! The workbook is a run of records, each with a type, a length and its data. The styles come before the first sheet.

use std::collections::HashMap;
use std::io::Cursor;

use cfb::CompoundFile;
use toolrack_types::Result;

use super::formats::{Format, NumberStyle};
use crate::archive::read_within_limit;
use crate::damaged;

const FORMAT_RECORD: u16 = 0x041E;
const STYLE_RECORD: u16 = 0x00E0;
const FONT_RECORD: u16 = 0x0031;
const STRUCK_FLAG: u8 = 1 << 3;
const END_RECORD: u16 = 0x000A;

/// In the order of the styles' numbers.
pub(super) fn formats(bytes: &[u8]) -> Result<Vec<Format>> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?;
    let workbook = read_within_limit(file.open_stream("/Workbook").map_err(damaged)?)?;

    let mut patterns = HashMap::new();
    let mut struck_fonts = Vec::new();
    let mut styles = Vec::new();
    let mut rest = workbook.as_slice();
    while let Some((kind, data)) = next_record(&mut rest) {
        match (kind, data) {
            (FORMAT_RECORD, [low, high, _, _, flags, letters @ ..]) => {
                let is_wide = flags & 1 == 1;
                let encoding = if is_wide { encoding_rs::UTF_16LE } else { encoding_rs::WINDOWS_1252 };
                patterns.insert(u16::from_le_bytes([*low, *high]), encoding.decode(letters).0);
            }
            (FONT_RECORD, [_, _, flags, ..]) => {
                // No font has the number 4.
                if struck_fonts.len() == 4 {
                    struck_fonts.push(false);
                }
                struck_fonts.push(flags & STRUCK_FLAG != 0);
            }
            (STYLE_RECORD, [font_low, font_high, low, high, ..]) => {
                styles.push((u16::from_le_bytes([*font_low, *font_high]), u16::from_le_bytes([*low, *high])));
            }
            (END_RECORD, _) => break,
            _ => {}
        }
    }

    let mut formats = Vec::new();
    for (font, id) in styles {
        let pattern = patterns.get(&id).map_or("", |pattern| pattern);
        let is_struck = struck_fonts.get(usize::from(font)) == Some(&true);
        formats.push(Format { number: NumberStyle::of(Some(id.into()), pattern), is_struck, marked_text: None });
    }
    Ok(formats)
}

fn next_record<'a>(rest: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let [kind_low, kind_high, length_low, length_high, after @ ..] = *rest else { return None };
    let (data, after) = after.split_at_checked(u16::from_le_bytes([*length_low, *length_high]).into())?;
    *rest = after;
    Some((u16::from_le_bytes([*kind_low, *kind_high]), data))
}
