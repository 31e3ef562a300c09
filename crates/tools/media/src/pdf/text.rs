//! Styled text to lines. cosmic-text shapes it, breaks it, orders right-to-left text, and finds a font for each script.

use std::collections::BTreeSet;

use cosmic_text::{
    Align, Attrs, Buffer, CacheKeyFlags, Family, FontSystem, LayoutGlyph, LayoutRun, Metrics, Shaping, Style, Weight,
};
use krilla::text::{GlyphId, KrillaGlyph};
use toolrack_api::{Result, bail};

use super::markdown::Span;
use super::strip::{Ink, Mark, Run, Strip};
use super::template::{Colour, Design, INK, LINK};

const SANS: &str = "Noto Sans,Inter,Helvetica Neue,Liberation Sans,Arial,DejaVu Sans";
const SERIF: &str = "Noto Serif,Charter,Georgia,Liberation Serif,DejaVu Serif";
const MONO: &str = "Noto Sans Mono,Menlo,DejaVu Sans Mono,Liberation Mono";

/// How a block's text is set, before the styles of its spans.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub size: f32,
    /// The height of a line, as a multiple of `size`.
    pub leading: f32,
    pub family: Family<'static>,
    pub is_bold: bool,
    pub colour: Colour,
    /// By default the side on which its script starts.
    pub align: Option<Align>,
}

pub(super) struct Setter {
    pub fonts: FontSystem,
    pub design: Design,
    pub missing: BTreeSet<char>,
}

/// The marks of glyphs that share a font, a span and a direction.
fn marks(glyphs: &[LayoutGlyph], line: &LayoutRun, span: &Span, look: Look) -> Vec<Mark> {
    let mut glyphs: Vec<_> = glyphs.iter().collect();
    if glyphs[0].x > glyphs[glyphs.len() - 1].x {
        glyphs.reverse();
    }
    let (first, last) = (glyphs[0], glyphs[glyphs.len() - 1]);
    let (start, end) =
        glyphs.iter().fold((usize::MAX, 0), |(start, end), one| (start.min(one.start), end.max(one.end)));
    let (size, baseline, width) = (first.font_size, line.line_y - line.line_top, last.x + last.w - first.x);
    let placed = glyphs.iter().enumerate().map(|(at, glyph)| {
        let advance = glyphs.get(at + 1).map_or(glyph.w, |next| next.x - glyph.x) / size;
        let (id, range) = (GlyphId::new(glyph.glyph_id.into()), glyph.start - start..glyph.end - start);
        KrillaGlyph::new(id, advance, glyph.x_offset, glyph.y_offset, 0.0, range, None)
    });
    let colour = if span.link.is_some() { LINK } else { look.colour };
    let run = Run {
        font: (first.font_id, first.font_weight),
        size,
        colour,
        is_slanted: first.cache_key_flags.contains(CacheKeyFlags::FAKE_ITALIC),
        glyphs: placed.collect(),
        text: line.text.get(start..end).unwrap_or_default().into(),
    };
    let mut marks = vec![Mark::new([first.x, baseline, width, 0.0], Ink::Text(run.into()))];
    marks.extend(span.is_struck.then(|| Mark::new([first.x, baseline - size * 0.3, width, 0.6], Ink::Fill(colour))));
    marks.extend(span.link.clone().map(|link| Mark::new([first.x, 0.0, width, line.line_height], Ink::Link(link))));
    marks
}

impl Setter {
    pub fn new(design: Design) -> Result<Self> {
        let mut fonts = FontSystem::new();
        let families: Vec<_> = fonts.db().faces().filter_map(|face| Some(face.families.first()?.0.clone())).collect();
        let installed = |wanted: &str| wanted.split(',').find_map(|name| families.iter().find(|known| *known == name));
        let Some(sans) = installed(SANS).or(families.first()) else {
            bail!(Unavailable, "this machine has no font; install one, such as fonts-noto-core");
        };
        fonts.db_mut().set_sans_serif_family(sans);
        fonts.db_mut().set_serif_family(installed(SERIF).unwrap_or(sans));
        fonts.db_mut().set_monospace_family(installed(MONO).unwrap_or(sans));
        Ok(Self { fonts, design, missing: BTreeSet::new() })
    }

    /// The look of running text.
    pub fn body(&self) -> Look {
        let family = if self.design.has_serifs { Family::Serif } else { Family::SansSerif };
        Look { size: self.design.size, leading: 1.5, family, is_bold: false, colour: INK, align: None }
    }

    fn shaped(&mut self, spans: &[Span], look: Look, width: Option<f32>) -> Buffer {
        let metrics = Metrics::new(look.size, look.size * look.leading);
        let texts: Vec<_> = spans.iter().map(|span| span.text.replace('\t', "    ")).collect();
        let styled = spans.iter().zip(&texts).enumerate().map(|(at, (span, text))| {
            let attrs = Attrs::new()
                .metadata(at)
                .family(if span.is_code { Family::Monospace } else { look.family })
                .weight(if span.is_bold || look.is_bold { Weight::BOLD } else { Weight::NORMAL })
                .style(if span.is_italic { Style::Italic } else { Style::Normal });
            let smaller = Metrics { font_size: look.size * 0.9, ..metrics };
            (&**text, if span.is_code { attrs.metrics(smaller) } else { attrs })
        });
        let mut buffer = Buffer::new_empty(metrics);
        buffer.set_size(width, None);
        buffer.set_rich_text(styled, &Attrs::new().family(look.family), Shaping::Advanced, look.align);
        buffer.shape_until_scroll(&mut self.fonts, false);
        buffer
    }

    /// Its width if no line is broken.
    pub fn width(&mut self, spans: &[Span], look: Look) -> f32 {
        self.shaped(spans, look, None).layout_runs().map(|line| line.line_w).fold(0.0, f32::max)
    }

    /// A strip for each line. No page gets just the first or the last of them.
    pub fn lines(&mut self, spans: &[Span], look: Look, width: f32) -> Vec<Strip> {
        let (buffer, mut strips) = (self.shaped(spans, look, Some(width.max(look.size))), Vec::new());
        for line in buffer.layout_runs() {
            let unknown = line.glyphs.iter().filter(|glyph| glyph.glyph_id == 0);
            self.missing.extend(unknown.filter_map(|glyph| line.text.get(glyph.start..)?.chars().next()));
            let runs =
                line.glyphs.chunk_by(|a, b| (a.font_id, a.metadata, a.level) == (b.font_id, b.metadata, b.level));
            let marks = runs.filter_map(|run| Some(marks(run, &line, spans.get(run[0].metadata)?, look)));
            strips.push(Strip { marks: marks.flatten().collect(), ..Strip::blank(line.line_height) });
        }
        let count = strips.len();
        for (at, strip) in strips.iter_mut().enumerate() {
            strip.keeps_with_next = at + 1 < count && (at == 0 || at + 2 == count);
        }
        strips
    }
}
