//! Joining the glyphs that were drawn one after the other, and that touch.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::glyphs::Glyph;
use super::rules::Cell;

/// In parts of the font's size, a wider gap parts two words.
pub(super) const WORD_GAP: f64 = 0.12;

#[derive(Clone)]
pub(super) struct Word {
    /// From left to right, whatever its script.
    pub text: String,
    pub angle: i32,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    /// A space was drawn just before it.
    pub follows_space: bool,
    /// Where an upright line stands just before it.
    pub rule_before: Option<f64>,
    /// The lines to its left and right, if there are both.
    pub cell: Option<Cell>,
}

pub(super) fn of_glyphs(glyphs: Vec<Glyph>) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut previous: Option<Glyph> = None;
    let mut follows_space = false;

    for glyph in without_doubles(glyphs) {
        if glyph.text.trim().is_empty() {
            follows_space |= !glyph.text.is_empty();
            continue;
        }
        let accent = previous.as_ref().and_then(|previous| accent_over(&glyph, previous));
        match (words.last_mut(), accent) {
            (Some(word), Some(accent)) => put_under(accent, &glyph, word),
            (Some(word), None) if continues(word, &glyph, follows_space) => {
                word.text.push_str(&glyph.text);
                word.right = word.right.max(glyph.x + glyph.width);
            }
            _ => {
                let Glyph { angle, x, y, width, size, .. } = glyph;
                words.push(Word {
                    text: glyph.text.clone(),
                    angle,
                    left: x,
                    right: x + width,
                    baseline: y,
                    size,
                    follows_space,
                    rule_before: None,
                    cell: None,
                });
            }
        }
        previous = Some(glyph);
        follows_space = false;
    }
    words
}

fn continues(word: &Word, glyph: &Glyph, follows_space: bool) -> bool {
    let gap = (glyph.x - word.right - glyph.letter_spacing) / word.size;
    let is_on_its_line = glyph.angle == word.angle && (glyph.y - word.baseline).abs() < word.size * 0.15;
    // Some writers draw a space and take its width back.
    let is_parted = gap > WORD_GAP || (follows_space && gap > 0.03);
    is_on_its_line && !is_parted && gap > -0.4 && glyph.x >= word.left - word.size * 0.05
}

/// Text is drawn several times to look bold, or to have an outline or a shadow.
fn without_doubles(glyphs: Vec<Glyph>) -> Vec<Glyph> {
    // The kept glyphs, by their first letters and the cells of a grid in which a double of theirs could lie.
    let mut grid: HashMap<(Option<char>, i64, i64), Vec<usize>> = HashMap::new();
    let mut kept: Vec<Glyph> = Vec::new();

    for glyph in glyphs {
        let cell_at = |x: f64, y: f64| (glyph.text.chars().next(), (x / glyph.size) as i64, (y / glyph.size) as i64);
        let (sideways, upwards) = ((glyph.width * 0.3).min(glyph.size * 0.2), glyph.size * 0.15);
        let is_double = grid.get(&cell_at(glyph.x, glyph.y)).into_iter().flatten().any(|&index| {
            let other = &kept[index];
            (other.x - glyph.x).abs() <= sideways && (other.y - glyph.y).abs() <= upwards && other.text == glyph.text
        });
        if is_double {
            continue;
        }
        for x in [glyph.x - sideways, glyph.x + sideways] {
            for y in [glyph.y - upwards, glyph.y + upwards] {
                let cell = grid.entry(cell_at(x, y)).or_default();
                if cell.last() != Some(&kept.len()) {
                    cell.push(kept.len());
                }
            }
        }
        kept.push(glyph);
    }
    kept
}

/// TeX draws an accent, and then the letter below it.
fn accent_over(glyph: &Glyph, previous: &Glyph) -> Option<char> {
    let mark = match previous.text.as_str() {
        "`" => '\u{300}',
        "´" => '\u{301}',
        "ˆ" => '\u{302}',
        "˜" => '\u{303}',
        "¯" => '\u{304}',
        "˘" => '\u{306}',
        "˙" => '\u{307}',
        "¨" => '\u{308}',
        "˚" => '\u{30a}',
        "˝" => '\u{30b}',
        "ˇ" => '\u{30c}',
        "¸" => '\u{327}',
        _ => return None,
    };
    let is_below = (glyph.x..glyph.x + glyph.width).contains(&(previous.x + previous.width / 2.0))
        && (glyph.y - previous.y).abs() < glyph.size / 2.0;
    is_below.then_some(mark)
}

/// The word ends with the accent as a sign of its own.
fn put_under(accent: char, glyph: &Glyph, word: &mut Word) {
    word.text.pop();
    if word.text.is_empty() {
        (word.left, word.baseline) = (glyph.x, glyph.y);
    }
    word.text.extend(glyph.text.replace('ı', "i").chars().chain([accent]).nfc());
    word.right = glyph.x + glyph.width;
}
