//! A slice of a page's width that is never split, and what is drawn in it.

use std::rc::Rc;
use std::sync::Arc;

use cosmic_text::fontdb::{ID, Weight};
use krilla::text::KrillaGlyph;

use super::design::Colour;

/// How far a background reaches into the strip above. Without that, viewers would show a seam.
const BACKGROUND_OVERLAP: f32 = 0.4;

#[derive(Clone, Default)]
pub(super) struct Strip {
    pub height: f32,
    /// It is dropped at the top of a page.
    pub gap_above: f32,
    /// A page should not end after it.
    pub keeps_with_next: bool,
    /// A table's header, to repeat if this comes first on a page.
    pub table_header: Option<Rc<Strip>>,
    /// In the order in which they are drawn.
    pub elements: Vec<Element>,
}

/// Something at a place in a strip.
#[derive(Clone)]
pub(super) struct Element {
    pub area: Area,
    pub content: Content,
}

/// A rectangle, measured from the top left corner of its strip.
#[derive(Clone, Copy, Default)]
pub(super) struct Area {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

#[derive(Clone)]
pub(super) enum Content {
    /// Placed by the start of its baseline.
    Text(Rc<GlyphRun>),
    Fill(Colour),
    /// The picture with this link in the Markdown.
    Picture(String),
    /// A click here leads to this address or anchor.
    Link(Arc<str>),
    /// The heading with this index starts here.
    Anchor(usize),
}

/// Glyphs of one font, with the text that they stand for.
pub(super) struct GlyphRun {
    pub font: FontKey,
    pub font_size: f32,
    pub colour: Colour,
    /// The font has no italic of its own.
    pub is_slanted: bool,
    pub glyphs: Vec<KrillaGlyph>,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FontKey {
    pub id: ID,
    pub weight: Weight,
}

impl Area {
    /// One that starts in the corner.
    pub fn of_size(width: f32, height: f32) -> Self {
        Self { x: 0.0, y: 0.0, width, height }
    }

    pub fn moved_by(self, x: f32, y: f32) -> Self {
        Self { x: self.x + x, y: self.y + y, ..self }
    }
}

impl Strip {
    pub fn blank(height: f32) -> Self {
        Self { height, ..Self::default() }
    }

    /// A horizontal line.
    pub fn rule(width: f32, thickness: f32, colour: Colour) -> Self {
        let mut strip = Self::blank(thickness);
        strip.add(Area::of_size(width, thickness), Content::Fill(colour));
        strip
    }

    /// One below the other.
    pub fn stacked(strips: &[Self]) -> Self {
        let mut stack = Self::default();
        for strip in strips {
            stack.place(strip, 0.0, stack.height + strip.gap_above);
        }
        stack
    }

    pub fn add(&mut self, area: Area, content: Content) {
        self.elements.push(Element { area, content });
    }

    /// Draws `other` with its corner at this point, and grows to hold it.
    pub fn place(&mut self, other: &Self, x: f32, y: f32) {
        self.elements.reserve(other.elements.len());
        for element in &other.elements {
            self.add(element.area.moved_by(x, y), element.content.clone());
        }
        self.height = self.height.max(y + other.height);
    }

    pub fn move_right(&mut self, distance: f32) {
        for element in &mut self.elements {
            element.area.x += distance;
        }
    }

    pub fn add_background(&mut self, width: f32, colour: Colour) {
        let area = Area { x: 0.0, y: -BACKGROUND_OVERLAP, width, height: self.height + BACKGROUND_OVERLAP };
        self.elements.insert(0, Element { area, content: Content::Fill(colour) });
    }
}
