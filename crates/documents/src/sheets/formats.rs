//! The formats that change what a cell means: 0.155 is 15.5%, 501 the code 00501, and a struck 30 no longer holds.
//!
//! No format rounds here, since a model may go on to calculate.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Data, ExcelDateTime, ExcelDateTimeType, Xlsx};

use super::values::{format_number, format_value};
use crate::marks;

/// The numbers of Excel's own `0%` and `0.00%`.
const BUILT_IN_PERCENTAGES: [u32; 2] = [9, 10];
/// What a format prints to show a number's sign.
const SIGN_MARKS: &str = "()-−+ \u{a0}";
const MAX_DIGITS: usize = 30;

#[derive(Clone, PartialEq)]
pub(super) enum NumberStyle {
    Percentage,
    /// Zeros that digits fill from the right, such as `00000-0000`.
    Code(String),
    /// A currency or a unit.
    Labelled {
        before: String,
        after: String,
        /// Zeros fill it up to this many digits, as in `INV-00042`.
        digits: usize,
        /// The format of negative numbers has no label.
        skips_negatives: bool,
    },
}

impl NumberStyle {
    /// `id` is the format's number. Excel's own formats have no pattern in the file.
    pub fn of(id: Option<u32>, pattern: &str) -> Option<Self> {
        let for_positives = pattern.split(';').next().unwrap_or_default();
        // A sign in quotes or after a backslash is only printed.
        let unquoted: String = for_positives.replace("\\%", "").split('"').step_by(2).collect();
        if unquoted.contains('%') || id.is_some_and(|id| BUILT_IN_PERCENTAGES.contains(&id)) {
            return Some(Self::Percentage);
        }
        let mask = for_positives.replace(['\\', '"'], "");
        if mask.starts_with("00") && mask.chars().all(|c| "0- ".contains(c)) {
            return Some(Self::Code(mask));
        }
        // A comma after the digits shows thousands, and the label is that of the smaller number.
        let is_scaled = unquoted.rsplit(['0', '#']).next().is_some_and(|end| end.contains(','));
        let has_condition = ["[<", "[>", "[="].iter().any(|start| pattern.contains(start));
        let mut labels = labels_of(for_positives).filter(|_| !is_scaled && !has_condition)?;
        let Some(for_negatives) = pattern.split(';').nth(1) else { return Some(labels) };

        let negative_words = labels_of(for_negatives).map(Self::words).unwrap_or_default();
        // One label for credits and another for debits say no more than the sign.
        if !negative_words.is_empty() && negative_words != labels.clone().words() {
            return None;
        }
        if let Self::Labelled { skips_negatives, .. } = &mut labels {
            *skips_negatives = negative_words.is_empty();
        }
        Some(labels)
    }

    /// `None` if both labels are empty. A label that is only a sign says no more than the number.
    pub fn labelled(before: &str, after: &str, digits: usize) -> Option<Self> {
        let cleaned = |label: &str| {
            if label.chars().all(|c| SIGN_MARKS.contains(c)) { String::new() } else { label.replace('|', "\\|") }
        };
        let before = cleaned(before).trim_start_matches(|c| SIGN_MARKS.contains(c)).to_owned();
        let after = cleaned(after).trim_end().to_owned();
        (!before.is_empty() || !after.is_empty()).then_some(Self::Labelled {
            before,
            after,
            digits,
            skips_negatives: false,
        })
    }

    /// What its labels say, apart from the sign.
    fn words(self) -> String {
        let Self::Labelled { before, after, .. } = self else { return String::new() };
        (before + &after).replace(|c| SIGN_MARKS.contains(c), "")
    }

    /// `None` if the number is shown bare.
    fn apply(&self, number: f64) -> Option<String> {
        match self {
            Self::Percentage => Some(format!("{}%", format_number(number * 100.0))),
            Self::Labelled { skips_negatives: true, .. } if number < 0.0 => None,
            Self::Labelled { before, after, digits, .. } if number >= 0.0 && number.fract() == 0.0 => {
                Some(format!("{before}{:0>digits$}{after}", format_number(number)))
            }
            Self::Labelled { before, after, .. } => Some(format!("{before}{}{after}", format_number(number))),
            Self::Code(mask) if number >= 0.0 && number.fract() == 0.0 => {
                let mut digits = format_number(number);
                let mut filled = String::new();
                for mark in mask.chars().rev() {
                    filled.insert(0, if mark == '0' { digits.pop().unwrap_or('0') } else { mark });
                }
                Some(digits + &filled)
            }
            Self::Code(_) => None,
        }
    }
}

/// What a pattern prints before its first digit and after its last.
fn labels_of(pattern: &str) -> Option<NumberStyle> {
    let mut before = None;
    let mut label = String::new();
    let mut placeholders = String::new();
    let pattern = pattern.replace("General", "#");
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '"' => label.extend(letters.by_ref().take_while(|&inner| inner != '"')),
            '\\' => label.extend(letters.next()),
            // These only make room.
            '_' | '*' => drop(letters.next()),
            // Such as `[$€-407]`, or a colour.
            '[' => {
                let inner: String = letters.by_ref().take_while(|&inner| inner != ']').collect();
                label.extend(inner.strip_prefix('$').and_then(|currency| currency.split('-').next()));
            }
            '0' | '#' | '?' => {
                before.get_or_insert(label.clone());
                label.clear();
                placeholders.push(letter);
            }
            '.' => placeholders.push(letter),
            // Before the digits, a letter is part of a date or a time.
            _ if letter.is_ascii_alphabetic() && before.is_none() => {}
            _ if letter.is_alphabetic() || !letter.is_ascii() || " $".contains(letter) => label.push(letter),
            _ => {}
        }
    }
    let digits = if placeholders.chars().all(|c| c == '0') { placeholders.len().min(MAX_DIGITS) } else { 0 };
    NumberStyle::labelled(&before?, &label, digits)
}

/// A number outside a sheet, such as in a chart.
pub(crate) fn shown_number(number: f64, pattern: &str) -> String {
    let unquoted: String = pattern.to_lowercase().split('"').step_by(2).collect();
    if ["yy", "mm", "dd", "d/", "/d"].iter().any(|part| unquoted.contains(part)) {
        return format_value(&Data::DateTime(ExcelDateTime::new(number, ExcelDateTimeType::DateTime, false)));
    }
    NumberStyle::of(None, pattern).and_then(|style| style.apply(number)).unwrap_or_else(|| format_number(number))
}

#[derive(Clone, Default)]
pub(super) struct Format {
    pub number: Option<NumberStyle>,
    pub is_struck: bool,
    /// Its text, if parts of that are struck through or raised.
    pub marked_text: Option<String>,
}

impl Format {
    pub fn is_plain(&self) -> bool {
        self.number.is_none() && !self.is_struck && self.marked_text.is_none()
    }
}

/// By row and column. Plain cells are left out.
#[derive(Default)]
pub(super) struct CellFormats(pub HashMap<(u32, u32), Format>);

impl CellFormats {
    pub fn add_styles(&mut self, workbook: &mut Xlsx<Cursor<&[u8]>>, sheet_name: &str) -> Result<(), calamine::Error> {
        let mut cells = workbook.worksheet_cells_reader(sheet_name)?;
        let mut by_style = Vec::new();
        for style in cells.styles() {
            let number = style.number_format.as_ref();
            by_style.push(Format {
                number: number.and_then(|format| NumberStyle::of(format.format_id, &format.format_code)),
                is_struck: style.font.as_ref().is_some_and(|font| font.strikethrough),
                marked_text: None,
            });
        }
        if by_style.iter().all(Format::is_plain) {
            return Ok(());
        }
        while let Some((row, column, style)) = cells.next_style_id()? {
            if let Some(format) = by_style.get(style).filter(|format| !format.is_plain()) {
                self.0.entry((row, column)).or_insert_with(|| format.clone());
            }
        }
        Ok(())
    }

    pub fn show(&self, position: (u32, u32), value: &Data) -> String {
        let Some(format) = self.0.get(&position) else { return format_value(value) };
        let styled = match (value, &format.number, &format.marked_text) {
            (Data::String(_), _, Some(text)) => return format_value(&Data::String(text.clone())),
            (Data::Float(number), Some(style), _) => style.apply(*number),
            (Data::Int(number), Some(style), _) => style.apply(*number as f64),
            _ => None,
        };
        let text = styled.unwrap_or_else(|| format_value(value));
        if format.is_struck { marks::struck(text) } else { text }
    }
}
