//! Parsing bash with tree-sitter, and reading its syntax tree.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// Recovery from errors can take the parser very long.
const PARSE_TIMEOUT: Duration = Duration::from_secs(2);

/// The syntax tree, which may have errors in it. `None` if parsing took too long.
pub fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    let started = Instant::now();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;

    let mut stop_when_late = |_: &ParseState| {
        if started.elapsed() < PARSE_TIMEOUT { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut stop_when_late);
    let mut read_from = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read_from, None, Some(options))
}

/// The part of `text` that `node` stands for.
pub fn node_text<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The text of the child in the field `name`, or nothing if there is none.
pub fn field_text<'a>(node: Node, name: &str, text: &'a str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| node_text(child, text))
}

/// All the children, with punctuation and keywords.
pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// The children, without punctuation and keywords.
pub fn named_children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).filter(Node::is_named).collect()
}

pub fn children_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Vec<Node<'tree>> {
    node.children(&mut node.walk()).filter(|child| child.kind() == kind).collect()
}

pub fn children_in_field<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}
