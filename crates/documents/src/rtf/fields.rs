//! What the instruction of a field adds to the text. Most fields store their result, which is text like any other.

use toolrack_types::split_words;

use crate::symbols;

#[derive(Default)]
pub(super) struct Field {
    pub instruction: String,
    pub is_ticked: Option<bool>,
    pub is_ticked_by_default: Option<bool>,
}

impl Field {
    pub fn text(&self) -> String {
        let words = split_words(&self.instruction, &['"']);
        match words[..] {
            ["HYPERLINK", target, ..] if target.contains(':') => format!("<{target}> "),
            ["SYMBOL", code, ..] => symbol(code, &words).unwrap_or_else(|| char::REPLACEMENT_CHARACTER.into()),
            ["FORMCHECKBOX", ..] => match self.is_ticked.or(self.is_ticked_by_default) {
                Some(true) => "[x]".into(),
                Some(false) => "[ ]".into(),
                None => "[a box, whose tick the file does not store]".into(),
            },
            // A fraction, or a word with its reading above it. It has no result.
            ["EQ", ..] => format!("[{}]", self.instruction.trim()),
            _ => String::new(),
        }
    }
}

fn symbol(code: &str, words: &[&str]) -> Option<String> {
    let letter = char::from_u32(code.parse().ok()?)?;
    let font = words.iter().skip_while(|&&word| word != "\\f").nth(1);
    Some(symbols::as_shown(letter.into(), font.unwrap_or(&"")))
}
