//! The number formats that change what a cell means: 0.155 is 15.5%, and 501 the code 00501.
//!
//! No format rounds here, since a model may go on to calculate.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Data, NumberFormat, Xlsx};

use super::values::format_number;

/// The numbers of Excel's own `0%` and `0.00%`.
const BUILT_IN_PERCENTAGES: [u32; 2] = [9, 10];

#[derive(Clone)]
enum Format {
    Percentage,
    /// Zeros that digits fill from the right, such as `00000-0000`.
    Code(String),
}

impl Format {
    fn of(format: &NumberFormat) -> Option<Self> {
        let for_positives = format.format_code.split(';').next().unwrap_or_default();
        // A sign in quotes or after a backslash is only printed.
        let unquoted: String = for_positives.replace("\\%", "").split('"').step_by(2).collect();
        if unquoted.contains('%') || format.format_id.is_some_and(|id| BUILT_IN_PERCENTAGES.contains(&id)) {
            return Some(Self::Percentage);
        }
        let mask = for_positives.replace(['\\', '"'], "");
        (mask.starts_with("00") && mask.chars().all(|c| "0- ".contains(c))).then_some(Self::Code(mask))
    }
}

/// By row and column.
pub(super) struct CellFormats(HashMap<(u32, u32), Format>);

impl CellFormats {
    pub fn of(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet_name: &str) -> Result<Self, calamine::Error> {
        let mut cells = workbook.worksheet_cells_reader(sheet_name)?;
        let by_style: Vec<_> = cells.styles().iter().map(|style| Format::of(style.number_format.as_ref()?)).collect();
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
                let filled: Vec<char> =
                    mask.chars().rev().map(|c| if c == '0' { digits.pop().unwrap_or('0') } else { c }).collect();
                Some(digits.chars().chain(filled.into_iter().rev()).collect())
            }
            Format::Code(_) => None,
        }
    }
}
