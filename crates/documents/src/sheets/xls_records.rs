//! The styles and the hidden rows and columns of an `.xls` file. Neither crate that reads such a file gives them out.
//!
//! The workbook is a run of records, each with a type, a length and its data. The styles come before the first sheet.

use std::collections::HashMap;
use std::io::Cursor;

use cfb::CompoundFile;
use toolrack_types::Result;

use super::formats::{Format, NumberStyle};
use super::hidden::Hidden;
use crate::archive::read_within_limit;
use crate::damaged;

const FORMAT_RECORD: u16 = 0x041E;
const STYLE_RECORD: u16 = 0x00E0;
const FONT_RECORD: u16 = 0x0031;
const STRUCK_FLAG: u8 = 1 << 3;
const END_RECORD: u16 = 0x000A;
const SHEET_RECORD: u16 = 0x0085;
const ROW_RECORD: u16 = 0x0208;
const HIDDEN_ROW_FLAG: u8 = 1 << 5;
const COLUMNS_RECORD: u16 = 0x007D;
const HIDDEN_COLUMNS_FLAG: u8 = 1;

pub(super) fn records(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?;
    read_within_limit(file.open_stream("/Workbook").map_err(damaged)?)
}

/// In the order of the styles' numbers.
pub(super) fn formats(mut rest: &[u8]) -> Vec<Format> {
    let mut patterns = HashMap::new();
    let mut struck_fonts = Vec::new();
    let mut styles = Vec::new();
    while let Some((kind, data)) = next_record(&mut rest) {
        match (kind, data) {
            (FORMAT_RECORD, [low, high, _, _, flags, letters @ ..]) => {
                patterns.insert(u16::from_le_bytes([*low, *high]), decoded(*flags, letters));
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
    formats
}

/// By the names of the sheets.
pub(super) fn hidden_by_sheet(records: &[u8]) -> HashMap<String, Hidden> {
    let mut by_sheet = HashMap::new();
    let mut rest = records;
    while let Some((kind, data)) = next_record(&mut rest)
        && kind != END_RECORD
    {
        if kind == SHEET_RECORD
            && let Some((start, [_, _, _, flags, letters @ ..])) = data.split_first_chunk()
            && let Some(sheet) = records.get(u32::from_le_bytes(*start) as usize..)
        {
            by_sheet.insert(decoded(*flags, letters), hidden_in(sheet));
        }
    }
    by_sheet
}

fn hidden_in(mut sheet: &[u8]) -> Hidden {
    let mut hidden = Hidden::default();
    while let Some((kind, data)) = next_record(&mut sheet) {
        let has_flag = |offset: usize, flag: u8| data.get(offset).is_some_and(|flags| flags & flag != 0);
        let number_at = |offset: usize| u32::from(u16::from_le_bytes([data[offset], data[offset + 1]]));
        match kind {
            ROW_RECORD if has_flag(12, HIDDEN_ROW_FLAG) => hidden.add_rows(number_at(0)..=number_at(0)),
            COLUMNS_RECORD if has_flag(8, HIDDEN_COLUMNS_FLAG) => hidden.add_columns(number_at(0)..=number_at(2)),
            END_RECORD => break,
            _ => {}
        }
    }
    hidden
}

fn decoded(flags: u8, letters: &[u8]) -> String {
    let is_wide = flags & 1 == 1;
    let encoding = if is_wide { encoding_rs::UTF_16LE } else { encoding_rs::WINDOWS_1252 };
    encoding.decode(letters).0.into()
}

fn next_record<'a>(rest: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let [kind_low, kind_high, length_low, length_high, after @ ..] = *rest else { return None };
    let (data, after) = after.split_at_checked(u16::from_le_bytes([*length_low, *length_high]).into())?;
    *rest = after;
    Some((u16::from_le_bytes([*kind_low, *kind_high]), data))
}
