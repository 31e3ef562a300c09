//! Text as an index sees it. A change to these terms needs a migration that indexes all of memory again.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MAX_TERM_BYTES: usize = 80;
const MIN_STEMMED_BYTES: usize = 3;

/// One word of a text.
#[derive(Debug, Clone)]
pub struct Word {
    /// In lower case, without accents, and stemmed if it could be English.
    pub term: String,
    /// Where it is written in the text.
    pub span: Range<usize>,
    /// It is one character of a script that has no spaces between words.
    pub unspaced: bool,
}

/// The terms that find these texts: those of their words, then those of the parts of their camel-case names.
pub fn terms_in(texts: &[&String]) -> Vec<String> {
    let mut terms = Vec::new();
    let mut parts = Vec::new();
    for text in texts {
        for word in words(text) {
            parts.extend(camel_case_parts(&text[word.span]));
            terms.push(word.term);
        }
    }
    terms.append(&mut parts);
    terms
}

/// A run of letters and digits is a word. So is each emoji, and each character of a script without spaces.
pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut chars = text.char_indices().peekable();
    while let Some((start, first)) = chars.next() {
        let is_run = is_spaced_letter(first);
        let unspaced = is_unspaced(first);
        if !is_run && !unspaced && !is_emoji(first) {
            continue;
        }

        let mut end = text.len();
        while let Some(&(position, next)) = chars.peek() {
            let continues_word = attaches_to_previous(next) || (is_run && is_spaced_letter(next));
            if !continues_word {
                end = position;
                break;
            }
            chars.next();
        }

        let is_one_letter = end - start == 1 && first.is_alphabetic();
        if is_one_letter {
            end += language_suffix_length(&text[end..]);
        }

        let term = to_term(&text[start..end]);
        if !term.is_empty() {
            words.push(Word { term, span: start..end, unspaced });
        }
    }
    words
}

/// C++ and C# are not C.
fn language_suffix_length(after_letter: &str) -> usize {
    let suffix = ["++", "#"].into_iter().find(|suffix| after_letter.starts_with(suffix));
    suffix.map_or(0, str::len)
}

/// The terms of the parts of a name such as `retryCount` or `HTTPServer`; none if it has only one part.
pub(crate) fn camel_case_parts(word: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut start = 0;
    for position in 1..word.len() {
        if starts_camel_case_part(word.as_bytes(), position) {
            parts.push(to_term(&word[start..position]));
            start = position;
        }
    }
    if !parts.is_empty() {
        parts.push(to_term(&word[start..]));
    }
    parts
}

/// `position` is not 0.
fn starts_camel_case_part(word: &[u8], position: usize) -> bool {
    if !word[position].is_ascii_uppercase() {
        return false;
    }
    let previous = word[position - 1];
    if previous.is_ascii_lowercase() {
        return true;
    }

    // After an acronym it takes two small letters: `HTTPServer` has two parts, and `URLs` has one.
    let next_two = word.get(position + 1..position + 3);
    previous.is_ascii_uppercase() && next_two.is_some_and(|letters| letters.iter().all(u8::is_ascii_lowercase))
}

fn to_term(word: &str) -> String {
    let mut folded = fold(word);
    folded.truncate(folded.floor_char_boundary(MAX_TERM_BYTES));

    let could_be_english = folded.len() >= MIN_STEMMED_BYTES && folded.bytes().all(|byte| byte.is_ascii_lowercase());
    if could_be_english {
        return Stemmer::create(Algorithm::English).stem(&folded).into();
    }
    folded
}

/// The word in lower case and without accents.
fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }

    let mut plain = String::new();
    for c in word.nfkd().flat_map(char::to_lowercase) {
        match c {
            c if is_accent(c) => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            '+' | '#' => plain.push(c),
            c if c.is_alphanumeric() || is_combining_mark(c) || is_emoji(c) => plain.push(c),
            _ => {}
        }
    }
    plain.nfc().collect()
}

/// A letter or digit of a script that has spaces between words.
fn is_spaced_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c) && !is_emoji(c)
}

/// A letter of a script that has no spaces between words.
fn is_unspaced(c: char) -> bool {
    let is_in_such_a_script = matches!(
        c as u32,
        0xE00..=0x109F // Thai, Lao, Tibetan and Burmese
            | 0x1100..=0x115F // The first letters of Korean syllables
            | 0x1780..=0x17FF // Khmer
            | 0x3005..=0x9FFF // Japanese and Chinese
            | 0xAC00..=0xD7AF // Korean syllables
            | 0xF900..=0xFAFF // Variants of Chinese characters
            | 0xFF66..=0xFF9D // Half-width katakana
            | 0x20000..=0x323AF // Rare Chinese characters
    );
    is_in_such_a_script && c.is_alphabetic()
}

fn is_emoji(c: char) -> bool {
    matches!(c as u32, 0x2600..=0x27BF | 0x2B50..=0x2B55 | 0x1F1E6..=0x1F3FA | 0x1F400..=0x1FAFF)
}

/// Whether it is part of the character before it.
fn attaches_to_previous(c: char) -> bool {
    if c.is_ascii() {
        return false;
    }
    let acts_as_a_mark = matches!(
        c as u32,
        0xAD // The soft hyphen
            | 0x1160..=0x11FF // The later letters of Korean syllables
            | 0xFF9E..=0xFF9F // The voicing marks of half-width katakana
    );
    acts_as_a_mark || is_combining_mark(c)
}

/// Marks that writers often leave out. Those of the Indic scripts and of kana change the word, and stay.
fn is_accent(c: char) -> bool {
    matches!(
        c as u32,
        0x300..=0x36F | 0x1AB0..=0x1AFF | 0x1DC0..=0x1DFF // Diacritics
            | 0x591..=0x5C7 // Hebrew points
            | 0x640 | 0x64B..=0x65F | 0x670 // The Arabic stretching stroke and vowel marks
            | 0xFE00..=0xFE0F // Variation selectors
    )
}
