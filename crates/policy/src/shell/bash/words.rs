//! The value of a word of bash, as far as it can be told before anything runs.

use tree_sitter::Node;

use super::syntax::{children, named_children, node_text};
use crate::shell::analysis::Analysis;
use crate::shell::commands::DOWNLOADERS;
use crate::{UNKNOWN, Word};

/// How far into a substitution the name of a downloader is looked for.
const MAX_NAMES_SEARCHED: usize = 64;

impl Analysis<'_> {
    pub(super) fn word_value(&self, node: Node, text: &str) -> Word {
        let mut word = Word::plain("");
        self.append_part(&mut word, node, text);

        if node_text(node, text).starts_with('~')
            && let Some(after_tilde) = word.text.get(1..)
        {
            word.text = self.expand_tilde(after_tilde);
        }
        word
    }

    fn expand_tilde(&self, after_tilde: &str) -> String {
        if after_tilde.is_empty() || after_tilde.starts_with('/') {
            self.variable_or_unknown("HOME") + after_tilde
        } else {
            // `~name` is the home of another user.
            format!("/home/{after_tilde}")
        }
    }

    /// This recurses only through a concatenation and its strings: what is inside a substitution is visited apart.
    fn append_part(&self, word: &mut Word, node: Node, text: &str) {
        let source = node_text(node, text);
        match node.kind() {
            "raw_string" => {
                word.quoted = true;
                word.text.push_str(inside_quotes(source, "'"));
            }
            "ansi_c_string" => {
                word.quoted = true;
                word.text.push_str(&decode_ansi_c(inside_quotes(source, "$'")));
            }
            "string" => {
                word.quoted = true;
                self.append_double_quoted(word, node, text);
            }
            "command_name" | "concatenation" => {
                for part in children(node) {
                    self.append_part(word, part, text);
                }
            }
            "translated_string" => {
                for part in named_children(node) {
                    self.append_part(word, part, text);
                }
            }
            "simple_expansion" | "expansion" => {
                word.literal = false;
                word.text.push_str(&self.variable_or_unknown(variable_name(source)));
            }
            "command_substitution" | "process_substitution" | "arithmetic_expansion" | "array" => {
                word.literal = false;
                self.append_substitution(word, source);
            }
            _ => word.text.push_str(&unescape(source, |_| true)),
        }
    }

    /// The grammar leaves line breaks out of a string's parts, so what is between expansions is taken from the text.
    fn append_double_quoted(&self, word: &mut Word, node: Node, text: &str) {
        let text_between = |start: usize, end: usize| {
            let source = text.get(start..end).unwrap_or_default();
            unescape(source, |c| matches!(c, '"' | '\\' | '$' | '`' | '\n'))
        };

        let after_opening_quote = node_text(node, text).find('"').map_or(0, |quote| quote + 1);
        let mut position = node.start_byte() + after_opening_quote;
        for part in named_children(node) {
            if part.kind() == "string_content" {
                continue;
            }
            // The node of an expansion may include the blanks before it.
            let expansion_start = part.start_byte() + node_text(part, text).find(['$', '`']).unwrap_or(0);
            word.text.push_str(&text_between(position, expansion_start));
            self.append_part(word, part, text);
            position = part.end_byte();
        }

        let closing_quote = node.end_byte().saturating_sub(1);
        word.text.push_str(&text_between(position, closing_quote));
    }

    /// Only the value of `$(pwd)` is known.
    fn append_substitution(&self, word: &mut Word, source: &str) {
        let is_separator = |c: char| !c.is_alphanumeric();

        let mut names = source.split(is_separator).take(MAX_NAMES_SEARCHED);
        if names.any(|name| DOWNLOADERS.contains(&name)) {
            word.downloaded = true;
        }

        if source.trim_matches(is_separator) == "pwd" {
            word.text.push_str(&self.variable_or_unknown("PWD"));
        } else {
            word.text.push(UNKNOWN);
        }
    }
}

/// `text` as one word of bash.
pub fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+=:,@%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A quoted string without its `opening` and its closing quote.
fn inside_quotes<'a>(source: &'a str, opening: &str) -> &'a str {
    source.get(opening.len()..source.len().saturating_sub(1)).unwrap_or_default()
}

/// The `x` in `$x` or `${x}`. Also in `${x:?}` and `${x:-y}`, which are `x` whenever that is set.
fn variable_name(expansion: &str) -> &str {
    let inner = expansion.trim_start().trim_start_matches(['$', '{']).trim_end_matches('}');
    match inner.split_once(":?").or(inner.split_once(":-")) {
        Some((name, _)) => name,
        None => inner,
    }
}

/// Removes the backslashes before the characters that `can_be_escaped` accepts.
fn unescape(text: &str, can_be_escaped: fn(char) -> bool) -> String {
    let mut unescaped = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '\\' {
            unescaped.push(c);
            continue;
        }
        match chars.next_if(|&next| can_be_escaped(next)) {
            Some('\n') => {} // The line goes on.
            Some(escaped) => unescaped.push(escaped),
            None => unescaped.push('\\'),
        }
    }
    unescaped
}

/// The value of the inside of `$'...'`.
fn decode_ansi_c(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        let (character, after) = decode_escape(escape);
        decoded.push_str(before);
        decoded.push(character);
        rest = after;
    }
    decoded + rest
}

/// Given the text after a backslash, the character that it stands for and the text after the escape.
fn decode_escape(escape: &str) -> (char, &str) {
    let mut chars = escape.chars();
    let Some(first) = chars.next() else { return ('\\', "") };
    let after_first = chars.as_str();

    let by_number = match first {
        'x' => decode_number(after_first, 16, 2),
        'u' => decode_number(after_first, 16, 4),
        _ => decode_number(escape, 8, 3),
    };
    let by_name = match first {
        'n' => '\n',
        't' => '\t',
        other => other,
    };
    by_number.unwrap_or((by_name, after_first))
}

/// The character whose number `text` starts with, and the text after that number.
fn decode_number(text: &str, radix: u32, max_digits: usize) -> Option<(char, &str)> {
    let length = text.chars().take(max_digits).take_while(|c| c.is_digit(radix)).count();
    let (digits, rest) = text.split_at_checked(length)?;
    let number = u32::from_str_radix(digits, radix).ok()?;
    Some((char::from_u32(number)?, rest))
}
