//! The straight lines on a page: those that strike text through, and those that part the cells of a table.

use hayro::kurbo::{Affine, BezPath, PathEl, Rect, Shape};

use super::glyphs::Glyph;
use super::words::Word;

/// In points.
const MAX_THICKNESS: f64 = 2.5;
const MIN_LENGTH: f64 = 3.0;
/// A page with more is a drawing.
const MAX_RULES: usize = 4000;

/// Where the lines around a word are, to the nearest point.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub left: f64,
    pub right: f64,
    pub top: Option<i64>,
}

impl Cell {
    pub fn is_in_column_of(self, other: Self) -> bool {
        (self.left - other.left).abs() < MAX_THICKNESS && (self.right - other.right).abs() < MAX_THICKNESS
    }
}

#[derive(Default)]
pub(super) struct Rules {
    level: Vec<Rect>,
    upright: Vec<Rect>,
}

impl Rules {
    /// A line is a stroke, or a thin filled box.
    pub fn add(&mut self, path: &BezPath, transform: Affine, is_stroke: bool) {
        if self.level.len() + self.upright.len() > MAX_RULES {
            return;
        }
        if is_stroke {
            for segment in path.segments().filter_map(|segment| segment.as_line()) {
                self.add_box(transform.transform_rect_bbox(segment.bounding_box()));
            }
        } else if !path.iter().any(|element| matches!(element, PathEl::CurveTo(..) | PathEl::QuadTo(..))) {
            self.add_box(transform.transform_rect_bbox(path.bounding_box()));
        }
    }

    fn add_box(&mut self, area: Rect) {
        if area.height() <= MAX_THICKNESS && area.width() >= MIN_LENGTH {
            self.level.push(area);
        } else if area.width() <= MAX_THICKNESS && area.height() >= MIN_LENGTH {
            self.upright.push(area);
        }
    }

    /// Puts `~~` around the glyphs that a line runs through.
    pub fn mark_struck(&self, glyphs: &mut [Glyph]) {
        let mut by_height: Vec<usize> = (0..glyphs.len()).filter(|&index| glyphs[index].angle == 0).collect();
        by_height.sort_by(|&a, &b| glyphs[a].y.total_cmp(&glyphs[b].y));
        let mut is_struck = vec![false; glyphs.len()];

        for rule in &self.level {
            let height = rule.center().y;
            let first_below = by_height.partition_point(|&index| glyphs[index].y < height);
            let near = by_height[first_below..].iter().take_while(|&&index| glyphs[index].y < height + 30.0);
            let crossed: Vec<usize> = near.copied().filter(|&index| crosses(rule, &glyphs[index])).collect();
            // A line of a chart or a table goes on beyond the text.
            let text_width: f64 = crossed.iter().map(|&index| glyphs[index].width).sum();
            if text_width > rule.width() * 0.7 {
                for index in crossed {
                    is_struck[index] = true;
                }
            }
        }

        let mut start = 0;
        for stretch in is_struck.chunk_by(|a, b| a == b) {
            let mut letters =
                glyphs[start..start + stretch.len()].iter_mut().filter(|glyph| !glyph.text.trim().is_empty());
            start += stretch.len();
            if stretch[0]
                && let Some(first) = letters.next()
            {
                first.text.insert_str(0, "~~");
                letters.last().unwrap_or(first).text.push_str("~~");
            }
        }
    }

    /// Notes of each word which lines stand around it.
    pub fn mark_cells(&self, words: &mut [Word]) {
        let mut rules: Vec<&Rect> = self.upright.iter().collect();
        rules.sort_by(|a, b| a.x0.total_cmp(&b.x0));
        for word in words.iter_mut().filter(|word| word.angle == 0) {
            let middle = word.baseline - word.size * 0.3;
            let is_beside = |rule: &&&Rect| rule.y0 < middle && middle < rule.y1 && rule.height() > word.size * 0.8;
            let (before, after) = rules.split_at(rules.partition_point(|rule| rule.x0 <= word.left));
            let Some(left) = before.iter().rev().find(is_beside) else { continue };
            if word.left - left.x0 < word.size * 2.0 {
                word.rule_before = Some(left.center().x);
            }
            if let Some(right) = after.iter().find(is_beside) {
                let top = self.line_above(word.left, middle);
                word.cell = Some(Cell { left: left.center().x, right: right.center().x, top });
            }
        }
    }

    fn line_above(&self, x: f64, y: f64) -> Option<i64> {
        let above = self.level.iter().filter(|rule| rule.x0 <= x && x <= rule.x1 && rule.y1 < y);
        above.map(|rule| rule.y0.round() as i64).max()
    }
}

fn crosses(rule: &Rect, glyph: &Glyph) -> bool {
    let height_above_baseline = (glyph.y - rule.center().y) / glyph.size;
    let middle = glyph.x + glyph.width / 2.0;
    (0.17..0.45).contains(&height_above_baseline) && rule.x0 < middle && middle < rule.x1
}
