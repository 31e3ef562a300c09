//! The formats, comments, text boxes and hidden rows and columns of an `.xlsb` sheet.
//!
//! Its parts are those of an `.xlsx`, but most are runs of records, each with a type, a length and its data.

use std::collections::HashMap;

use toolrack_types::Result;

use super::extras::{Extras, cell_name};
use super::formats::{Format, NumberStyle};
use super::xlsx_extras::add_boxes;
use crate::archive::read_within_limit;
use crate::damaged;
use crate::package::Package;

pub(super) const WORKBOOK: &str = "xl/workbook.bin";

const SHEET_RECORD: usize = 156;
const FONT_RECORD: usize = 43;
const FORMAT_RECORD: usize = 44;
const STYLE_RECORD: usize = 47;
/// The styles before this one are not those of cells.
const CELL_STYLES_RECORD: usize = 617;
const ROW_RECORD: usize = 0;
const COLUMNS_RECORD: usize = 60;
const COMMENT_RECORD: usize = 635;
const COMMENT_TEXT_RECORD: usize = 637;

const STRUCK_FLAG: u8 = 1 << 3;
const HIDDEN_ROW_FLAG: u8 = 1 << 4;
const HIDDEN_COLUMNS_FLAG: u8 = 1;

pub(super) struct Workbook<'a> {
    package: Package<'a>,
    /// By the names of the sheets.
    parts: HashMap<String, String>,
    /// In the order of the styles' numbers.
    formats: Vec<Format>,
}

impl<'a> Workbook<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut package = Package::open(bytes)?;
        let links = package.relationships(WORKBOOK);
        let mut parts = HashMap::new();
        for record in records(&read_within_limit(package.reader(WORKBOOK)?)?) {
            if record.kind == SHEET_RECORD
                && let Some((id, end)) = record.text_at(8)
                && let Some((name, _)) = record.text_at(end)
                && let Some(part) = links.target(&id)
            {
                parts.insert(name, part.to_owned());
            }
        }

        let mut formats = Vec::new();
        for styles in links.of_kind("styles") {
            formats = formats_in(&read_within_limit(package.reader(styles)?)?);
        }
        Ok(Self { package, parts, formats })
    }

    pub fn extras_of(&mut self, sheet_name: &str) -> Result<Extras> {
        let part = self.parts.get(sheet_name).ok_or_else(|| damaged("a sheet is missing"))?;
        let mut extras = of_cells(&read_within_limit(self.package.reader(part)?)?, &self.formats);
        let links = self.package.relationships(part);
        for comments in links.of_kind("comments") {
            add_comments(&read_within_limit(self.package.reader(comments)?)?, &mut extras);
        }
        add_boxes(&mut self.package, &links, &mut extras)?;
        Ok(extras)
    }
}

fn formats_in(styles: &[u8]) -> Vec<Format> {
    let mut patterns = HashMap::new();
    let mut struck_fonts = Vec::new();
    let mut formats = Vec::new();
    for record in records(styles) {
        match record.kind {
            FORMAT_RECORD => patterns.extend(record.text_at(2).map(|(pattern, _)| (record.number(0, 2), pattern))),
            FONT_RECORD => struck_fonts.push(record.has_flag(2, STRUCK_FLAG)),
            CELL_STYLES_RECORD => formats.clear(),
            STYLE_RECORD => {
                let id = record.number(2, 2);
                let pattern = patterns.get(&id).map_or("", String::as_str);
                let is_struck = struck_fonts.get(record.number(4, 2) as usize) == Some(&true);
                formats.push(Format { number: NumberStyle::of(Some(id), pattern), is_struck, marked_text: None });
            }
            _ => {}
        }
    }
    formats
}

fn of_cells(sheet: &[u8], formats: &[Format]) -> Extras {
    let mut extras = Extras::default();
    let mut row = 0;
    let mut next_column: u32 = 0;
    for record in records(sheet) {
        let (column, style) = match record.kind {
            1..=11 => (record.number(0, 4), record.number(4, 3)),
            // These cells are stored without their column.
            12..=18 => (next_column, record.number(0, 3)),
            ROW_RECORD => {
                (row, next_column) = (record.number(0, 4), 0);
                if record.has_flag(11, HIDDEN_ROW_FLAG) {
                    extras.hidden.add_rows(row..=row);
                }
                continue;
            }
            COLUMNS_RECORD if record.has_flag(16, HIDDEN_COLUMNS_FLAG) => {
                extras.hidden.add_columns(record.number(0, 4)..=record.number(4, 4));
                continue;
            }
            _ => continue,
        };
        next_column = column.saturating_add(1);
        if let Some(format) = formats.get(style as usize).filter(|format| !format.is_plain()) {
            extras.formats.0.insert((row, column), format.clone());
        }
    }
    extras
}

fn add_comments(comments: &[u8], extras: &mut Extras) {
    let mut cell = String::new();
    for record in records(comments) {
        if record.kind == COMMENT_RECORD {
            cell = cell_name(record.number(4, 4), record.number(12, 4));
        } else if record.kind == COMMENT_TEXT_RECORD
            && let Some((text, _)) = record.text_at(1)
        {
            extras.add_comment(&cell, &text);
        }
    }
}

struct Record<'a> {
    kind: usize,
    data: &'a [u8],
}

impl Record<'_> {
    /// The `length` bytes at `offset`, with the lowest first. Those that are missing count as 0.
    fn number(&self, offset: usize, length: usize) -> u32 {
        let mut bytes = [0; 4];
        for (byte, stored) in bytes.iter_mut().zip(self.data.iter().skip(offset).take(length)) {
            *byte = *stored;
        }
        u32::from_le_bytes(bytes)
    }

    fn has_flag(&self, offset: usize, flag: u8) -> bool {
        self.data.get(offset).is_some_and(|flags| flags & flag != 0)
    }

    /// A count and then that many units of UTF-16. It also gives the offset after them.
    fn text_at(&self, offset: usize) -> Option<(String, usize)> {
        let length = (self.number(offset, 4) as usize).checked_mul(2)?;
        let units = self.data.get(offset + 4..)?.get(..length)?;
        Some((encoding_rs::UTF_16LE.decode_without_bom_handling(units).0.into(), offset + 4 + length))
    }
}

fn records(mut rest: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let kind = next_number(&mut rest)?;
        let length = next_number(&mut rest)?;
        Some(Record { kind, data: rest.split_off(..length)? })
    })
}

/// It has seven bits in each of up to four bytes. A byte's highest bit says that another follows.
fn next_number(rest: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for index in 0..4 {
        let byte = *rest.split_off_first()?;
        number |= usize::from(byte & 0x7F) << (7 * index);
        if byte < 0x80 {
            break;
        }
    }
    Some(number)
}
