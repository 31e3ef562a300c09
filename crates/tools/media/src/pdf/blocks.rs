//! Each kind of block as strips.

use cosmic_text::{Align, Family};

use super::Pictures;
use super::markdown::{Block, Kind, plain, words};
use super::strip::{Ink, Mark, Strip};
use super::template::{MUTED, RULE, SHADE, Template};
use super::text::{Look, Setter};

const LIST_INDENT: f32 = 20.0;
const QUOTE_INDENT: f32 = 14.0;
const CODE_PADDING: f32 = 7.0;
const HEADING_SCALES: [f32; 6] = [1.9, 1.42, 1.16, 1.0, 1.0, 1.0];
const POINTS_A_PIXEL: f32 = 0.75;

pub(super) fn rule(width: f32, thickness: f32, colour: [u8; 3]) -> Strip {
    Strip { marks: vec![Mark::new([0.0, 0.0, width, thickness], Ink::Fill(colour))], ..Strip::blank(thickness) }
}

impl Setter {
    pub fn heading_look(&self, size: f32) -> Look {
        let family = if self.design.template == Template::Letter { Family::Serif } else { Family::SansSerif };
        Look { size, leading: 1.3, family, is_bold: true, colour: self.design.accent, align: None }
    }

    fn code(&mut self, text: &str, width: f32) -> Vec<Strip> {
        let look = Look { size: self.design.size * 0.84, family: Family::Monospace, ..self.body() };
        let mut strips = self.lines(&plain(text.trim_end()), look, width - 2.0 * CODE_PADDING);
        strips.last_mut().into_iter().for_each(|last| last.height += CODE_PADDING);
        strips.insert(0, Strip { keeps_with_next: true, ..Strip::blank(CODE_PADDING) });
        for strip in &mut strips {
            strip.shift(CODE_PADDING);
            strip.shade(0.0, width, SHADE);
        }
        strips
    }

    fn picture(&mut self, block: &Block, link: &str, pictures: &Pictures, room: f32) -> Vec<Strip> {
        let caption = Look { size: self.design.size * 0.85, colour: MUTED, align: Some(Align::Center), ..self.body() };
        let Some(picture) = pictures.get(link) else {
            return self.lines(&plain(&format!("[picture: {}]", words(&block.spans))), caption, room);
        };
        let (width, height) = (picture.size.0 as f32, picture.size.1 as f32);
        let scale = POINTS_A_PIXEL.min(room / width).min(self.design.depth() * 0.8 / height);
        let (width, height) = (width * scale, height * scale);
        let marks = vec![Mark::new([(room - width) / 2.0, 0.0, width, height], Ink::Picture(link.into()))];
        let mut strips = vec![Strip { marks, keeps_with_next: !block.spans.is_empty(), ..Strip::blank(height + 4.0) }];
        strips.extend(self.lines(&block.spans, caption, room).into_iter().filter(|_| !block.spans.is_empty()));
        strips
    }

    /// `before` is the block above it.
    pub fn strips(&mut self, block: &Block, before: Option<&Block>, pictures: &Pictures) -> Vec<Strip> {
        let (size, measure) = (self.design.size, self.design.measure());
        let indent = (block.lists as f32 * LIST_INDENT + block.quotes as f32 * QUOTE_INDENT).min(measure / 2.0);
        let (width, body) = (measure - indent, self.body());
        let (mut strips, gap) = match &block.kind {
            Kind::Paragraph => {
                let look = if block.quotes > 0 { Look { colour: MUTED, ..body } } else { body };
                let follows_item = block.marker.is_some() && before.is_some_and(|before| before.lists > 0);
                (self.lines(&block.spans, look, width), if follows_item { 0.2 } else { 0.75 })
            }
            Kind::Heading(level) => {
                let scale = HEADING_SCALES[(level - 1).min(5)];
                let mut strips = self.lines(&block.spans, self.heading_look(size * scale), width);
                strips.iter_mut().for_each(|strip| strip.keeps_with_next = true);
                (strips, 0.5 + scale * 0.8)
            }
            Kind::Code => (self.code(&words(&block.spans), width), 0.9),
            Kind::Rule => (vec![Strip { height: size * 0.6, ..rule(width, 0.6, RULE) }], 1.3),
            Kind::Picture(link) => (self.picture(block, link, pictures, width), 1.0),
            Kind::Table(sides, rows) => (self.table(sides, rows, width), 1.0),
        };
        // A list in a quote has its markers inside the bar.
        let hanging = if block.is_listed_in_quote { block.lists as f32 * LIST_INDENT } else { 0.0 };
        let continued_quotes = before.map_or(0, |before| before.quotes);
        for (at, strip) in strips.iter_mut().enumerate() {
            strip.shift(indent);
            strip.gap = if at == 0 { gap * size } else { 0.0 };
            for level in 0..block.quotes.min(8) {
                let above = if level < continued_quotes { strip.gap } else { 0.0 };
                let bar = [
                    (indent - (level + 1) as f32 * QUOTE_INDENT - hanging).max(0.0),
                    -above,
                    2.5,
                    strip.height + above + 0.3,
                ];
                strip.marks.push(Mark::new(bar, Ink::Fill(RULE)));
            }
        }
        if let Some((marker, first)) = block.marker.as_deref().map(plain).zip(strips.first_mut()) {
            let mut marked = Strip::stacked(&self.lines(&marker, body, measure));
            marked.shift(indent - 6.0 - self.width(&marker, body));
            first.marks.splice(..0, marked.marks);
        }
        strips
    }
}
