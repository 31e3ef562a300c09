//! Telling a command's options from its operands, by the conventions that most programs follow.

use crate::Word;

/// A command's arguments, split where its leading options end.
pub(super) struct Arguments<'a> {
    /// The leading options, with their values.
    pub options: &'a [Word],
    /// All that follows them.
    pub rest: &'a [Word],
}

impl<'a> Arguments<'a> {
    /// Each of `options_with_value` takes the next word as its value.
    pub fn split(args: &'a [Word], options_with_value: &[&str]) -> Self {
        let rest = after_options(args, options_with_value);
        Self { options: &args[..args.len() - rest.len()], rest }
    }
}

/// The arguments after the leading options. Each of `options_with_value` takes the next word as its value.
pub(super) fn after_options<'a>(mut args: &'a [Word], options_with_value: &[&str]) -> &'a [Word] {
    while let [option, rest @ ..] = args
        && let Some(letters) = option.text.strip_prefix(['-', '+'])
    {
        args = rest;
        if option.text == "--" {
            break;
        }
        if option.is_one_of(options_with_value) || cluster_takes_value(letters, options_with_value) {
            args = args.get(1..).unwrap_or_default();
        }
    }
    args
}

/// In a cluster such as `-euo`, the last letter may take a value.
fn cluster_takes_value(letters: &str, options_with_value: &[&str]) -> bool {
    let Some(last) = letters.chars().last() else { return false };
    let is_cluster = letters.chars().all(|c| c.is_ascii_alphabetic());
    is_cluster && options_with_value.contains(&format!("-{last}").as_str())
}

/// Whether `-letter` is given anywhere, alone or in a cluster.
pub(super) fn has_short_option(args: &[Word], letter: char) -> bool {
    args.iter().any(|word| word.is_option() && !word.text.starts_with("--") && word.text.contains(letter))
}

/// Whether an option is given before any `--`: as one of `letters`, alone or in a cluster, or as `long`, which may be
/// shortened.
pub(super) fn has_option(args: &[Word], letters: &[char], long: &str) -> bool {
    args.iter().take_while(|word| word.text != "--").any(|word| match word.text.strip_prefix("--") {
        Some(name) => long.starts_with(name),
        None => word.is_option() && word.text.contains(letters),
    })
}

/// The word after the first that is one of `options`.
pub(super) fn option_value<'a>(args: &'a [Word], options: &[&str]) -> Option<&'a Word> {
    let index = args.iter().position(|word| word.is_one_of(options))?;
    args.get(index + 1)
}

/// The arguments that are not options.
pub(super) fn operands(args: &[Word]) -> Vec<Word> {
    args.iter().filter(|word| !word.is_option()).cloned().collect()
}

/// The words as one, with spaces between them.
pub(super) fn join_words(words: &[Word]) -> Word {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    Word {
        text: texts.join(" "),
        literal: words.iter().all(|word| word.literal),
        quoted: false,
        downloaded: words.iter().any(|word| word.downloaded),
    }
}

/// A word whose value is only a guess. It can be caught by a rule, but never matches a word of an `allow` rule.
pub(super) fn guessed_word(text: impl Into<String>) -> Word {
    Word { text: text.into(), literal: false, quoted: false, downloaded: false }
}
