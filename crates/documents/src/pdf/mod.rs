//! The text of a PDF, and pictures of its pages.
//!
//! A PDF only says where to draw each glyph, in any order. So the text is put together from their places:
//! `glyphs` collects them, `words` joins those that touch, `layout` finds lines, columns and tables, and `direction`
//! turns right-to-left text around. `rules` finds struck text and the borders of cells, and `annotations` adds filled
//! fields and comments.

mod annotations;
mod direction;
mod glyphs;
mod layout;
mod rules;
mod tables;
mod words;

use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro::hayro_interpret::{InterpreterCache, InterpreterSettings};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use toolrack_types::{Result, bail};

use crate::kind::{PDF_MAGIC, find};
use crate::{Parsed, Parts, damaged};

/// What follows `[page N]` for a page that shows something, and has no text or next to none.
pub(crate) const SCAN_MARK: &str = " is a scan or a drawing";
/// The same for a page whose fonts do not say which letters they draw.
pub(crate) const UNDECODED_MARK: &str = " has text that cannot be decoded";

/// With fewer glyphs, a page that a picture fills is a scan with a stamp or a number on it.
const MIN_GLYPHS: usize = 100;
/// A point is a 72nd of an inch, and OCR wants 200 dots to one.
const DOTS_PER_POINT: f32 = 200.0 / 72.0;
const MAX_PICTURE_SIDE: f32 = 3000.0;

fn load(bytes: &[u8]) -> Result<Pdf> {
    let header_start = find(bytes, PDF_MAGIC).unwrap_or(0);
    match Pdf::new(bytes[header_start..].to_vec()) {
        Ok(pdf) if !pdf.pages().is_empty() => Ok(pdf),
        Err(LoadPdfError::Decryption(_)) => {
            bail!(
                Unsupported,
                "the PDF is encrypted; make a copy without its password, for instance with qpdf --decrypt"
            )
        }
        _ => Err(damaged("no page can be found")),
    }
}

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let pdf = load(bytes)?;
    let cache = InterpreterCache::new();
    parts.read_each("page", pdf.pages().len(), |number| {
        // A fault of the parser must cost only that page.
        let read_page = AssertUnwindSafe(|| page_text(&pdf.pages()[number - 1], &cache));
        catch_unwind(read_page).unwrap_or_else(|_| " cannot be read".into())
    })
}

/// What follows `[page N]`.
fn page_text<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> String {
    let mut drawn = glyphs::of_page(page, cache);
    drawn.rules.mark_struck(&mut drawn.glyphs);
    let unknown = drawn.glyphs.iter().filter(|glyph| glyph.text.contains(glyphs::UNKNOWN)).count();
    let is_undecoded = unknown * 3 > drawn.glyphs.len() || drawn.has_unknown_font;
    let is_scan = (drawn.glyphs.is_empty() && drawn.has_drawing)
        || (drawn.glyphs.len() < MIN_GLYPHS && drawn.is_filled_by_picture);

    let mut words = words::of_glyphs(drawn.glyphs);
    if is_undecoded {
        words.retain(|word| !word.text.contains(glyphs::UNKNOWN));
    }
    drawn.rules.mark_cells(&mut words);
    let annotations = annotations::of_page(page);
    words.extend(annotations.fields);
    let mut lines = layout::lines_of(words);
    lines.extend(annotations.comments);

    let mark = if is_undecoded {
        UNDECODED_MARK.into()
    } else if is_scan {
        SCAN_MARK.into()
    } else if unknown > 0 {
        format!(" has {unknown} signs that cannot be decoded, shown as {}", glyphs::UNKNOWN)
    } else if lines.is_empty() {
        " has no text".into()
    } else {
        String::new()
    };
    format!("{mark}\n{}", lines.join("\n"))
}

/// A PNG.
pub(crate) fn picture(bytes: &[u8], number: usize) -> Result<Vec<u8>> {
    let pdf = load(bytes)?;
    let Some(page) = pdf.pages().get(number.wrapping_sub(1)) else {
        bail!(InvalidArguments, "its last page is {}; pages cannot go past that", pdf.pages().len());
    };
    let (width, height) = page.render_dimensions();
    let scale = DOTS_PER_POINT.min(MAX_PICTURE_SIDE / width.max(height));
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let pixels =
        hayro::render(page, &RenderCache::new(), &InterpreterSettings::default(), &RenderSettings::default(), &size);
    pixels.into_png().map_err(damaged)
}
