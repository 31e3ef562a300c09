//! Tables of data as Markdown tables. One that only lays a page out is rendered as the blocks in it.

use super::Renderer;
use crate::dom::{Node, attribute, collapse_whitespace, tag_name};

const MAX_COLUMNS: usize = 64;
/// A cell with more text than this holds a page's content, and no datum.
const MAX_CELL_BYTES: usize = 2000;

/// The texts of a row's cells. A cell that spans several places has its text in the first, and the others are empty.
type Row = Vec<String>;
/// For each column, how many more rows the cell above covers.
type RowSpans = [usize; MAX_COLUMNS];

impl Renderer<'_> {
    /// `None` for a table that is only layout.
    pub(super) fn render_data_table(&self, table: Node) -> Option<String> {
        if has_layout_markup(table) {
            return None;
        }

        let mut rows = self.read_rows(table)?;
        let width = rows.iter().map(Vec::len).max()?;
        if width <= 1 || has_single_value(&rows) {
            return None;
        }
        // The header decides how many columns a Markdown table has.
        rows.first_mut()?.resize(width, String::new());

        let mut text = String::new();
        if let Some(caption) = table.children().find(|child| tag_name(*child) == "caption") {
            text.push_str(&self.render_children(caption));
            text.push_str("\n\n");
        }
        let lines = if self.markdown { markdown_lines(&rows, width) } else { plain_lines(&rows) };
        text.push_str(&lines.join("\n"));
        Some(text)
    }

    /// The rows that have text, or `None` if one is too large for a table of data.
    fn read_rows(&self, table: Node) -> Option<Vec<Row>> {
        let mut rows = Vec::new();
        let mut sections: Vec<Node> = table.children().filter(|section| self.is_shown(*section)).collect();
        // A page shows it last, wherever it is written.
        sections.sort_by_key(|section| tag_name(*section) == "tfoot");

        for section in sections {
            let mut row_spans: RowSpans = [0; MAX_COLUMNS];
            for node in section.children().filter(|node| tag_name(*node) == "tr" && self.is_shown(*node)) {
                let row = self.read_row(node, &mut row_spans)?;
                if row.iter().any(|cell| !cell.is_empty()) {
                    rows.push(row);
                }
                row_spans = row_spans.map(|rows_left| rows_left.saturating_sub(1));
            }
        }
        Some(rows)
    }

    fn read_row(&self, node: Node, row_spans: &mut RowSpans) -> Option<Row> {
        let mut row = Row::new();
        for cell in node.children().filter(|cell| matches!(tag_name(*cell), "td" | "th")) {
            // The page gives such a cell no place.
            if self.styles.is_hidden(cell) {
                continue;
            }
            // Skip the columns that cells from above reach into.
            while row_spans.get(row.len()).is_some_and(|rows_left| *rows_left > 0) {
                row.push(String::new());
            }

            let column = row.len();
            let text = self.cell_text(cell);
            if text.len() > MAX_CELL_BYTES || column >= MAX_COLUMNS {
                return None;
            }

            let column_span = span(cell, "colspan").min(MAX_COLUMNS);
            let row_span = span(cell, "rowspan");
            for rows_left in row_spans.iter_mut().skip(column).take(column_span) {
                *rows_left = row_span;
            }

            row.push(if self.markdown { text.replace('|', "\\|") } else { text });
            row.resize(column + column_span, String::new());
        }
        Some(row)
    }

    fn cell_text(&self, cell: Node) -> String {
        if !self.is_shown(cell) {
            return String::new();
        }
        let text = self.render_part(cell);
        if !text.is_empty() {
            return collapse_whitespace(&text);
        }
        collapse_whitespace(&cell.descendants().skip(1).find_map(super::label_of_icon).unwrap_or_default())
    }
}

/// Whether it says that it is layout, or holds what cannot go on one line.
fn has_layout_markup(table: Node) -> bool {
    attribute(table, "role") == Some("presentation")
        || table.descendants().skip(1).any(|descendant| matches!(tag_name(descendant), "table" | "pre"))
}

fn has_single_value(rows: &[Row]) -> bool {
    let [only_row] = rows else {
        return false;
    };
    only_row.iter().filter(|cell| !cell.is_empty()).count() == 1
}

/// The cell's `colspan` or `rowspan`.
fn span(cell: Node, key: &str) -> usize {
    let text = attribute(cell, key).unwrap_or_default();
    let span: usize = text.trim().parse().unwrap_or(1);
    // A `rowspan` of 0 reaches to the end of its section.
    if span == 0 && key == "rowspan" { usize::MAX } else { span.max(1) }
}

fn markdown_lines(rows: &[Row], width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        lines.push(format!("| {} |", row.join(" | ")));
        if index == 0 {
            lines.push(format!("|{}", "---|".repeat(width)));
        }
    }
    lines
}

fn plain_lines(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| row.join("\t")).collect()
}
