//! Naming a difference between two texts that a model cannot see.

use toolrack_api::clip;
use toolrack_api::fs::text::common_ends;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A larger file is not looked through.
const MAX_BYTES: usize = 4 << 20;
/// Bounds the work on a very long line.
const MAX_STARTS: usize = 200;
/// Letters of other scripts, and the Latin ones that they look like.
const LOOKALIKES: (&str, &str) = ("аеорсухіАВЕКМНОРСТХοΑΒΕΗΙΚΜΝΟΡΤΧ", "aeopcyxiABEKMHOPCTXoABEHIKMNOPTX");

/// What a character looks like. `None` if it shows as nothing.
fn appearance(character: char) -> Option<char> {
    let plain = match character {
        '\n' | ' '..='~' => character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => {
            return None;
        }
        '\u{2018}' | '\u{2019}' | '\u{2bc}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\r' | '\u{c}' => return None,
        _ if character.is_whitespace() => ' ',
        _ if character.is_control() || is_combining_mark(character) => return None,
        _ => {
            let mut pairs = LOOKALIKES.0.chars().zip(LOOKALIKES.1.chars());
            pairs.find(|(other, _)| *other == character).map_or(character, |(_, latin)| latin)
        }
    };
    Some(plain)
}

/// The text as it looks, with each run of spaces as one.
fn as_seen(text: &str) -> String {
    let mut seen = String::with_capacity(text.len());
    for character in text.nfkd().filter_map(appearance) {
        if character != ' ' || !seen.ends_with(' ') {
            seen.push(character);
        }
    }
    seen
}

fn describe(character: Option<char>) -> String {
    let Some(character) = character else { return "nothing".into() };
    let code = format!("U+{:04X}", u32::from(character));
    match character {
        ' ' => "a space".into(),
        '\t' => "a tab".into(),
        '\r' => "a carriage return".into(),
        '\u{a0}' => format!("a no-break space ({code})"),
        '!'..='~' => character.to_string(),
        _ if character.is_whitespace() => format!("an unusual space ({code})"),
        _ if is_combining_mark(character) => format!("a separate accent ({code})"),
        _ if appearance(character).is_none() => format!("an invisible character ({code})"),
        _ => format!("{character} ({code})"),
    }
}

/// A sentence, if `text` holds what looks like `wanted` and differs from it.
pub(super) fn describe_invisible_difference(text: &str, wanted: &str) -> Option<String> {
    if text.len() > MAX_BYTES || wanted.trim().is_empty() {
        return None;
    }
    let seen = as_seen(text);
    let start = seen.find(&as_seen(wanted))?;
    let first_line = seen[..start].matches('\n').count();

    let mut pairs = text.lines().enumerate().skip(first_line).zip(wanted.lines());
    let ((index, line), sent) = pairs.find(|((_, line), sent)| !line.contains(sent))?;
    let (in_file, in_sent) = first_difference(line, sent)?;
    Some(format!("At line {}, the file has {} where yours has {}.", index + 1, describe(in_file), describe(in_sent)))
}

/// The characters at which `sent`, which may be only a part of `line`, stops fitting it.
fn first_difference(line: &str, sent: &str) -> Option<(Option<char>, Option<char>)> {
    let seen = as_seen(sent);
    let first = seen.chars().next()?;
    let may_start = |&(_, character): &(usize, char)| character.nfkd().filter_map(appearance).next() == Some(first);
    let starts = line.char_indices().filter(may_start).take(MAX_STARTS);
    let start = starts.map(|(at, _)| at).find(|&at| as_seen(&clip(&line[at..], sent.len() * 8)).starts_with(&seen))?;

    let (same, _) = common_ends(&line[start..], sent);
    // With `é` against `e` and an accent, the accent is what to name.
    let accent_or_first = |rest: &str| rest.chars().nth(1).filter(|&c| is_combining_mark(c)).or(rest.chars().next());
    Some((accent_or_first(&line[start + same..]), accent_or_first(&sent[same..])))
}
