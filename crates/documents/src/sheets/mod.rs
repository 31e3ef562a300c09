//! The cells of a spreadsheet: a line a row, after its number.

mod extras;
mod formats;
mod hidden;
mod rows;
mod values;
mod xls_records;
mod xlsb_extras;
mod xlsx_extras;

use std::io::Cursor;

use calamine::{Reader, Sheet, SheetType, SheetVisible, Sheets, Xlsx, open_workbook_auto_from_rs};
use toolrack_types::{Error, Result, error};

use self::extras::{Extras, ExtrasBySheet};
use self::formats::CellFormats;
pub(crate) use self::formats::shown_number;
use self::rows::{Position, RowWriter};
use crate::package::Package;
use crate::{Parsed, Parts};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub(crate) fn is_workbook(package: &Package) -> bool {
    package.has(xlsx_extras::WORKBOOK) || package.has(xlsb_extras::WORKBOOK)
}

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| not_a_spreadsheet(bytes))?;
    let sheets = workbook.sheets_metadata().to_vec();
    let mut source = ExtrasSource::of(&workbook, bytes);
    parts.read_each("sheet", sheets.len(), |number| {
        let sheet = &sheets[number - 1];
        let extras = source.as_mut().and_then(|source| source.take(&sheet.name)).unwrap_or_else(|| Extras {
            remarks: "\n[its formats and comments cannot be read, so 15% may be 0.15 here]".into(),
            ..Extras::default()
        });
        sheet_text(&mut workbook, sheet, extras)
    })
}

/// Gives what the crate that reads the cells passes over.
enum ExtrasSource<'a> {
    Read(ExtrasBySheet),
    Xlsx(Package<'a>, xlsx_extras::MarkedTexts),
    Xlsb(xlsb_extras::Workbook<'a>),
}

impl<'a> ExtrasSource<'a> {
    fn of(workbook: &Workbook, bytes: &'a [u8]) -> Option<Self> {
        match workbook {
            Sheets::Xls(_) => extras::of_xls(bytes).ok().map(Self::Read),
            Sheets::Ods(_) => extras::of_ods(bytes).ok().map(Self::Read),
            Sheets::Xlsx(_) => {
                let mut package = Package::open(bytes).ok()?;
                let marked = xlsx_extras::marked_texts(&mut package).ok()?;
                Some(Self::Xlsx(package, marked))
            }
            Sheets::Xlsb(_) => xlsb_extras::Workbook::open(bytes).ok().map(Self::Xlsb),
        }
    }

    fn take(&mut self, sheet_name: &str) -> Option<Extras> {
        match self {
            Self::Read(by_sheet) => Some(by_sheet.remove(sheet_name).unwrap_or_default()),
            Self::Xlsx(package, marked) => xlsx_extras::of_sheet(package, sheet_name, marked).ok(),
            Self::Xlsb(workbook) => workbook.extras_of(sheet_name).ok(),
        }
    }
}

fn not_a_spreadsheet(bytes: &[u8]) -> Error {
    let is_zip = bytes.starts_with(b"P");
    if is_zip {
        error!(Unsupported, "the spreadsheet is damaged")
    } else {
        error!(
            Unsupported,
            "it is an encrypted Office file, or none at all; save it as .docx, .pptx or .xlsx with no password"
        )
    }
}

/// What follows `[sheet N]`: the sheet's name, and then its rows.
fn sheet_text(workbook: &mut Workbook, sheet: &Sheet, extras: Extras) -> String {
    if sheet.typ == SheetType::ChartSheet {
        return format!(" {} (a chart)", sheet.name);
    }

    let Extras { formats, hidden, remarks } = extras;
    let mut rows = RowWriter::new(hidden);
    let outcome = match workbook {
        Sheets::Xlsx(xlsx) => read_cell_by_cell(xlsx, &sheet.name, formats, &mut rows),
        other => read_whole_range(other, &sheet.name, &formats, &mut rows),
    };

    let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
    let mut text = format!(" {}{hidden}{}", sheet.name, rows.text());
    if let Err(cause) = outcome {
        text.push_str(&format!("\n[cannot be read on: {cause}]"));
    }
    text + &remarks
}

/// The whole range of a sheet with one far cell would not fit in memory, so `.xlsx` is read a cell at a time.
fn read_cell_by_cell(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    sheet_name: &str,
    mut formats: CellFormats,
    rows: &mut RowWriter,
) -> Result<(), calamine::Error> {
    formats.add_styles(workbook, sheet_name)?;
    let mut cells = workbook.worksheet_cells_reader(sheet_name)?;
    while let Some(cell) = cells.next_cell_with_formula()? {
        let data = cell.value.into();
        let mut value = formats.show(cell.pos, &data);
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

fn read_whole_range(
    workbook: &mut Workbook,
    sheet_name: &str,
    formats: &CellFormats,
    rows: &mut RowWriter,
) -> Result<(), calamine::Error> {
    let range = workbook.worksheet_range(sheet_name)?;
    let (top, left) = range.start().unwrap_or_default();
    for (row, column, value) in range.used_cells() {
        let position = Position { row: top + row as u32, column: left + column as u32 };
        let shown = formats.show((position.row, position.column), value);
        if rows.push(position, &shown).is_break() {
            break;
        }
    }
    Ok(())
}
