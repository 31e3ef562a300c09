//! The value of a word of bash, as far as it can be told before anything runs.

use tree_sitter::Node;

use super::Analysis;
use super::commands::DOWNLOADERS;
use crate::script::among;
use crate::{UNKNOWN, Word};

/// Variables that change how a program reports, and not which code it runs.
const HARMLESS: &str = "CI DEBUG FORCE_COLOR LANG LANGUAGE LC_ALL NODE_ENV NO_COLOR PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED \
                        RUST_BACKTRACE RUST_LOG TERM TZ COLUMNS";
const MAX_VALUE_BYTES: usize = 4096;

pub(super) fn source<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// Removes the backslashes before the characters that `escapes` accepts.
fn unescaped(text: &str, escapes: fn(char) -> bool) -> String {
    let (mut out, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next_if(|&next| escapes(next))).flatten() {
            Some('\n') => {}
            escaped => out.push(escaped.unwrap_or(c)),
        }
    }
    out
}

/// The inside of `$'...'`.
fn ansi_c(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let (skip, radix, most) = match after.chars().next() {
            Some('x') => (1, 16, 2),
            Some('u') => (1, 16, 4),
            _ => (0, 8, 3),
        };
        let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let coded = u32::from_str_radix(&after[skip..skip + digits], radix).ok().and_then(char::from_u32);
        let next = after.chars().next().unwrap_or('\\');
        out.push(coded.unwrap_or(match next {
            'n' => '\n',
            't' => '\t',
            other => other,
        }));
        rest = after.get(if coded.is_some() { skip + digits } else { next.len_utf8() }..).unwrap_or_default();
    }
    out + rest
}

impl Analysis<'_> {
    /// Notes a variable's value. One that programs may read can make an allowed command run anything.
    pub(super) fn assign(&mut self, name: &str, value: String, exported: bool) {
        let is_own =
            !exported && !name.contains(char::is_uppercase) && !name.ends_with("_proxy") && !name.starts_with("npm_");
        if !is_own && !among(HARMLESS, name) {
            self.opaque("it sets a variable that can change what a command does");
        }
        self.variables.insert(name.into(), if value.len() > MAX_VALUE_BYTES { UNKNOWN.into() } else { value });
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let folder = match name {
            "HOME" => self.around.home.as_ref(),
            "PWD" => self.cwd.as_ref(),
            _ => None,
        };
        self.variables.get(name).cloned().or_else(|| Some(folder?.display().to_string()))
    }

    pub(super) fn word(&self, node: Node, text: &str) -> Word {
        let mut word = Word::plain("");
        self.add_part(&mut word, node, text);
        if let Some(rest) = source(node, text).starts_with('~').then(|| word.text.get(1..)).flatten() {
            let start = if rest.is_empty() || rest.starts_with('/') {
                self.variable("HOME").unwrap_or(UNKNOWN.into())
            } else {
                "/home/".into()
            };
            word.text = start + rest;
        }
        word
    }

    /// This recurses only through a concatenation and its strings: what is inside a substitution is visited apart.
    fn add_part(&self, word: &mut Word, node: Node, text: &str) {
        let whole = source(node, text);
        let inner = |start: usize| whole.get(start..whole.len().saturating_sub(1)).unwrap_or_default();
        word.quoted |= matches!(node.kind(), "raw_string" | "string" | "ansi_c_string");
        match node.kind() {
            "raw_string" => word.text += inner(1),
            "ansi_c_string" => word.text += &ansi_c(inner(2)),
            "command_name" | "concatenation" | "translated_string" => {
                children(node)
                    .into_iter()
                    .filter(|part| part.is_named() || node.kind() != "translated_string")
                    .for_each(|part| self.add_part(word, part, text));
            }
            "string" => {
                // The grammar leaves line breaks out of a string's parts, so the text between expansions is taken whole.
                let between = |from, to| unescaped(text.get(from..to).unwrap_or_default(), |c| "\"\\$`\n".contains(c));
                let mut at = node.start_byte() + whole.find('"').map_or(0, |quote| quote + 1);
                for part in children(node).into_iter().filter(|part| part.is_named() && part.kind() != "string_content")
                {
                    let lead = source(part, text).find(['$', '`']).unwrap_or(0);
                    word.text += &between(at, part.start_byte() + lead);
                    self.add_part(word, part, text);
                    at = part.end_byte();
                }
                word.text += &between(at, node.end_byte().saturating_sub(1));
            }
            "simple_expansion" | "expansion" => {
                word.literal = false;
                // `${x:?}` and `${x:-y}` are `x` whenever that is set.
                let name = whole.trim_start().trim_start_matches(['$', '{']).trim_end_matches('}');
                word.text += &self
                    .variable(name.split_once(":?").or(name.split_once(":-")).map_or(name, |(name, _)| name))
                    .unwrap_or(UNKNOWN.into());
            }
            "command_substitution" | "process_substitution" | "arithmetic_expansion" | "array" => {
                word.literal = false;
                let is_separator = |c: char| !c.is_alphanumeric();
                word.downloaded |= whole.split(is_separator).take(64).any(|name| among(DOWNLOADERS, name));
                let is_pwd = whole.trim_matches(is_separator) == "pwd";
                word.text += &is_pwd.then(|| self.variable("PWD")).flatten().unwrap_or(UNKNOWN.into());
            }
            _ => word.text += &unescaped(whole, |_| true),
        }
    }
}
