//! The cells of a spreadsheet: a line a row, after its number.

mod comments;
mod formats;
mod rows;
mod values;

use std::io::Cursor;

use calamine::{Reader, Sheet, SheetType, SheetVisible, Sheets, Xlsx, open_workbook_auto_from_rs};
use toolrack_types::{Error, Result, error};

use self::formats::CellFormats;
use self::rows::{Position, RowWriter};
use self::values::format_value;
use crate::package::Package;
use crate::{Parsed, Parts};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub(crate) fn is_workbook(package: &Package) -> bool {
    package.has(comments::WORKBOOK) || package.has("xl/workbook.bin")
}

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| not_a_spreadsheet(bytes))?;
    let sheets = workbook.sheets_metadata().to_vec();
    parts.read_each("sheet", sheets.len(), |number| {
        let sheet = &sheets[number - 1];
        sheet_text(&mut workbook, sheet) + &comments::of_sheet(bytes, &sheet.name).unwrap_or_default()
    })
}

fn not_a_spreadsheet(bytes: &[u8]) -> Error {
    let is_zip = bytes.starts_with(b"P");
    if is_zip {
        error!(Unsupported, "the spreadsheet is damaged")
    } else {
        error!(Unsupported, "it is an encrypted or old Office file; save it as .docx, .pptx or .xlsx with no password")
    }
}

/// What follows `[sheet N]`: the sheet's name, and then its rows.
fn sheet_text(workbook: &mut Workbook, sheet: &Sheet) -> String {
    if sheet.typ == SheetType::ChartSheet {
        return format!(" {} (a chart)", sheet.name);
    }

    let mut rows = RowWriter::default();
    let outcome = match workbook {
        Sheets::Xlsx(xlsx) => read_cell_by_cell(xlsx, &sheet.name, &mut rows),
        other => read_whole_range(other, &sheet.name, &mut rows),
    };

    let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
    let mut text = format!(" {}{hidden}{}", sheet.name, rows.text());
    if let Err(cause) = outcome {
        text.push_str(&format!("\n[cannot be read on: {cause}]"));
    }
    text
}

/// The whole range of a sheet with one far cell would not fit in memory, so `.xlsx` is read a cell at a time.
fn read_cell_by_cell(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    sheet_name: &str,
    rows: &mut RowWriter,
) -> Result<(), calamine::Error> {
    let formats = CellFormats::of(workbook, sheet_name)?;
    let mut cells = workbook.worksheet_cells_reader(sheet_name)?;
    while let Some(cell) = cells.next_cell_with_formula()? {
        let data = cell.value.into();
        let mut value = formats.apply(cell.pos, &data).unwrap_or_else(|| format_value(&data));
        if value.is_empty()
            && let Some(formula) = cell.formula
        {
            value = format!("={formula}");
        }

        let (row, column) = cell.pos;
        if rows.push(Position { row, column }, &value).is_break() {
            break;
        }
    }
    Ok(())
}

fn read_whole_range(workbook: &mut Workbook, sheet_name: &str, rows: &mut RowWriter) -> Result<(), calamine::Error> {
    let range = workbook.worksheet_range(sheet_name)?;
    let (top, left) = range.start().unwrap_or_default();
    for (row, column, value) in range.used_cells() {
        let position = Position { row: top + row as u32, column: left + column as u32 };
        if rows.push(position, &format_value(value)).is_break() {
            break;
        }
    }
    Ok(())
}
