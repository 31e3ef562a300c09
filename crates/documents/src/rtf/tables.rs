//! Keeping the cells of a Rich Text table in their columns. A merged cell is only one that has a far edge.

/// In twentieths of a point, edges that are nearer are the same.
const SAME_EDGE: u32 = 60;
const MAX_COLUMNS: usize = 64;

/// Where a cell ends in the text, and its right edge on the page.
type Cell = (usize, i32);

struct Row {
    /// Where its line starts in the text.
    start: usize,
    left_edge: i32,
    cells: Vec<Cell>,
}

#[derive(Default)]
pub(super) struct Tables {
    /// Each is its rows.
    tables: Vec<Vec<Row>>,
    // Of the row that is being read.
    left_edge: i32,
    edges: Vec<i32>,
    cell_ends: Vec<usize>,
    last_row_end: usize,
}

impl Tables {
    pub fn forget_edges(&mut self) {
        self.edges.clear();
        self.left_edge = 0;
    }

    pub fn set_left_edge(&mut self, edge: i32) {
        self.left_edge = edge;
    }

    pub fn add_edge(&mut self, edge: i32) {
        self.edges.push(edge);
    }

    pub fn end_cell(&mut self, place: usize) {
        self.cell_ends.push(place);
    }

    /// `text` ends with the row's line.
    pub fn end_row(&mut self, text: &str) {
        let cells: Vec<Cell> = self.cell_ends.drain(..).zip(self.edges.iter().copied()).collect();
        let first_cell_end = cells.first().map_or(self.last_row_end, |&(end, _)| end);
        let start = text[..first_cell_end].rfind('\n').map_or(0, |newline| newline + 1);
        let row = Row { start: start.max(self.last_row_end), left_edge: self.left_edge, cells };
        let follows_row = text[self.last_row_end..].matches('\n').count() == 1;
        match self.tables.last_mut() {
            Some(table) if follows_row => table.push(row),
            _ => self.tables.push(vec![row]),
        }
        self.last_row_end = text.len();
    }

    /// `text`, with an empty cell for each further column that a cell covers, and each that a row starts after.
    pub fn with_merged_cells(&self, text: &str) -> String {
        let mut whole = String::new();
        let mut copied = 0;
        for table in &self.tables {
            let mut grid: Vec<i32> = table.iter().flat_map(|row| &row.cells).map(|&(_, edge)| edge).collect();
            grid.sort_unstable();
            grid.dedup_by(|right, left| right.abs_diff(*left) < SAME_EDGE);
            if grid.len() > MAX_COLUMNS {
                continue;
            }

            for row in table {
                let starts_after = |line: i32| line < row.left_edge || line.abs_diff(row.left_edge) < SAME_EDGE;
                let mut columns_before = grid.iter().take_while(|&&line| starts_after(line)).count();
                whole += &text[copied..row.start];
                whole += &"| ".repeat(columns_before);
                copied = row.start;

                for &(end, edge) in &row.cells {
                    let columns = grid.iter().take_while(|&&line| line <= edge).count();
                    whole += &text[copied..end];
                    whole += &"| ".repeat(columns.saturating_sub(columns_before + 1));
                    (copied, columns_before) = (end, columns);
                }
            }
        }
        whole + &text[copied..]
    }
}
