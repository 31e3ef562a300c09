//! The cells of a spreadsheet: a line a row, after its number.

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets, open_workbook_auto_from_rs};
use toolrack_types::{Result, error};

use crate::Parts;
use crate::parts::ENOUGH_BYTES;

/// A cell after a longer gap is named instead.
const MAX_GAP: u32 = 8;
/// The numbers that stand for a time up to the year 9999.
const DATES: std::ops::Range<f64> = 0.0..2_958_466.0;

#[derive(Default)]
struct Rows {
    text: String,
    last: Option<(u32, u32)>,
}

fn column_name(column: u32) -> String {
    let before = (column / 26).checked_sub(1).map(column_name).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

fn shown(value: &Data) -> String {
    match value {
        Data::DateTime(time) if !time.is_duration() && !DATES.contains(&time.as_f64()) => time.as_f64().to_string(),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
            format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").replace(" 00:00:00", "")
        }
        Data::Float(number) if number.abs() >= 1e21 => format!("{number:e}"),
        Data::Float(number) if number.fract() == 0.0 => number.to_string(),
        // A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        other => other.to_string().replace('|', "\\|").replace('\n', "\\n"),
    }
}

impl Rows {
    /// Gives whether there is room for more.
    fn add(&mut self, (row, column): (u32, u32), value: &str) -> bool {
        if value.is_empty() {
            return true;
        }
        let before = self.last.replace((row, column)).filter(|last| last.0 == row).map(|last| last.1);
        if before.is_none() {
            let is_full = self.text.len() > ENOUGH_BYTES;
            self.text.push_str(&format!("\n{}: ", u64::from(row) + 1));
            if is_full {
                self.text.push_str("[stopped at 8 MiB; use a script for the rest]");
                return false;
            }
        }
        self.text.push_str(&match column.saturating_sub(before.unwrap_or(0)) {
            gap @ ..=MAX_GAP => format!("{}{value}", " | ".repeat(gap as usize)),
            _ => format!(" | [{}] {value}", column_name(column)),
        });
        true
    }

    fn read(&mut self, book: &mut Sheets<Cursor<&[u8]>>, name: &str) -> std::result::Result<(), calamine::Error> {
        // Cell by cell, since the whole range of a sheet with one far cell would not fit in memory.
        if let Sheets::Xlsx(book) = book {
            let mut cells = book.worksheet_cells_reader(name)?;
            while let Some(cell) = cells.next_cell_with_formula()? {
                let value = Some(shown(&cell.value.into())).filter(|value| !value.is_empty());
                if !self.add(cell.pos, &value.or(cell.formula.map(|text| format!("={text}"))).unwrap_or_default()) {
                    break;
                }
            }
            return Ok(());
        }
        let range = book.worksheet_range(name)?;
        let (top, left) = range.start().unwrap_or_default();
        range
            .used_cells()
            .all(|(row, column, value)| self.add((top + row as u32, left + column as u32), &shown(value)));
        Ok(())
    }
}

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<String> {
    let mut book = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| match bytes {
        [b'P', ..] => error!(Unsupported, "it is a binary ZIP archive, and no Word document or sound spreadsheet"),
        _ => error!(Unsupported, "it is an encrypted or old Office file; save it as .docx or .xlsx with no password"),
    })?;
    let sheets = book.sheets_metadata().to_vec();
    parts.gather("sheet", sheets.len(), |number| {
        let (sheet, mut rows) = (&sheets[number - 1], Rows::default());
        if sheet.typ == SheetType::ChartSheet {
            return format!(" {} (a chart)", sheet.name);
        }
        let fault = rows.read(&mut book, &sheet.name).err().map(|cause| format!("\n[cannot be read on: {cause}]"));
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        format!(" {}{hidden}{}{}", sheet.name, rows.text, fault.unwrap_or_default())
    })
}
