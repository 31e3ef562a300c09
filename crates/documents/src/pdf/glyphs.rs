//! Collecting the glyphs that a page draws, each with its text and its place.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hayro::hayro_interpret::font::{self, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, InterpreterWarning, RenderContent, SoftMask, TransformExt, interpret_page,
};
use hayro::hayro_syntax::object::Dict;
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use unicode_normalization::UnicodeNormalization;

use super::annotations::text_in;
use super::rules::Rules;

/// Stands for a glyph whose font does not say what it is.
pub(super) const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// A font's own measures are in thousandths of its size.
const UNITS: f64 = 1000.0;
/// With more shapes than this and no text, a page may have letters that were turned into outlines.
const MIN_SHAPES: usize = 30;

pub(super) struct Glyph {
    pub text: String,
    /// Where its line runs, in degrees clockwise from the usual way.
    pub angle: i32,
    /// Along its line, and down from line to line, in points.
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub size: f64,
    /// How far apart the letters of its run are set.
    pub letter_spacing: f64,
}

pub(super) struct Drawn {
    /// In the order of their drawing.
    pub glyphs: Vec<Glyph>,
    pub rules: Rules,
    pub has_drawing: bool,
    pub is_filled_by_picture: bool,
    pub has_unknown_font: bool,
}

/// From a page's own coordinates to those of the page as it is shown, from its top left.
pub(super) fn to_shown(page: &Page) -> Affine {
    page.initial_transform(true).to_kurbo()
}

pub(super) fn of_page<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Drawn {
    let has_unknown_font = Arc::new(AtomicBool::new(false));
    let flag = has_unknown_font.clone();
    let settings = InterpreterSettings {
        render_content: RenderContent::PAGE,
        warning_sink: Arc::new(move |warning| {
            flag.fetch_or(matches!(warning, InterpreterWarning::UnsupportedFont), Ordering::Relaxed);
        }),
        ..InterpreterSettings::default()
    };

    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let mut collector = Collector {
        area,
        glyphs: Vec::new(),
        open_marks: Vec::new(),
        rules: Rules::default(),
        shapes: 0,
        picture_area: 0.0,
    };
    interpret_page(page, &mut Context::new(to_shown(page), area, cache, page.xref(), settings), &mut collector);
    Drawn {
        glyphs: collector.glyphs,
        rules: collector.rules,
        has_drawing: collector.picture_area > 0.0 || collector.shapes > MIN_SHAPES,
        is_filled_by_picture: collector.picture_area > area.area() * 0.8,
        has_unknown_font: has_unknown_font.load(Ordering::Relaxed),
    }
}

struct Collector {
    /// What lies outside it is cut off.
    area: Rect,
    glyphs: Vec<Glyph>,
    /// For each stretch of marked content, its first glyph, and the text that stands for all of them.
    open_marks: Vec<(usize, Option<String>)>,
    rules: Rules,
    shapes: usize,
    picture_area: f64,
}

impl Collector {
    /// `None` if it is not on the page.
    fn place(&self, glyph: &font::Glyph, transform: Affine, is_vertical: bool) -> Option<Glyph> {
        let [a, b, c, d, x, y] = transform.as_coeffs();
        let (forward, up) = (Vec2::new(a, b) * UNITS, Vec2::new(c, d) * UNITS);
        let advance = match glyph {
            font::Glyph::Outline(outline) => outline.advance_width(),
            font::Glyph::Type3(drawn) => drawn.advance_width(),
        };
        let mut width = forward.length() * advance.map_or(0.5, |units| f64::from(units) / UNITS);
        let mut size = forward.cross(up).abs() / forward.length();
        // A font of drawings may have any units, so only its widths tell its size.
        if matches!(glyph, font::Glyph::Type3(_)) && width > 0.0 && !(0.15..2.0).contains(&(width / size)) {
            size = width * 1.8;
        }
        let mut way = forward;
        if is_vertical {
            (way, width) = (-up, size);
        }

        let origin = Point::new(x, y);
        if !(size > 0.0 && size.is_finite() && width.is_finite() && self.area.inflate(size, size).contains(origin)) {
            return None;
        }
        // The text layer of a scan is a little askew.
        let angle = ((way.atan2().to_degrees() / 15.0).round() as i32 * 15).rem_euclid(360);
        let Point { x, y } = Affine::rotate(-f64::from(angle).to_radians()) * origin;
        Some(Glyph { text: text_of(glyph), angle, x, y, width, size, letter_spacing: 0.0 })
    }
}

fn text_of(glyph: &font::Glyph) -> String {
    match glyph.as_unicode() {
        Some(BfString::Char(letter)) => cleaned(letter.encode_utf8(&mut [0; 4])),
        Some(BfString::String(letters)) => cleaned(&letters),
        None if matches!(glyph, font::Glyph::Outline(outline) if outline.outline().is_empty()) => " ".into(),
        None => UNKNOWN.into(),
    }
}

fn cleaned(letters: &str) -> String {
    let mut text = String::new();
    for letter in letters.chars() {
        match letter {
            // Ligatures, the shapes of Arabic letters, and radicals that look like Chinese characters.
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fdf}' => text.extend(letter.nfkc()),
            '\u{ad}' => text.push('-'),
            // Word's bullets, in the private area of the fonts Symbol and Wingdings.
            '\u{f0b7}' | '\u{f0a7}' | '\u{f0d8}' | '\u{f076}' => text.push('•'),
            '\u{200b}' | '\u{feff}' => {}
            _ if letter.is_whitespace() => text.push(' '),
            '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{e000}'..='\u{f8ff}' => text.push(UNKNOWN),
            _ => text.push(letter),
        }
    }
    super::direction::as_drawn(text)
}

/// The usual gap between neighbours, unless that is as wide as a space. Headings are often set this way.
fn letter_spacing(run: &[Glyph]) -> f64 {
    let mut gaps: Vec<f64> = run.windows(2).map(|pair| pair[1].x - pair[0].x - pair[0].width).collect();
    gaps.sort_by(f64::total_cmp);
    let is_words = run.iter().filter(|glyph| glyph.text.starts_with(char::is_alphabetic)).count() >= 4;
    match gaps.get(gaps.len() / 3) {
        Some(&gap) if is_words && gap < run[0].size * 0.4 => gap.max(0.0),
        _ => 0.0,
    }
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let placed =
            run.glyphs().iter().filter_map(|glyph| self.place(glyph, props.transform * glyph.transform(), is_vertical));
        let mut glyphs: Vec<Glyph> = placed.collect();
        // A blank glyph with no text is a space. But several kinds of them are letters of a font that is missing.
        let mut nameless = run.glyphs().windows(2).filter(|pair| pair.iter().all(|glyph| glyph.as_unicode().is_none()));
        let has_several_kinds = nameless.any(|pair| pair[0].char_code() != pair[1].char_code());
        if has_several_kinds && glyphs.iter().all(|glyph| glyph.text == " ") {
            glyphs.iter_mut().for_each(|glyph| glyph.text = UNKNOWN.into());
        }
        let letter_spacing = letter_spacing(&glyphs);
        self.glyphs.extend(glyphs.into_iter().map(|glyph| Glyph { letter_spacing, ..glyph }));
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.rules.add(path, props.transform, !matches!(mode, DrawMode::Fill(_)));
        self.shapes += 1;
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.picture_area += props.transform.determinant().abs() * f64::from(image.width()) * f64::from(image.height());
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        self.open_marks.push((self.glyphs.len(), properties.and_then(|properties| text_in(properties, "ActualText"))));
    }

    fn end_marked_content(&mut self) {
        let Some((first, Some(text))) = self.open_marks.pop() else { return };
        let mut replaced = self.glyphs.split_off(first.min(self.glyphs.len())).into_iter();
        let Some(mut whole) = replaced.next() else { return };
        for glyph in replaced.filter(|glyph| (glyph.y - whole.y).abs() < whole.size).collect::<Vec<_>>() {
            let end = (whole.x + whole.width).max(glyph.x + glyph.width);
            whole.x = whole.x.min(glyph.x);
            whole.width = end - whole.x;
        }
        self.glyphs.push(Glyph { text: cleaned(&text), ..whole });
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}
