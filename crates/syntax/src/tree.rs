//! Parsing a text within limits, and walking its tree.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use toolrack_api::{Result, bail, error};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::Language;

/// The largest text that is parsed. Its tree takes about thirty times as much.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// Text that is not in the language at all can take far longer than its size suggests.
pub(crate) const PARSE_TIMEOUT: Duration = Duration::from_secs(10);

/// Code with syntax errors parses too, into a tree that marks them.
pub(crate) fn parse(language: Language, text: &str, timeout: Duration) -> Result<Tree> {
    if text.len() > MAX_SOURCE_BYTES {
        bail!(TooLarge, "code is parsed up to 4 MiB; use grep, and read by lines");
    }
    let Some(grammar) = language.grammar() else { bail!(Unsupported, "this is not code") };
    let mut parser = Parser::new();
    parser.set_language(&grammar).map_err(|cause| error!(Failed, "the grammar cannot be loaded: {cause}"))?;

    let deadline = Instant::now() + timeout;
    let mut check_time =
        |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut check_time);
    let mut text_from = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut text_from, None, Some(options));
    tree.ok_or_else(|| error!(TooLarge, "it takes too long to parse; use grep, and read by lines"))
}

/// Calls `visit` with each node and its ancestors, in the order of the text. If that gives false, the node's children
/// are skipped. It does not recurse, since a tree can be as deep as its text is long.
pub(crate) fn walk<'a>(tree: &'a Tree, mut visit: impl FnMut(Node<'a>, &[Node<'a>]) -> bool) {
    let mut cursor = tree.walk();
    let mut ancestors = Vec::new();
    loop {
        let node = cursor.node();
        if visit(node, &ancestors) && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            ancestors.pop();
        }
    }
}

pub(crate) fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The line of a node's last character. A node that takes its newline along ends on that line, and not on the next.
pub(crate) fn last_line(node: Node) -> usize {
    let end = node.end_position();
    if end.column == 0 && end.row > node.start_position().row { end.row } else { end.row + 1 }
}

/// Whether an identifier can hold this character.
pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// The identifiers in the bytes `within` of a text. Keywords, and words in comments and strings, are none.
pub fn names_in(language: Language, text: &str, within: Range<usize>) -> Result<Vec<Range<usize>>> {
    let tree = parse(language, text, PARSE_TIMEOUT)?;
    let mut names = Vec::new();
    walk(&tree, |node, _| {
        if node.end_byte() <= within.start || node.start_byte() >= within.end {
            return false;
        }
        let kind = node.kind();
        let is_name = kind.contains("identifier") || matches!(kind, "constant" | "instance_variable");
        if is_name && node.child_count() == 0 && !text_of(node, text).is_empty() {
            names.push(node.byte_range());
        }
        true
    });
    Ok(names)
}
