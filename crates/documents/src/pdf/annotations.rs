//! What people have added to a page: the values of a form's fields, and comments.

use hayro::hayro_interpret::RectExt;
use hayro::hayro_syntax::object::{Array, Dict, Name, Object, Rect, String as PdfString};
use hayro::hayro_syntax::page::Page;

use super::words::Word;
use super::{direction, glyphs};

const HIDDEN_FLAG: u32 = 1 << 1;
const PASSWORD_FLAG: u32 = 1 << 13;
const PUSH_BUTTON_FLAG: u32 = 1 << 16;
/// A field takes what it lacks from its parents, up to this many.
const MAX_PARENTS: usize = 16;
/// The size that a field's value is taken to have, to find its line.
const FIELD_TEXT_SIZE: f64 = 10.0;
/// PDF's own encoding is Latin-1, but for these from 0x80 on.
const OWN_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

#[derive(Default)]
pub(super) struct Annotations {
    /// Each stands where its field is, and so beside its label.
    pub fields: Vec<Word>,
    pub comments: Vec<String>,
}

fn decoded(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(bytes) {
        return encoding.decode(bytes).0.into_owned();
    }
    let own_letter = |byte: u8| OWN_LETTERS.chars().nth(usize::from(byte.checked_sub(0x80)?));
    bytes.iter().map(|&byte| own_letter(byte).unwrap_or(char::from(byte))).collect()
}

pub(super) fn text_in(dictionary: &Dict, key: &str) -> Option<String> {
    Some(decoded(dictionary.get::<PdfString>(key)?.as_bytes()))
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn of_page(page: &Page) -> Annotations {
    let mut annotations = Annotations::default();
    let Some(all) = page.raw().get::<Array>("Annots") else { return annotations };
    for annotation in all.filter_iter::<Dict>() {
        if annotation.get::<u32>("F").unwrap_or(0) & HIDDEN_FLAG != 0 {
            continue;
        }
        let kind = annotation.get::<Name>("Subtype");
        match kind.as_ref().map_or("", Name::as_str) {
            "Widget" => annotations.fields.extend(field_word(&annotation, page)),
            "Link" | "Popup" => {}
            kind => annotations.comments.extend(comment_line(&annotation, kind)),
        }
    }
    annotations
}

fn comment_line(annotation: &Dict, kind: &str) -> Option<String> {
    let said = on_one_line(&text_in(annotation, "Contents").unwrap_or_default());
    if kind == "StrikeOut" {
        return Some(format!("[some of this page's text is struck out; picture shows which] {said}"));
    }
    let author = text_in(annotation, "T").filter(|name| !name.is_empty()).map(|name| format!(" by {name}"));
    (!said.is_empty()).then(|| format!("[comment{}] {said}", author.unwrap_or_default()))
}

fn field_word(widget: &Dict, page: &Page) -> Option<Word> {
    let text = direction::as_drawn(field_text(widget)?);
    let place = glyphs::to_shown(page).transform_rect_bbox(widget.get::<Rect>("Rect")?.to_kurbo());
    let baseline = place.y0 + (place.height() / 2.0).min(FIELD_TEXT_SIZE) + FIELD_TEXT_SIZE * 0.35;
    Some(Word {
        text,
        angle: 0,
        left: place.x0,
        right: place.x1,
        baseline,
        size: FIELD_TEXT_SIZE,
        follows_space: true,
        rule_before: None,
        cell: None,
    })
}

/// `None` for a field that is empty, or holds a password.
fn field_text(widget: &Dict) -> Option<String> {
    let lineage: Vec<Dict> =
        std::iter::successors(Some(widget.clone()), |field| field.get("Parent")).take(MAX_PARENTS).collect();
    let flags = lineage.iter().find_map(|field| field.get::<u32>("Ff")).unwrap_or(0);
    let is_button = lineage.iter().find_map(|field| field.get::<Name>("FT")).is_some_and(|kind| kind.as_str() == "Btn");
    let value = lineage.iter().find_map(|field| field.get::<Object>("V"));
    if flags & if is_button { PUSH_BUTTON_FLAG } else { PASSWORD_FLAG } != 0 {
        return None;
    }

    if is_button {
        // Radio buttons share their value, and each has a state of its own.
        let state = widget.get::<Name>("AS").or_else(|| value?.into_name());
        let is_ticked = state.is_some_and(|state| !matches!(state.as_str(), "Off" | ""));
        return Some(if is_ticked { "[x]" } else { "[ ]" }.into());
    }
    let text = match value? {
        Object::String(text) => decoded(text.as_bytes()),
        Object::Stream(stream) => decoded(&stream.decoded().ok()?),
        Object::Array(chosen) => {
            chosen.filter_iter::<PdfString>().map(|text| decoded(text.as_bytes())).collect::<Vec<_>>().join(", ")
        }
        _ => return None,
    };
    Some(on_one_line(&text)).filter(|text| !text.is_empty()).map(|text| format!("[{text}]"))
}
