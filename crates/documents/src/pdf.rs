//! The text of a PDF.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, Object, PlainTextOutput, output_doc_page};
use toolrack_types::{Result, bail};

use crate::{Parts, damaged};

/// The parser panics on fonts that it does not know, which must cost only that page.
fn page_text(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let read = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    Some(text.trim().lines().map(str::trim_end).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}

/// A font may give one width for a range of glyphs. The parser misreads those, and would put spaces inside words.
fn spell_out_width_ranges(document: &mut Document) {
    let spelt_out = |object: &Object| {
        let font = object.as_dict().ok().filter(|font| font.has(b"CIDSystemInfo"))?;
        let (mut rest, mut widths) = (&font.get_deref(b"W", document).ok()?.as_array().ok()?[..], Vec::new());
        while let [first, second, after @ ..] = rest {
            let list = match (first.as_i64(), document.dereference(second).ok()?.1, after) {
                (Ok(first), Object::Integer(last), [width, after @ ..]) => {
                    rest = after;
                    vec![width.clone(); last.saturating_sub(first).clamp(0, 0xffff) as usize + 1].into()
                }
                (_, list, _) => {
                    rest = after;
                    list.clone()
                }
            };
            widths.extend([first.clone(), list]);
        }
        Some(widths)
    };
    let fonts: Vec<_> = document.objects.iter().filter_map(|(&id, object)| Some((id, spelt_out(object)?))).collect();
    for (id, widths) in fonts {
        let _ = document.get_dictionary_mut(id).map(|font| font.set("W", widths));
    }
}

pub(crate) fn text(bytes: &[u8], parts: &Parts) -> Result<String> {
    let start = bytes.windows(5).position(|window| window == b"%PDF-").unwrap_or(0);
    let mut document = Document::load_mem(&bytes[start..]).map_err(damaged)?;
    if document.is_encrypted() && document.decrypt("").is_err() {
        bail!(Unsupported, "the PDF is encrypted; make a copy without its password, for instance with qpdf --decrypt");
    }
    spell_out_width_ranges(&mut document);
    let (count, mut has_text, mut has_faults) = (document.get_pages().len(), false, false);
    let text = parts.gather("page", count, |number| match page_text(&document, number as u32) {
        Some(text) if text.is_empty() => " has no text".into(),
        Some(text) => {
            has_text = true;
            format!("\n{text}")
        }
        None => {
            has_faults = true;
            " cannot be read".into()
        }
    })?;
    match (has_text, has_faults || count == 0) {
        (true, _) => Ok(text),
        (false, true) => Err(damaged("no page can be read; pdftotext may do better")),
        (false, false) => {
            bail!(
                Unsupported,
                "these pages have no text and may be a scan; make pictures with pdftoppm, and use vision"
            )
        }
    }
}
