//! The fonts Symbol and Wingdings draw other signs than their letters say: in Symbol, `mg` is `μg`.

/// The signs of Symbol from 0x20 to 0x7E, and from 0xA0 to 0xE5.
const SYMBOL_LOW: &str =
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑";

/// Files also store the letters of these fonts with 0xF000 added.
pub(crate) fn is_private(letter: char) -> bool {
    ('\u{f020}'..='\u{f0ff}').contains(&letter)
}

/// `text` as `font` shows it.
pub(crate) fn as_shown(text: String, font: &str) -> String {
    let sign_of = match font.trim_matches(['\'', ';', ' ']) {
        "Symbol" => in_symbol,
        "Wingdings" => in_wingdings,
        _ => return text,
    };
    let mut shown = String::new();
    for letter in text.chars() {
        let code = if is_private(letter) { letter as usize - 0xF000 } else { letter as usize };
        let is_own = (0x21..=0xFF).contains(&code);
        shown.push(if is_own {
            sign_of(code).unwrap_or(char::REPLACEMENT_CHARACTER)
        } else if code == 0x20 {
            ' '
        } else {
            letter
        });
    }
    shown
}

fn in_symbol(code: usize) -> Option<char> {
    match code.checked_sub(0xA0) {
        Some(index) => SYMBOL_HIGH.chars().nth(index),
        None => SYMBOL_LOW.chars().nth(code - 0x20),
    }
}

/// Only those that carry meaning in documents.
fn in_wingdings(code: usize) -> Option<char> {
    match code {
        0x6F | 0x71 | 0xA8 => Some('☐'),
        0x78 | 0xFD => Some('☒'),
        0xFE => Some('☑'),
        0xFB => Some('✗'),
        0xFC => Some('✓'),
        0x4A => Some('☺'),
        0xE0 | 0xE8 => Some('→'),
        0x6C | 0x6E | 0x76 | 0x9F | 0xA7 | 0xD8 => Some('•'),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn signs_are_as_the_font_draws_them() {
        assert_eq!(super::as_shown("5 m\u{f0b3}W\u{f0b1}\u{f0e5}~".into(), "Symbol"), "5 μ≥Ω±∑∼");
        assert_eq!(super::as_shown("\u{f0fe}".into(), "Wingdings"), "☑");
    }
}
