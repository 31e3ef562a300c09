//! Styled text to lines.
//!
//! cosmic-text shapes it, breaks it, orders right-to-left text, and finds a font for each script.

use std::collections::BTreeSet;

use cosmic_text::{
    Align, Attrs, Buffer, CacheKeyFlags, Family, FontSystem, LayoutGlyph, LayoutRun, Metrics, Shaping, Style, Weight,
};
use krilla::text::{GlyphId, KrillaGlyph};
use toolrack_api::{Result, bail};

use super::design::{Colour, Design, LINK, TEXT, Template};
use super::markdown::{Span, SpanStyle, plain_spans};
use super::strip::{Area, Content, FontKey, GlyphRun, Strip};

// Of each list, the first that is installed is used.
const SANS_FAMILIES: &[&str] = &["Noto Sans", "Inter", "Helvetica Neue", "Liberation Sans", "Arial", "DejaVu Sans"];
const SERIF_FAMILIES: &[&str] = &["Noto Serif", "Charter", "Georgia", "Liberation Serif", "DejaVu Serif"];
const MONO_FAMILIES: &[&str] = &["Noto Sans Mono", "Menlo", "DejaVu Sans Mono", "Liberation Mono"];

const BODY_LEADING: f32 = 1.5;
const HEADING_LEADING: f32 = 1.3;
const INLINE_CODE_SCALE: f32 = 0.9;
/// How far a strike is above the baseline, as a share of the font size.
const STRIKE_RISE: f32 = 0.3;
const STRIKE_THICKNESS: f32 = 0.6;
const TAB_AS_SPACES: &str = "    ";
/// The box that a font draws for a character that it lacks.
const MISSING_GLYPH: u16 = 0;

/// How a block's text is set, before the styles of its spans.
#[derive(Clone, Copy)]
pub(super) struct TextStyle {
    pub font_size: f32,
    /// The height of a line, as a multiple of `font_size`.
    pub leading: f32,
    pub family: Family<'static>,
    pub is_bold: bool,
    pub colour: Colour,
    /// By default the side on which its script starts.
    pub align: Option<Align>,
}

impl TextStyle {
    fn metrics(self) -> Metrics {
        Metrics::new(self.font_size, self.font_size * self.leading)
    }

    /// The attributes of a span in text of this style.
    fn attributes(self, span: &SpanStyle) -> Attrs<'static> {
        let mut attributes = Attrs::new().family(self.family);
        if span.is_bold || self.is_bold {
            attributes = attributes.weight(Weight::BOLD);
        }
        if span.is_italic {
            attributes = attributes.style(Style::Italic);
        }
        if span.is_code {
            let smaller = Metrics { font_size: self.font_size * INLINE_CODE_SCALE, ..self.metrics() };
            attributes = attributes.family(Family::Monospace).metrics(smaller);
        }
        attributes
    }
}

/// The fonts and the design of one document. The other modules add their steps to it.
pub(super) struct Typesetter {
    pub fonts: FontSystem,
    pub design: Design,
    /// Those met so far that no font has.
    pub missing_characters: BTreeSet<char>,
}

impl Typesetter {
    pub fn new(design: Design) -> Result<Self> {
        let mut fonts = FontSystem::new();
        let mut installed = Vec::new();
        for face in fonts.db().faces() {
            if let Some((family, _language)) = face.families.first() {
                installed.push(family.clone());
            }
        }
        let Some(any_family) = installed.first() else {
            bail!(Unavailable, "this machine has no font; install one, such as fonts-noto-core");
        };

        let sans = first_installed(SANS_FAMILIES, &installed).unwrap_or(any_family);
        let serif = first_installed(SERIF_FAMILIES, &installed).unwrap_or(sans);
        let mono = first_installed(MONO_FAMILIES, &installed).unwrap_or(sans);
        fonts.db_mut().set_sans_serif_family(sans);
        fonts.db_mut().set_serif_family(serif);
        fonts.db_mut().set_monospace_family(mono);
        Ok(Self { fonts, design, missing_characters: BTreeSet::new() })
    }

    /// The style of running text.
    pub fn body_style(&self) -> TextStyle {
        let family = if self.design.has_serifs { Family::Serif } else { Family::SansSerif };
        let font_size = self.design.font_size;
        TextStyle { font_size, leading: BODY_LEADING, family, is_bold: false, colour: TEXT, align: None }
    }

    /// The style of a heading that is `scale` times as large as running text.
    pub fn heading_style(&self, scale: f32) -> TextStyle {
        let family = if self.design.template == Template::Letter { Family::Serif } else { Family::SansSerif };
        TextStyle {
            font_size: self.design.font_size * scale,
            leading: HEADING_LEADING,
            family,
            is_bold: true,
            colour: self.design.accent,
            align: None,
        }
    }

    /// Its width if no line is broken.
    pub fn natural_width(&mut self, spans: &[Span], style: TextStyle) -> f32 {
        let mut widest: f32 = 0.0;
        for line in self.shape(spans, style, None).layout_runs() {
            widest = widest.max(line.line_w);
        }
        widest
    }

    /// A strip for each line. No page gets just the first or the last of them.
    pub fn lines(&mut self, spans: &[Span], style: TextStyle, width: f32) -> Vec<Strip> {
        let buffer = self.shape(spans, style, Some(width.max(style.font_size)));
        let mut strips = Vec::new();
        for line in buffer.layout_runs() {
            self.note_missing_characters(&line);
            strips.push(line_strip(&line, spans, style.colour));
        }

        if let [first, _, ..] = strips.as_mut_slice() {
            first.keeps_with_next = true;
        }
        if let [.., last_but_one, _] = strips.as_mut_slice() {
            last_but_one.keeps_with_next = true;
        }
        strips
    }

    /// Like `lines`, for text with no styles of its own.
    pub fn plain_lines(&mut self, text: &str, style: TextStyle, width: f32) -> Vec<Strip> {
        self.lines(&plain_spans(text), style, width)
    }

    /// The `metadata` of each glyph is the index of its span.
    fn shape(&mut self, spans: &[Span], style: TextStyle, width: Option<f32>) -> Buffer {
        let texts: Vec<String> = spans.iter().map(|span| span.text.replace('\t', TAB_AS_SPACES)).collect();
        let attributes = spans.iter().enumerate().map(|(index, span)| style.attributes(&span.style).metadata(index));
        let rich_text = texts.iter().map(String::as_str).zip(attributes);

        let mut buffer = Buffer::new_empty(style.metrics());
        buffer.set_size(width, None);
        buffer.set_rich_text(rich_text, &Attrs::new().family(style.family), Shaping::Advanced, style.align);
        buffer.shape_until_scroll(&mut self.fonts, false);
        buffer
    }

    fn note_missing_characters(&mut self, line: &LayoutRun) {
        for glyph in line.glyphs {
            if glyph.glyph_id == MISSING_GLYPH
                && let Some(text) = line.text.get(glyph.start..)
                && let Some(character) = text.chars().next()
            {
                self.missing_characters.insert(character);
            }
        }
    }
}

fn first_installed<'a>(wanted: &[&'a str], installed: &[String]) -> Option<&'a str> {
    wanted.iter().copied().find(|name| installed.iter().any(|family| family == name))
}

fn line_strip(line: &LayoutRun, spans: &[Span], colour: Colour) -> Strip {
    let mut strip = Strip::blank(line.line_height);
    for glyphs in line.glyphs.chunk_by(is_same_run) {
        if let Some(first) = glyphs.first()
            && let Some(span) = spans.get(first.metadata)
        {
            add_run(&mut strip, glyphs, line, &span.style, colour);
        }
    }
    strip
}

/// Whether two glyphs share a font, a span and a direction.
fn is_same_run(a: &LayoutGlyph, b: &LayoutGlyph) -> bool {
    a.font_id == b.font_id && a.metadata == b.metadata && a.level == b.level
}

/// Adds one run of glyphs to the strip of its line, with its strike and its link.
fn add_run(strip: &mut Strip, glyphs: &[LayoutGlyph], line: &LayoutRun, span: &SpanStyle, colour: Colour) {
    let glyphs = left_to_right(glyphs);
    let Some(first) = glyphs.first() else { return };
    let last = glyphs.last().unwrap_or(first);

    let text_start = glyphs.iter().map(|glyph| glyph.start).min().unwrap_or(0);
    let text_end = glyphs.iter().map(|glyph| glyph.end).max().unwrap_or(0);
    let colour = if span.link.is_some() { LINK } else { colour };
    let run = GlyphRun {
        font: FontKey { id: first.font_id, weight: first.font_weight },
        font_size: first.font_size,
        colour,
        is_slanted: first.cache_key_flags.contains(CacheKeyFlags::FAKE_ITALIC),
        glyphs: pdf_glyphs(&glyphs, first.font_size, text_start),
        text: line.text.get(text_start..text_end).unwrap_or_default().into(),
    };

    let x = first.x;
    let width = last.x + last.w - first.x;
    let baseline = line.line_y - line.line_top;
    strip.add(Area { x, y: baseline, width, height: 0.0 }, Content::Text(run.into()));
    if span.is_struck {
        let y = baseline - first.font_size * STRIKE_RISE;
        strip.add(Area { x, y, width, height: STRIKE_THICKNESS }, Content::Fill(colour));
    }
    if let Some(link) = &span.link {
        strip.add(Area { x, y: 0.0, width, height: line.line_height }, Content::Link(link.clone()));
    }
}

fn left_to_right(glyphs: &[LayoutGlyph]) -> Vec<&LayoutGlyph> {
    let mut ordered: Vec<&LayoutGlyph> = glyphs.iter().collect();
    if let [first, .., last] = glyphs
        && first.x > last.x
    {
        ordered.reverse();
    }
    ordered
}

/// The glyphs as krilla takes them: with advances as a share of the font size, and ranges in the run's own text.
fn pdf_glyphs(glyphs: &[&LayoutGlyph], font_size: f32, text_start: usize) -> Vec<KrillaGlyph> {
    let mut converted = Vec::with_capacity(glyphs.len());
    for (index, glyph) in glyphs.iter().enumerate() {
        let advance = match glyphs.get(index + 1) {
            Some(next) => next.x - glyph.x,
            None => glyph.w,
        };
        let id = GlyphId::new(glyph.glyph_id.into());
        let text_range = glyph.start - text_start..glyph.end - text_start;
        converted.push(KrillaGlyph::new(
            id,
            advance / font_size,
            glyph.x_offset,
            glyph.y_offset,
            0.0,
            text_range,
            None,
        ));
    }
    converted
}
