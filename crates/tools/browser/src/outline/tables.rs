//! Counting the bars between a table's cells. An empty cell keeps its place, or a number would seem to be another column's.

const MAX_COLUMNS: usize = 100;

#[derive(Default)]
pub(super) struct Table {
    /// Where the next cell starts.
    next_column: usize,
    /// That of the current cell.
    column: usize,
    bars_written: usize,
    /// Whether any cell of this row has had some.
    has_content: bool,
    /// For each column, how many rows a cell still covers.
    covered: Vec<usize>,
}

impl Table {
    pub fn start_cell(&mut self, columns: usize, rows: usize) {
        while self.covered.get(self.next_column).is_some_and(|&rows_left| rows_left > 0) {
            self.next_column += 1;
        }
        self.column = self.next_column;
        self.next_column += columns.clamp(1, MAX_COLUMNS);
        if rows > 1 && self.column < MAX_COLUMNS {
            self.covered.resize(self.covered.len().max(self.next_column), 0);
            self.covered[self.column..self.next_column].fill(rows);
        }
    }

    pub fn has_skipped_cells(&self) -> bool {
        self.column - self.bars_written > 1 || (self.column > 0 && !self.has_content)
    }

    /// How many must come before the current cell's content.
    pub fn take_bars(&mut self) -> usize {
        self.has_content = true;
        self.column - std::mem::replace(&mut self.bars_written, self.column)
    }

    pub fn end_row(&mut self) {
        let covered = self.covered.iter().map(|rows_left| rows_left.saturating_sub(1)).collect();
        *self = Self { covered, ..Self::default() };
    }
}

pub(super) fn is_table(role: &str) -> bool {
    matches!(role, "table" | "grid" | "treegrid" | "LayoutTable")
}

pub(super) fn is_row(role: &str) -> bool {
    matches!(role, "row" | "LayoutTableRow")
}

pub(super) fn is_cell(role: &str) -> bool {
    is_cell_of_data(role) || role == "LayoutTableCell"
}

pub(super) fn is_cell_of_data(role: &str) -> bool {
    matches!(role, "cell" | "gridcell" | "columnheader" | "rowheader")
}
