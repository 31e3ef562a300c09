//! Text as the index sees it. A change to these terms needs a migration that indexes every entry again.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::entry::Entry;

const MAX_TERM_BYTES: usize = 80;

#[derive(Debug, Clone)]
pub(crate) struct Word {
    /// In lower case, without accents, and stemmed if it could be English.
    pub term: String,
    pub span: Range<usize>,
    /// One character of a script that has no spaces between words.
    pub unspaced: bool,
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Korean, Japanese and Chinese.
fn is_unspaced(c: char) -> bool {
    c.is_alphabetic()
        && matches!(c as u32, 0xE00..=0x109F | 0x1100..=0x115F | 0x1780..=0x17FF | 0x3005..=0x9FFF | 0xAC00..=0xD7AF
            | 0xF900..=0xFAFF | 0xFF66..=0xFF9D | 0x20000..=0x323AF)
}

fn is_emoji(c: char) -> bool {
    matches!(c as u32, 0x2600..=0x27BF | 0x2B50..=0x2B55 | 0x1F1E6..=0x1F3FA | 0x1F400..=0x1FAFF)
}

/// Whether it is part of the character before it.
fn attaches(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || matches!(c as u32, 0xAD | 0x1160..=0x11FF | 0xFF9E..=0xFF9F))
}

/// Marks that writers often leave out. Those of the Indic scripts and of kana change the word, and stay.
fn is_accent(c: char) -> bool {
    matches!(c as u32, 0x300..=0x36F | 0x591..=0x5C7 | 0x640 | 0x64B..=0x65F | 0x670 | 0x1AB0..=0x1AFF
        | 0x1DC0..=0x1DFF | 0xFE00..=0xFE0F)
}

fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut plain = String::new();
    for c in word.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_accent(c)) {
        match c {
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            c if c.is_alphanumeric() || is_combining_mark(c) || is_emoji(c) || "+#".contains(c) => plain.push(c),
            _ => {}
        }
    }
    plain.nfc().collect()
}

fn term(word: &str) -> String {
    let mut folded = fold(word);
    folded.truncate(folded.floor_char_boundary(MAX_TERM_BYTES));
    if folded.len() > 2 && folded.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return Stemmer::create(Algorithm::English).stem(&folded).into();
    }
    folded
}

pub(crate) fn words(text: &str) -> Vec<Word> {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c) && !is_emoji(c);
    let (mut words, mut chars) = (Vec::new(), text.char_indices().peekable());
    while let Some((start, first)) = chars.next() {
        let (runs_on, unspaced) = (is_letter(first), is_unspaced(first));
        if !runs_on && !unspaced && !is_emoji(first) {
            continue;
        }
        while chars.next_if(|&(_, c)| attaches(c) || (runs_on && is_letter(c))).is_some() {}
        let mut end = chars.peek().map_or(text.len(), |&(at, _)| at);
        // C++ and C# are not C.
        let suffix = ["++", "#"].into_iter().find(|suffix| text[end..].starts_with(suffix));
        end += suffix.filter(|_| end - start == 1 && first.is_alphabetic()).map_or(0, str::len);
        words.push(Word { term: term(&text[start..end]), span: start..end, unspaced });
    }
    words.retain(|word| !word.term.is_empty());
    words
}

/// The terms of the parts of a name such as `retryCount` or `HTTPServer`; none if it has only one.
pub(crate) fn camel_parts(word: &str) -> Vec<String> {
    let bytes = word.as_bytes();
    let starts_part = |&at: &usize| {
        let lower_follows = bytes.get(at + 1..at + 3).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
        bytes[at].is_ascii_uppercase()
            && (bytes[at - 1].is_ascii_lowercase() || (bytes[at - 1].is_ascii_uppercase() && lower_follows))
    };
    let cuts: Vec<usize> = [0].into_iter().chain((1..bytes.len()).filter(starts_part)).chain([bytes.len()]).collect();
    cuts.windows(2).filter(|_| cuts.len() > 2).map(|part| term(&word[part[0]..part[1]])).collect()
}

/// The terms that find an entry. Its title counts twice.
pub(crate) fn terms_of(entry: &Entry) -> Vec<String> {
    let labels = [&entry.title, &entry.title, &entry.key, &entry.category].into_iter().flatten().chain(&entry.tags);
    let (mut terms, mut parts) = (Vec::new(), Vec::new());
    for text in labels.chain([&entry.content]) {
        for word in words(text) {
            parts.extend(camel_parts(&text[word.span]));
            terms.push(word.term);
        }
    }
    [terms, parts].concat()
}
