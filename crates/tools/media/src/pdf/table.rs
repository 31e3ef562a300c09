//! A table as strips. It breaks between rows, and inside one only if that is very tall.

use std::rc::Rc;

use cosmic_text::{Align, Family};
use pulldown_cmark::Alignment;

use super::blocks::rule;
use super::markdown::Row;
use super::strip::Strip;
use super::template::{PAPER, RULE, SHADE, Template};
use super::text::{Look, Setter};

/// Narrow columns get what they want, and the wide ones share the rest.
fn share(wanted: &[f32], room: f32) -> Vec<f32> {
    let mut order: Vec<usize> = (0..wanted.len()).collect();
    order.sort_by(|&a, &b| wanted[a].total_cmp(&wanted[b]));
    let (mut widths, mut left) = (wanted.to_vec(), room);
    for (done, column) in order.into_iter().enumerate() {
        widths[column] = wanted[column].min(left / (wanted.len() - done) as f32);
        left -= widths[column];
    }
    widths.iter().map(|width| width + left / wanted.len() as f32).collect()
}

impl Setter {
    fn row(&mut self, row: &Row, columns: &[(f32, Option<Align>)], look: Look) -> Vec<Strip> {
        let (padding, mut strips, mut x) = (look.size / 2.0, Vec::new(), 0.0);
        for (cell, &(width, align)) in row.iter().zip(columns) {
            let lines = self.lines(cell, Look { align, ..look }, width - 2.0 * padding);
            strips.resize(strips.len().max(lines.len()), Strip::default());
            strips.iter_mut().zip(&lines).for_each(|(strip, line)| strip.place(line, x + padding, 0.0));
            x += width;
        }
        strips.insert(0, Strip::blank(padding * 0.8));
        strips.push(Strip::blank(padding * 0.8));
        strips.iter_mut().for_each(|strip| strip.keeps_with_next = true);
        strips
    }

    pub fn table(&mut self, sides: &[Alignment], rows: &[Row], width: f32) -> Vec<Strip> {
        let size = (self.design.size * 0.9).min(width / sides.len() as f32 / 6.0).max(4.0);
        let body = Look { size, leading: 1.35, family: Family::SansSerif, ..self.body() };
        let (ground, colour) = match self.design.template {
            Template::Report => (self.design.accent, PAPER),
            _ => (SHADE, body.colour),
        };
        let look = |row: usize| if row == 0 { Look { is_bold: true, colour, ..body } } else { body };
        let mut wanted = vec![0.0_f32; sides.len()];
        for (at, row) in rows.iter().enumerate() {
            wanted
                .iter_mut()
                .zip(row)
                .for_each(|(most, cell)| *most = most.max(self.width(cell, look(at)) + size + 1.0));
        }
        let aligns = sides.iter().map(|side| match side {
            Alignment::Center => Some(Align::Center),
            Alignment::Right => Some(Align::Right),
            _ => None,
        });
        let columns: Vec<_> = share(&wanted, width).into_iter().zip(aligns).collect();
        let (mut strips, mut head) = (Vec::new(), None);
        for (at, row) in rows.iter().enumerate() {
            let mut lines = self.row(row, &columns, look(at));
            if at == 0 {
                lines.iter_mut().for_each(|strip| strip.shade(0.0, width, ground));
                head = Some(Rc::new(Strip::stacked(&lines))).filter(|head| head.height < self.design.depth() / 4.0);
            } else {
                lines.push(rule(width, 0.5, RULE));
                lines.iter_mut().for_each(|strip| strip.head = head.clone());
            }
            strips.extend(lines);
        }
        strips
    }
}
