//! Finding the rows that make a table, and keeping each cell in its column.

use std::collections::HashSet;
use std::ops::Range;

use super::direction;
use super::layout::{Phrase, Row};
use super::rules::Cell;

/// In parts of the font's size, a gap up to this may still be a stretched space.
const WIDEST_SPACE: f64 = 1.5;
const MAX_WRAPPED_LINES: usize = 8;
const MAX_LINES_IN_GRID_ROW: usize = 3;
const MAX_TABLE_COLUMNS: usize = 60;

fn is_table_row(row: &Row) -> bool {
    let is_wide = |pair: &[Phrase]| pair[1].span.start - pair[0].span.end > pair[1].size * WIDEST_SPACE;
    let is_ruled = |pair: &[Phrase]| pair[0].is_ruled_off_from(&pair[1].words[0]);
    let is_row_of_numbers = row.len() > 2 && row.iter().all(Phrase::is_number);
    is_row_of_numbers || row.windows(2).any(|pair| is_wide(pair) || is_ruled(pair))
}

/// Which rows belong to a table. The further lines of a wrapped cell do, so that they do not cut it in two.
pub(super) fn table_rows(rows: &[Row]) -> Vec<bool> {
    let mut in_table: Vec<bool> = rows.iter().map(is_table_row).collect();
    let mut above: Option<usize> = None;
    for below in (0..rows.len()).filter(|&index| is_table_row(&rows[index])) {
        if let Some(above) = above.filter(|above| below - above <= MAX_WRAPPED_LINES + 1) {
            // Such a line lies in one column, and follows closely.
            let fits = |index: usize| {
                let (line, before) = (&rows[index][0], &rows[index - 1][0]);
                let cells_covered = |row: &Row| row.iter().filter(|cell| overlap(&cell.span, &line.span)).count();
                let is_close = line.words[0].baseline - before.words[0].baseline < line.size * 2.0;
                is_close && cells_covered(&rows[above]) <= 1 && cells_covered(&rows[below]) <= 1
            };
            if (above + 1..below).all(fits) {
                in_table[above..below].fill(true);
            }
        }
        above = Some(below);
    }
    in_table
}

/// Whether lines part nearly all of it into several rows and columns. Then even long sentences are cells.
pub(super) fn is_grid(rows: &[Row]) -> bool {
    let phrases = rows.iter().flatten();
    let cells: Vec<Cell> = phrases.clone().filter_map(|phrase| phrase.words[0].cell).collect();
    let tops: HashSet<i64> = cells.iter().filter_map(|cell| cell.top).collect();
    let has_columns = cells.iter().any(|cell| !cell.is_in_column_of(cells[0]));
    // A table with long cells only lays a page out.
    let has_short_cells = rows.len() <= tops.len() * MAX_LINES_IN_GRID_ROW;
    cells.len() * 4 > phrases.count() * 3 && tops.len() > 1 && has_columns && has_short_cells
}

/// The lines around the text in a column, unless they only frame the whole table.
fn lines_around(column: &Range<f64>, rows: &[Row]) -> Option<Cell> {
    let phrases = || rows.iter().flatten();
    let cells =
        phrases().filter(|phrase| column.contains(&phrase.span.start)).filter_map(|phrase| phrase.words[0].cell);
    // A wider one spans several columns.
    let cell = cells.min_by(|a, b| (a.right - a.left).total_cmp(&(b.right - b.left)))?;
    phrases().any(|phrase| !overlap(&phrase.span, &(cell.left..cell.right))).then_some(cell)
}

fn overlap(a: &Range<f64>, b: &Range<f64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Where each column of a table lies. Only the fuller rows count, since a heading may span several columns.
pub(super) fn columns_of(rows: &[Row]) -> Vec<Range<f64>> {
    let most = rows.iter().map(Vec::len).max().unwrap_or(0);
    let full_rows = rows.iter().filter(|row| row.len() * 4 > most * 3);
    let mut spans: Vec<&Range<f64>> = full_rows.flatten().map(|phrase| &phrase.span).collect();
    spans.sort_by(|a, b| a.start.total_cmp(&b.start));

    let mut columns: Vec<Range<f64>> = Vec::new();
    for span in spans {
        match columns.last_mut() {
            Some(column) if span.start < column.end => column.end = column.end.max(span.end),
            _ => columns.push(span.clone()),
        }
    }

    // A centred heading need not overlap the short numbers at the right edge of its column.
    let has_text_in = |row: &Row, column: &Range<f64>| row.iter().any(|phrase| column.contains(&phrase.span.start));
    let nearness = rows[0][0].size * WIDEST_SPACE;
    columns.dedup_by(|right, left| {
        let is_ruled_off = rows.iter().flatten().any(|phrase| {
            right.contains(&phrase.span.start) && phrase.words[0].rule_before.is_some_and(|rule| rule > left.end)
        });
        let is_near = right.start - left.end < nearness && !is_ruled_off;
        let shares_lines = || match (lines_around(left, rows), lines_around(right, rows)) {
            (Some(first), Some(second)) => first.is_in_column_of(second),
            _ => false,
        };
        let is_one =
            (is_near || shares_lines()) && !rows.iter().any(|row| has_text_in(row, left) && has_text_in(row, right));
        if is_one {
            left.end = right.end;
        }
        is_one
    });
    // Text that is strewn over a drawing has no columns.
    if columns.len() > MAX_TABLE_COLUMNS.min(most * 2) { Vec::new() } else { columns }
}

/// An empty cell keeps its place, or the numbers after it would seem to be another column's.
pub(super) fn table_line(row: &Row, columns: &[Range<f64>]) -> String {
    let mut cells = Vec::new();
    for phrase in row {
        let mut column = columns.iter().take_while(|column| column.end <= phrase.span.start).count();
        let is_between = columns.get(column).is_none_or(|next| !overlap(next, &phrase.span));
        if is_between && belongs_to_column_before(phrase, &columns[..column], columns.get(column)) {
            column -= 1;
        }
        cells.resize(cells.len().max(column), String::new());
        cells.push(phrase.text());
    }
    if direction::is_mostly_right_to_left(&cells.concat()) {
        cells.reverse();
    }
    cells.join(" | ").trim().into()
}

/// For a phrase between two columns. The lines around it tell best. Failing that, a number stands at the right of its
/// cell, and so may lie beyond the end of its heading.
fn belongs_to_column_before(phrase: &Phrase, before: &[Range<f64>], next: Option<&Range<f64>>) -> bool {
    let Some(previous) = before.last() else { return false };
    if let Some(cell) = phrase.words[0].cell {
        let holds = |column: &Range<f64>| overlap(column, &(cell.left..cell.right));
        if holds(previous) != next.is_some_and(holds) {
            return holds(previous);
        }
    }
    phrase.is_amount()
}
