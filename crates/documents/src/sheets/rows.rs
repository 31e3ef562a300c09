//! Cells laid out as lines, such as `3: apples | 12 | | [AZ] far away`.

use std::ops::ControlFlow;

use super::hidden::Hidden;
use crate::parts::BYTE_BUDGET;

const SEPARATOR: &str = " | ";
/// A cell after a longer gap is labelled with its column, in place of a separator for each empty cell.
const MAX_GAP: u32 = 8;

/// Counted from 0.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub row: u32,
    pub column: u32,
}

pub(super) struct RowWriter {
    text: String,
    last_written: Option<Position>,
    column_count: u32,
    hidden: Hidden,
}

impl RowWriter {
    pub fn new(hidden: Hidden) -> Self {
        Self { text: String::new(), last_written: None, column_count: 0, hidden }
    }

    /// Each row starts with a line break.
    pub fn text(&self) -> String {
        self.hidden.columns_line(self.column_count) + &self.text
    }

    /// Adds the next cell, in reading order. It breaks when there is no room for more.
    pub fn push(&mut self, position: Position, value: &str) -> ControlFlow<()> {
        if value.is_empty() {
            return ControlFlow::Continue(());
        }

        let previous_column = match self.last_written {
            Some(last) if last.row == position.row => last.column,
            _ => {
                self.start_row(position.row)?;
                0
            }
        };
        self.last_written = Some(position);
        self.column_count = self.column_count.max(position.column.saturating_add(1));

        let gap = position.column.saturating_sub(previous_column);
        if gap <= MAX_GAP {
            self.text.push_str(&SEPARATOR.repeat(gap as usize));
        } else {
            self.text.push_str(&format!("{SEPARATOR}[{}] ", column_name(position.column)));
        }
        self.text.push_str(value);
        ControlFlow::Continue(())
    }

    fn start_row(&mut self, row: u32) -> ControlFlow<()> {
        let is_full = self.text.len() > BYTE_BUDGET;
        let hidden = if self.hidden.has_row(row) { " (hidden)" } else { "" };
        self.text.push_str(&format!("\n{}{hidden}: ", u64::from(row) + 1));
        if is_full {
            self.text.push_str("[stopped at 8 MiB; use a script for the rest]");
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

/// `A` for 0, `Z` for 25, `AA` for 26.
pub(super) fn column_name(column: u32) -> String {
    const LETTERS: u32 = 26;
    let mut name = if column < LETTERS { String::new() } else { column_name(column / LETTERS - 1) };
    name.push(char::from(b'A' + (column % LETTERS) as u8));
    name
}
