//! A table as strips. It breaks between rows, and inside one only if that is very tall.

use std::rc::Rc;

use cosmic_text::{Align, Family};
use pulldown_cmark::Alignment;

use super::design::{Colour, RULE, SHADE, Template, WHITE};
use super::markdown::{Cell, Table};
use super::strip::Strip;
use super::text::{TextStyle, Typesetter};

/// The size of a table's text, as a multiple of that of running text.
const FONT_SCALE: f32 = 0.9;
/// The text shrinks until an average column is this many times as wide as the font size.
const MIN_COLUMN_EMS: f32 = 6.0;
const MIN_FONT_SIZE: f32 = 4.0;
const LEADING: f32 = 1.35;
/// The padding above and below a cell, as a share of that at its sides.
const VERTICAL_PADDING_SHARE: f32 = 0.8;
/// Added to the width of a cell, so that rounding does not break its line.
const WIDTH_SLACK: f32 = 1.0;
const RULE_THICKNESS: f32 = 0.5;
/// A header is repeated on later pages only if it takes less than this share of one.
const MAX_REPEATED_HEADER_SHARE: f32 = 0.25;

struct Column {
    width: f32,
    align: Option<Align>,
}

struct TableStyle {
    header: TextStyle,
    header_background: Colour,
    body: TextStyle,
}

impl Typesetter {
    pub fn table(&mut self, table: &Table, width: f32) -> Vec<Strip> {
        let Some((header_row, body_rows)) = table.rows.split_first() else { return Vec::new() };
        let style = self.table_style(table.alignments.len(), width);
        let columns = self.columns(table, &style, width);

        let mut strips = self.row(header_row, &columns, style.header);
        for strip in &mut strips {
            strip.add_background(width, style.header_background);
        }
        let header = Strip::stacked(&strips);
        let is_repeated = header.height < self.design.content_height() * MAX_REPEATED_HEADER_SHARE;
        let repeated_header = if is_repeated { Some(Rc::new(header)) } else { None };

        for row in body_rows {
            let mut row_strips = self.row(row, &columns, style.body);
            row_strips.push(Strip::rule(width, RULE_THICKNESS, RULE));
            for strip in &mut row_strips {
                strip.table_header = repeated_header.clone();
            }
            strips.extend(row_strips);
        }
        strips
    }

    fn table_style(&self, column_count: usize, width: f32) -> TableStyle {
        let size_that_fits = width / column_count as f32 / MIN_COLUMN_EMS;
        let font_size = (self.design.font_size * FONT_SCALE).min(size_that_fits).max(MIN_FONT_SIZE);
        let body = TextStyle { font_size, leading: LEADING, family: Family::SansSerif, ..self.body_style() };

        let mut style = TableStyle { header: TextStyle { is_bold: true, ..body }, header_background: SHADE, body };
        if self.design.template == Template::Report {
            style.header.colour = WHITE;
            style.header_background = self.design.accent;
        }
        style
    }

    fn columns(&mut self, table: &Table, style: &TableStyle, width: f32) -> Vec<Column> {
        let mut wanted_widths = vec![0.0_f32; table.alignments.len()];
        for (index, row) in table.rows.iter().enumerate() {
            let text_style = if index == 0 { style.header } else { style.body };
            let padding = 2.0 * side_padding(text_style);
            for (wanted, cell) in wanted_widths.iter_mut().zip(row) {
                let cell_width = self.natural_width(cell, text_style) + padding + WIDTH_SLACK;
                *wanted = wanted.max(cell_width);
            }
        }

        let mut columns = Vec::new();
        for (wanted, alignment) in wanted_widths.into_iter().zip(&table.alignments) {
            let align = match alignment {
                Alignment::Center => Some(Align::Center),
                Alignment::Right => Some(Align::Right),
                Alignment::Left | Alignment::None => None,
            };
            columns.push(Column { width: wanted, align });
        }
        fit_columns(&mut columns, width);
        columns
    }

    /// A strip for each line of its tallest cell, between two of padding.
    fn row(&mut self, cells: &[Cell], columns: &[Column], style: TextStyle) -> Vec<Strip> {
        let padding = side_padding(style);
        let mut strips = Vec::new();
        let mut x = 0.0;
        for (cell, column) in cells.iter().zip(columns) {
            let cell_style = TextStyle { align: column.align, ..style };
            let lines = self.lines(cell, cell_style, column.width - 2.0 * padding);
            if lines.len() > strips.len() {
                strips.resize(lines.len(), Strip::default());
            }
            for (strip, line) in strips.iter_mut().zip(&lines) {
                strip.place(line, x + padding, 0.0);
            }
            x += column.width;
        }

        let vertical_padding = padding * VERTICAL_PADDING_SHARE;
        strips.insert(0, Strip::blank(vertical_padding));
        strips.push(Strip::blank(vertical_padding));
        for strip in &mut strips {
            strip.keeps_with_next = true;
        }
        strips
    }
}

fn side_padding(style: TextStyle) -> f32 {
    style.font_size / 2.0
}

/// Makes the widths add up to `room`. Narrow columns get what they want, and the wide ones share the rest.
fn fit_columns(columns: &mut [Column], room: f32) {
    let count = columns.len();
    let mut narrowest_first: Vec<&mut Column> = columns.iter_mut().collect();
    narrowest_first.sort_by(|a, b| a.width.total_cmp(&b.width));

    let mut room_left = room;
    for (done, column) in narrowest_first.into_iter().enumerate() {
        let fair_share = room_left / (count - done) as f32;
        column.width = column.width.min(fair_share);
        room_left -= column.width;
    }
    for column in columns {
        column.width += room_left / count as f32;
    }
}
