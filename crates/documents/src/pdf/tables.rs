//! Finding the rows that make a table, and keeping each cell in its column.

use std::ops::Range;

use super::direction;
use super::layout::{Phrase, Row};

/// In parts of the font's size, a gap up to this may still be a stretched space.
const WIDEST_SPACE: f64 = 1.5;
const MAX_WRAPPED_LINES: usize = 8;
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
        let is_one = right.start - left.end < nearness
            && !is_ruled_off
            && !rows.iter().any(|row| has_text_in(row, left) && has_text_in(row, right));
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
        // A number stands at the right of its cell, and so may lie beyond the end of its heading.
        let is_between = columns.get(column).is_none_or(|next| !overlap(next, &phrase.span));
        if is_between && phrase.is_number() {
            column = column.saturating_sub(1);
        }
        cells.resize(cells.len().max(column), String::new());
        cells.push(phrase.text());
    }
    if direction::is_mostly_right_to_left(&cells.concat()) {
        cells.reverse();
    }
    cells.join(" | ").trim().into()
}
