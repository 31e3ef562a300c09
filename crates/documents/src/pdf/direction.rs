//! Right-to-left scripts. A page has their letters as they are seen, and text has them as they are read.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

fn is_right_to_left(letter: char) -> bool {
    !letter.is_ascii() && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

/// One glyph may stand for several letters, which its font gives as they are read.
pub(super) fn as_drawn(text: String) -> String {
    if text.contains(is_right_to_left) { text.chars().rev().collect() } else { text }
}

pub(super) fn is_mostly_right_to_left(text: &str) -> bool {
    text.chars().filter(|&letter| is_right_to_left(letter)).count() * 2
        > text.chars().filter(|letter| letter.is_alphabetic()).count()
}

/// Numbers and Latin words among the letters keep their own direction.
pub(super) fn as_read(drawn: String) -> String {
    if !drawn.contains(is_right_to_left) {
        return drawn;
    }
    // Unicode's rules put text from one order into the other, and nearly always back as well.
    let level = if is_mostly_right_to_left(&drawn) { Level::rtl() } else { Level::ltr() };
    let (levels, runs) = ParagraphBidiInfo::new(&drawn, Some(level)).visual_runs(0..drawn.len());
    let reordered = |letter_for: fn(char) -> char| {
        let mut text = String::new();
        for run in &runs {
            if levels[run.start].is_rtl() {
                text.extend(drawn[run.clone()].chars().rev().map(letter_for));
            } else {
                text.push_str(&drawn[run.clone()]);
            }
        }
        text
    };

    // Some writers name a bracket by its meaning, and others by its shape, which is then the opposite.
    let text = reordered(|letter| letter);
    let closes_first =
        text.chars().find(|&letter| mirrored(letter) != letter).is_some_and(|first| ")]".contains(first));
    if closes_first { reordered(mirrored) } else { text }
}

fn mirrored(letter: char) -> char {
    match letter {
        '(' => ')',
        ')' => '(',
        '[' => ']',
        ']' => '[',
        other => other,
    }
}
