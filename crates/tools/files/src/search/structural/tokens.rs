//! Telling whether a match holds only what its pattern says. ast-grep lets it hold more, such as an `else`, `async` or
//! a comment, which a replacement would lose.

use ast_grep_core::Language;
use ast_grep_core::meta_var::MetaVariable::{Capture, MultiCapture};

use super::syntax::{Match, Node, captured};

#[derive(Clone, PartialEq)]
enum Token {
    Text(String),
    Variable(String),
}

/// What a node is part of. Only in a pattern is `$A` a variable.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Pattern,
    File,
}

/// A pattern's text, less its layout.
pub(super) struct Tokens {
    tokens: Vec<Token>,
}

impl Tokens {
    pub fn of_pattern(pattern: &Node) -> Self {
        let mut tokens = Vec::new();
        collect_tokens(pattern, Origin::Pattern, &mut tokens);
        Self { tokens }
    }

    /// Whether these tokens, with their variables filled in, are all that `found` holds.
    pub fn account_for(&self, found: &Match) -> bool {
        let mut expected = Vec::new();
        for token in &self.tokens {
            match token {
                Token::Text(_) => expected.push(token.clone()),
                Token::Variable(name) => {
                    for node in captured(found, name) {
                        collect_tokens(&node, Origin::File, &mut expected);
                    }
                }
            }
        }

        let mut actual = Vec::new();
        collect_tokens(found, Origin::File, &mut actual);
        expected == actual
    }
}

fn collect_tokens(node: &Node, origin: Origin, tokens: &mut Vec<Token>) {
    let text = node.text();
    if origin == Origin::Pattern
        && let Some(Capture(name, _) | MultiCapture(name)) = node.lang().extract_meta_var(&text)
    {
        tokens.push(Token::Variable(name));
        return;
    }

    let is_layout = matches!(text.trim(), "" | "," | ";" | "\\");
    if is_layout {
        return;
    }
    if node.is_leaf() {
        tokens.push(Token::Text(text.into()));
        return;
    }

    let mut children = node.children();
    for gap in texts_between_children(node) {
        if let Some(gap) = gap {
            tokens.push(Token::Text(gap));
        }
        if let Some(child) = children.next() {
            collect_tokens(&child, origin, tokens);
        }
    }
}

/// The text before each child and after the last, as a string has around an escape; `None` where that is mere layout.
pub(super) fn texts_between_children(node: &Node) -> Vec<Option<String>> {
    let text = node.text();
    let whole = node.range();
    let spaces_matter = matches!(&*node.kind(), "string_content" | "format_specifier");

    // The offsets count from the start of the file.
    let text_between = |start: usize, end: usize| {
        let gap = text.get(start.checked_sub(whole.start)?..end.checked_sub(whole.start)?)?;
        let is_layout = gap.chars().all(|c| !spaces_matter && (c.is_whitespace() || c == '\\'));
        if is_layout { None } else { Some(gap.to_owned()) }
    };

    let mut gaps = Vec::new();
    let mut gap_start = whole.start;
    for child in node.children() {
        let child_range = child.range();
        gaps.push(text_between(gap_start, child_range.start));
        gap_start = child_range.end;
    }
    gaps.push(text_between(gap_start, whole.end));
    gaps
}
