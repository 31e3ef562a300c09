//! Keeping the cells of a Rich Text table in their columns. A merged cell is only one that has a far edge.

/// In twentieths of a point, edges that are nearer are the same.
const SAME_EDGE: u32 = 60;
const MAX_COLUMNS: usize = 64;

/// Where a cell ends in the text, and its right edge on the page.
type Cell = (usize, i32);

#[derive(Default)]
pub(super) struct Tables {
    /// Each is its rows.
    tables: Vec<Vec<Vec<Cell>>>,
    // Of the row that is being read.
    edges: Vec<i32>,
    cell_ends: Vec<usize>,
    last_row_end: usize,
}

impl Tables {
    pub fn forget_edges(&mut self) {
        self.edges.clear();
    }

    pub fn add_edge(&mut self, edge: i32) {
        self.edges.push(edge);
    }

    pub fn end_cell(&mut self, place: usize) {
        self.cell_ends.push(place);
    }

    /// `text` ends with the row's line.
    pub fn end_row(&mut self, text: &str) {
        let row = self.cell_ends.drain(..).zip(self.edges.iter().copied()).collect();
        let follows_row = text[self.last_row_end..].matches('\n').count() == 1;
        match self.tables.last_mut() {
            Some(table) if follows_row => table.push(row),
            _ => self.tables.push(vec![row]),
        }
        self.last_row_end = text.len();
    }

    /// `text`, with an empty cell for each further column that a cell covers.
    pub fn with_merged_cells(&self, text: &str) -> String {
        let mut whole = String::new();
        let mut copied = 0;
        for table in &self.tables {
            let mut grid: Vec<i32> = table.iter().flatten().map(|&(_, edge)| edge).collect();
            grid.sort_unstable();
            grid.dedup_by(|right, left| right.abs_diff(*left) < SAME_EDGE);
            if grid.len() > MAX_COLUMNS {
                continue;
            }

            for row in table {
                let mut columns_before = 0;
                for &(end, edge) in row {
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
