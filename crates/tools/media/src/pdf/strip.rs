//! A slice of a page's width that is never split, and what is drawn in it.

use std::rc::Rc;
use std::sync::Arc;

use cosmic_text::fontdb::{ID, Weight};
use krilla::text::KrillaGlyph;

use super::template::Colour;

/// Glyphs of one font, with the text that they stand for.
pub(super) struct Run {
    pub font: (ID, Weight),
    pub size: f32,
    pub colour: Colour,
    /// The font has no italic of its own.
    pub is_slanted: bool,
    pub glyphs: Vec<KrillaGlyph>,
    pub text: String,
}

#[derive(Clone)]
pub(super) enum Ink {
    /// Placed by the start of its baseline.
    Text(Rc<Run>),
    Fill(Colour),
    Picture(String),
    Link(Arc<str>),
    /// The heading of this number starts here.
    Anchor(usize),
}

#[derive(Clone)]
pub(super) struct Mark {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub ink: Ink,
}

#[derive(Clone, Default)]
pub(super) struct Strip {
    pub height: f32,
    /// Space above it, which is dropped at the top of a page.
    pub gap: f32,
    pub keeps_with_next: bool,
    /// A table's head, to repeat if this comes first on a page.
    pub head: Option<Rc<Strip>>,
    pub marks: Vec<Mark>,
}

impl Mark {
    pub fn new([x, y, width, height]: [f32; 4], ink: Ink) -> Self {
        Self { x, y, width, height, ink }
    }
}

impl Strip {
    pub fn blank(height: f32) -> Self {
        Self { height, ..Self::default() }
    }

    /// Draws `other` with its corner at this point, and grows to hold it.
    pub fn place(&mut self, other: &Self, x: f32, y: f32) {
        self.marks.extend(other.marks.iter().map(|mark| Mark { x: mark.x + x, y: mark.y + y, ..mark.clone() }));
        self.height = self.height.max(y + other.height);
    }

    /// One below the other.
    pub fn stacked(strips: &[Self]) -> Self {
        let mut stack = Self::default();
        strips.iter().for_each(|strip| stack.place(strip, 0.0, stack.height + strip.gap));
        stack
    }

    pub fn shift(&mut self, x: f32) {
        self.marks.iter_mut().for_each(|mark| mark.x += x);
    }

    /// Colours its ground. That reaches a little into the strip above, or viewers would show a seam.
    pub fn shade(&mut self, x: f32, width: f32, colour: Colour) {
        self.marks.insert(0, Mark::new([x, -0.4, width, self.height + 0.4], Ink::Fill(colour)));
    }
}
