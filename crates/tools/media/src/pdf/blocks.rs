//! Each kind of block as strips.

use cosmic_text::{Align, Family};

use super::Pictures;
use super::design::{MUTED, RULE, SHADE};
use super::markdown::{Block, BlockKind, Span, plain_spans, text_of};
use super::strip::{Area, Content, Strip};
use super::text::{TextStyle, Typesetter};

const LIST_INDENT: f32 = 20.0;
/// Between an item's marker and its text.
const MARKER_GAP: f32 = 6.0;

const QUOTE_INDENT: f32 = 14.0;
const QUOTE_BAR_WIDTH: f32 = 2.5;
/// How far a bar reaches into the strip below, so that it shows no seam.
const QUOTE_BAR_OVERLAP: f32 = 0.3;
const MAX_QUOTE_BARS: usize = 8;

const CODE_PADDING: f32 = 7.0;
const RULE_THICKNESS: f32 = 0.6;

const POINTS_PER_PIXEL: f32 = 0.75;
/// As a share of the height between the margins.
const MAX_PICTURE_HEIGHT: f32 = 0.8;
/// Between a picture and its caption.
const CAPTION_GAP: f32 = 4.0;

// These are multiples of the size of running text.
const CODE_SCALE: f32 = 0.84;
const CAPTION_SCALE: f32 = 0.85;
const RULE_HEIGHT_SCALE: f32 = 0.6;

fn heading_scale(level: usize) -> f32 {
    match level {
        1 => 1.9,
        2 => 1.42,
        3 => 1.16,
        _ => 1.0,
    }
}

/// The space above a block, as a multiple of the size of running text.
fn gap_scale(block: &Block, previous: Option<&Block>) -> f32 {
    let continues_list = block.marker.is_some() && previous.is_some_and(|previous| previous.list_depth > 0);
    match block.kind {
        BlockKind::Paragraph if continues_list => 0.2,
        BlockKind::Paragraph => 0.75,
        BlockKind::Heading { level } => 0.5 + heading_scale(level) * 0.8,
        BlockKind::Code => 0.9,
        BlockKind::Rule => 1.3,
        BlockKind::Picture { .. } | BlockKind::Table(_) => 1.0,
    }
}

impl Typesetter {
    /// `previous` is the block above it.
    pub fn block(&mut self, block: &Block, previous: Option<&Block>, pictures: &Pictures) -> Vec<Strip> {
        let full_width = self.design.content_width();
        let wanted_indent = block.list_depth as f32 * LIST_INDENT + block.quote_depth as f32 * QUOTE_INDENT;
        let indent = wanted_indent.min(full_width / 2.0);
        let width = full_width - indent;

        let mut strips = match &block.kind {
            BlockKind::Paragraph => self.paragraph(block, width),
            BlockKind::Heading { level } => self.heading(&block.spans, *level, width),
            BlockKind::Code => self.code(&text_of(&block.spans), width),
            BlockKind::Rule => vec![self.horizontal_rule(width)],
            BlockKind::Picture { link } => self.picture(link, &block.spans, pictures, width),
            BlockKind::Table(table) => self.table(table, width),
        };

        if let Some(first) = strips.first_mut() {
            first.gap_above = gap_scale(block, previous) * self.design.font_size;
        }
        for strip in &mut strips {
            strip.move_right(indent);
            add_quote_bars(strip, block, previous, indent);
        }
        if let Some(marker) = &block.marker
            && let Some(first) = strips.first_mut()
        {
            self.add_marker(first, marker, indent);
        }
        strips
    }

    fn paragraph(&mut self, block: &Block, width: f32) -> Vec<Strip> {
        let mut style = self.body_style();
        if block.quote_depth > 0 {
            style.colour = MUTED;
        }
        self.lines(&block.spans, style, width)
    }

    fn heading(&mut self, spans: &[Span], level: usize, width: f32) -> Vec<Strip> {
        let style = self.heading_style(heading_scale(level));
        let mut strips = self.lines(spans, style, width);
        for strip in &mut strips {
            strip.keeps_with_next = true;
        }
        strips
    }

    fn code(&mut self, text: &str, width: f32) -> Vec<Strip> {
        let font_size = self.design.font_size * CODE_SCALE;
        let style = TextStyle { font_size, family: Family::Monospace, ..self.body_style() };
        let mut strips = self.plain_lines(text.trim_end(), style, width - 2.0 * CODE_PADDING);

        if let Some(last) = strips.last_mut() {
            last.height += CODE_PADDING;
        }
        strips.insert(0, Strip { keeps_with_next: true, ..Strip::blank(CODE_PADDING) });
        for strip in &mut strips {
            strip.move_right(CODE_PADDING);
            strip.add_background(width, SHADE);
        }
        strips
    }

    fn horizontal_rule(&self, width: f32) -> Strip {
        let height = self.design.font_size * RULE_HEIGHT_SCALE;
        Strip { height, ..Strip::rule(width, RULE_THICKNESS, RULE) }
    }

    /// The picture, centred above its caption. Of one that could not be loaded, only the caption is shown.
    fn picture(&mut self, link: &str, caption: &[Span], pictures: &Pictures, width: f32) -> Vec<Strip> {
        let font_size = self.design.font_size * CAPTION_SCALE;
        let caption_style = TextStyle { font_size, colour: MUTED, align: Some(Align::Center), ..self.body_style() };
        let Some(picture) = pictures.get(link) else {
            let placeholder = format!("[picture: {}]", text_of(caption));
            return self.plain_lines(&placeholder, caption_style, width);
        };

        let area = self.picture_area(picture.size, width);
        let mut strip = Strip::blank(area.height + CAPTION_GAP);
        strip.add(area, Content::Picture(link.into()));
        if caption.is_empty() {
            return vec![strip];
        }

        strip.keeps_with_next = true;
        let mut strips = vec![strip];
        strips.extend(self.lines(caption, caption_style, width));
        strips
    }

    /// Where a picture goes: centred in `room`, and scaled down if it would not fit.
    fn picture_area(&self, (pixels_across, pixels_down): (u32, u32), room: f32) -> Area {
        let scale_to_fit_width = room / pixels_across as f32;
        let scale_to_fit_height = self.design.content_height() * MAX_PICTURE_HEIGHT / pixels_down as f32;
        let scale = POINTS_PER_PIXEL.min(scale_to_fit_width).min(scale_to_fit_height);

        let width = pixels_across as f32 * scale;
        let height = pixels_down as f32 * scale;
        Area { x: (room - width) / 2.0, y: 0.0, width, height }
    }

    /// Puts an item's bullet or number left of `indent`. It is drawn first, so that copied text has it first.
    fn add_marker(&mut self, strip: &mut Strip, marker: &str, indent: f32) {
        let spans = plain_spans(marker);
        let style = self.body_style();
        let lines = self.lines(&spans, style, self.design.content_width());

        let mut marker = Strip::stacked(&lines);
        marker.move_right(indent - MARKER_GAP - self.natural_width(&spans, style));
        strip.elements.splice(..0, marker.elements);
    }
}

/// Draws a bar left of `strip` for each quote that its block is in.
fn add_quote_bars(strip: &mut Strip, block: &Block, previous: Option<&Block>, indent: f32) {
    // A list in a quote has its markers inside the bar.
    let list_indent = if block.has_lists_inside_quote { block.list_depth as f32 * LIST_INDENT } else { 0.0 };
    let continued_quotes = previous.map_or(0, |previous| previous.quote_depth);

    for level in 0..block.quote_depth.min(MAX_QUOTE_BARS) {
        // The bar of a quote that goes on from the block above also spans the gap between them.
        let reach_above = if level < continued_quotes { strip.gap_above } else { 0.0 };
        let x = indent - (level + 1) as f32 * QUOTE_INDENT - list_indent;
        let bar = Area {
            x: x.max(0.0),
            y: -reach_above,
            width: QUOTE_BAR_WIDTH,
            height: strip.height + reach_above + QUOTE_BAR_OVERLAP,
        };
        strip.add(bar, Content::Fill(RULE));
    }
}
