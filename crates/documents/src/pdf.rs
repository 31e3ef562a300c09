//! The text of a PDF.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, Object, PlainTextOutput, output_doc_page};
use toolrack_types::{Result, bail};

use crate::kind::{PDF_MAGIC, find};
use crate::{Parsed, Parts, damaged};

/// A font has no glyph with a higher number, whatever its ranges say.
const MAX_GLYPH_ID: i64 = 0xffff;

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let document = load(bytes)?;
    let page_count = document.get_pages().len();

    let mut found_text = false;
    let mut found_unreadable_page = false;
    let parsed = parts.read_each("page", page_count, |number| match page_text(&document, number as u32) {
        Some(text) if text.is_empty() => " has no text".into(),
        Some(text) => {
            found_text = true;
            format!("\n{text}")
        }
        None => {
            found_unreadable_page = true;
            " cannot be read".into()
        }
    })?;

    if found_text {
        return Ok(parsed);
    }
    if found_unreadable_page || page_count == 0 {
        return Err(damaged("no page can be read; pdftotext may do better"));
    }
    bail!(Unsupported, "these pages have no text and may be a scan; make pictures with pdftoppm, and use vision")
}

fn load(bytes: &[u8]) -> Result<Document> {
    let header_start = find(bytes, PDF_MAGIC).unwrap_or(0);
    let mut document = Document::load_mem(&bytes[header_start..]).map_err(damaged)?;
    if document.is_encrypted() && document.decrypt("").is_err() {
        bail!(Unsupported, "the PDF is encrypted; make a copy without its password, for instance with qpdf --decrypt");
    }
    expand_width_ranges(&mut document);
    Ok(document)
}

/// The lines of a page that are not blank, or `None` if it cannot be read.
fn page_text(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();

    // The parser panics on fonts that it does not know, which must cost only that page.
    let read_page = AssertUnwindSafe(|| output_doc_page(document, &mut PlainTextOutput::new(&mut text), number));
    let Ok(Ok(())) = catch_unwind(read_page) else {
        return None;
    };

    let lines: Vec<&str> = text.trim().lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    Some(lines.join("\n"))
}

/// A font may give one width for a range of glyphs. The parser misreads those, and would put spaces inside words.
fn expand_width_ranges(document: &mut Document) {
    let mut fonts = Vec::new();
    for (&id, object) in &document.objects {
        if let Some(widths) = expanded_widths(document, object) {
            fonts.push((id, widths));
        }
    }

    for (id, widths) in fonts {
        if let Ok(font) = document.get_dictionary_mut(id) {
            font.set("W", widths);
        }
    }
}

/// The `W` array of a CID font, with each `first last width` written as `first [width width ...]`.
///
/// `None` if `object` is no such font.
fn expanded_widths(document: &Document, object: &Object) -> Option<Vec<Object>> {
    let font = object.as_dict().ok()?;
    if !font.has(b"CIDSystemInfo") {
        return None;
    }
    let entries = font.get_deref(b"W", document).ok()?.as_array().ok()?;

    let mut expanded = Vec::new();
    let mut unread = entries.as_slice();
    while let [first, second, rest @ ..] = unread {
        let (_, second) = document.dereference(second).ok()?;
        expanded.push(first.clone());

        if let Ok(first_glyph) = first.as_i64()
            && let Object::Integer(last_glyph) = second
            && let [width, after_range @ ..] = rest
        {
            let glyph_count = last_glyph.saturating_sub(first_glyph).clamp(0, MAX_GLYPH_ID) as usize + 1;
            expanded.push(Object::Array(vec![width.clone(); glyph_count]));
            unread = after_range;
        } else {
            expanded.push(second.clone());
            unread = rest;
        }
    }
    Some(expanded)
}
