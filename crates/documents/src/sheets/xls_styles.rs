//! The number format of each style in an `.xls` file. Neither crate that reads such a file gives them out.
//!
//! The workbook is a run of records, each with a type, a length and its data. The styles come before the first sheet.

use std::collections::HashMap;
use std::io::Cursor;

use cfb::CompoundFile;
use toolrack_types::Result;

use super::formats::Format;
use crate::archive::read_within_limit;
use crate::damaged;

const FORMAT_RECORD: u16 = 0x041E;
const STYLE_RECORD: u16 = 0x00E0;
const END_RECORD: u16 = 0x000A;

/// In the order of the styles' numbers.
pub(super) fn formats(bytes: &[u8]) -> Result<Vec<Option<Format>>> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?;
    let workbook = read_within_limit(file.open_stream("/Workbook").map_err(damaged)?)?;

    let mut patterns = HashMap::new();
    let mut format_ids = Vec::new();
    let mut rest = workbook.as_slice();
    while let Some((kind, data)) = next_record(&mut rest) {
        match (kind, data) {
            (FORMAT_RECORD, [low, high, _, _, flags, letters @ ..]) => {
                let is_wide = flags & 1 == 1;
                let encoding = if is_wide { encoding_rs::UTF_16LE } else { encoding_rs::WINDOWS_1252 };
                patterns.insert(u16::from_le_bytes([*low, *high]), encoding.decode(letters).0);
            }
            (STYLE_RECORD, [_, _, low, high, ..]) => format_ids.push(u16::from_le_bytes([*low, *high])),
            (END_RECORD, _) => break,
            _ => {}
        }
    }

    let mut formats = Vec::new();
    for id in format_ids {
        let pattern = patterns.get(&id).map_or("", |pattern| pattern);
        formats.push(Format::of(Some(id.into()), pattern));
    }
    Ok(formats)
}

fn next_record<'a>(rest: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let [kind_low, kind_high, length_low, length_high, after @ ..] = *rest else { return None };
    let (data, after) = after.split_at_checked(u16::from_le_bytes([*length_low, *length_high]).into())?;
    *rest = after;
    Some((u16::from_le_bytes([*kind_low, *kind_high]), data))
}
