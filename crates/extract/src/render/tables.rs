//! Tables of data as Markdown tables. One that only lays a page out is rendered as the blocks in it.

use crate::dom::{Node, attribute, name};
use crate::render::Renderer;

const MAX_COLUMNS: usize = 64;
/// A cell with more text than this holds a page's content, and no datum.
const MAX_CELL_BYTES: usize = 2000;

impl Renderer<'_> {
    /// `None` for a table that is only layout.
    pub fn table(&self, table: Node) -> Option<String> {
        if attribute(table, "role") == Some("presentation")
            || table.descendants().skip(1).any(|inner| matches!(name(inner), "table" | "pre"))
        {
            return None;
        }
        let sections = table.children().filter(|section| self.shows(*section));
        let rows = sections.flat_map(|section| section.children()).filter(|row| name(*row) == "tr" && self.shows(*row));
        // For each column, how many more rows the cell above covers.
        let (mut grid, mut covered) = (Vec::<Vec<String>>::new(), [0; MAX_COLUMNS]);
        for row in rows {
            let mut cells = Vec::new();
            for cell in row.children().filter(|cell| matches!(name(*cell), "td" | "th")) {
                let span = |key| {
                    attribute(cell, key).and_then(|span| span.parse::<usize>().ok()).unwrap_or(1).clamp(1, MAX_COLUMNS)
                };
                while covered.get(cells.len()).is_some_and(|rows| *rows > 0) {
                    cells.push(String::new());
                }
                let text = if self.shows(cell) {
                    self.inside(cell).split_whitespace().collect::<Vec<_>>().join(" ")
                } else {
                    String::new()
                };
                if text.len() > MAX_CELL_BYTES || cells.len() >= MAX_COLUMNS {
                    return None;
                }
                covered.iter_mut().skip(cells.len()).take(span("colspan")).for_each(|rows| *rows = span("rowspan"));
                cells.push(if self.markdown { text.replace('|', "\\|") } else { text });
                cells.resize(cells.len() + span("colspan") - 1, String::new());
            }
            covered = covered.map(|rows| rows.saturating_sub(1));
            grid.extend(cells.iter().any(|cell| !cell.is_empty()).then_some(cells));
        }
        if grid.len() == 1 && grid[0].iter().filter(|cell| !cell.is_empty()).count() == 1 {
            return None;
        }
        let width = grid.iter().map(Vec::len).max().filter(|width| *width > 1)?;
        grid[0].resize(width, String::new());
        let mut lines: Vec<String> = grid
            .iter()
            .map(|cells| if self.markdown { format!("| {} |", cells.join(" | ")) } else { cells.join("\t") })
            .collect();
        if self.markdown {
            lines.insert(1, format!("|{}", "---|".repeat(width)));
        }
        let caption =
            table.children().find(|child| name(*child) == "caption").map(|caption| self.inside(caption) + "\n\n");
        Some(caption.unwrap_or_default() + &lines.join("\n"))
    }
}
