//! The number formats that change what a cell means: 0.155 is 15.5%, and 501 the code 00501.
//!
//! No format rounds here, since a model may go on to calculate.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Data, Xlsx};

use super::values::format_number;

/// The numbers of Excel's own `0%` and `0.00%`.
const BUILT_IN_PERCENTAGES: [u32; 2] = [9, 10];

#[derive(Clone)]
pub(super) enum Format {
    Percentage,
    /// Zeros that digits fill from the right, such as `00000-0000`.
    Code(String),
}

impl Format {
    /// `id` is the format's number, and `code` its pattern. Excel's own formats have no pattern in the file.
    pub fn of(id: Option<u32>, code: &str) -> Option<Self> {
        let for_positives = code.split(';').next().unwrap_or_default();
        // A sign in quotes or after a backslash is only printed.
        let unquoted: String = for_positives.replace("\\%", "").split('"').step_by(2).collect();
        if unquoted.contains('%') || id.is_some_and(|id| BUILT_IN_PERCENTAGES.contains(&id)) {
            return Some(Self::Percentage);
        }
        let mask = for_positives.replace(['\\', '"'], "");
        (mask.starts_with("00") && mask.chars().all(|c| "0- ".contains(c))).then_some(Self::Code(mask))
    }
}

/// By row and column.
#[derive(Default)]
pub(super) struct CellFormats(pub HashMap<(u32, u32), Format>);

impl CellFormats {
    pub fn of(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet_name: &str) -> Result<Self, calamine::Error> {
        let mut cells = workbook.worksheet_cells_reader(sheet_name)?;
        let mut by_style = Vec::new();
        for style in cells.styles() {
            let format = style.number_format.as_ref();
            by_style.push(format.and_then(|format| Format::of(format.format_id, &format.format_code)));
        }
        let mut by_cell = HashMap::new();
        if by_style.iter().any(Option::is_some) {
            while let Some((row, column, style)) = cells.next_style_id()? {
                by_cell.extend(by_style.get(style).cloned().flatten().map(|format| ((row, column), format)));
            }
        }
        Ok(Self(by_cell))
    }

    /// `None` if the cell is shown as its bare value.
    pub fn apply(&self, position: (u32, u32), value: &Data) -> Option<String> {
        let number = match value {
            Data::Float(number) => *number,
            Data::Int(number) => *number as f64,
            _ => return None,
        };
        match self.0.get(&position)? {
            Format::Percentage => Some(format!("{}%", format_number(number * 100.0))),
            Format::Code(mask) if number >= 0.0 && number.fract() == 0.0 => {
                let mut digits = format_number(number);
                let mut filled = String::new();
                for mark in mask.chars().rev() {
                    filled.insert(0, if mark == '0' { digits.pop().unwrap_or('0') } else { mark });
                }
                Some(digits + &filled)
            }
            Format::Code(_) => None,
        }
    }
}
