//! The parts of a definition that a pattern may leave out, such as a return type.
//!
//! ast-grep takes `def f($$$A): $$$B` to mean a function with no return type. A model means any function of that name.

use std::ops::Range;

use super::syntax::{Node, SyntaxTree};

/// Each is the name of a field or a kind of node, in some grammar.
const PARTS: [&str; 11] = [
    "return_type",
    "result",
    "type_parameters",
    "superclasses",
    "where_clause",
    "class_heritage",
    "bounds",
    "visibility_modifier",
    "function_modifiers",
    "accessibility_modifier",
    "modifiers",
];

/// The optional parts of one node.
fn parts_of<'a>(node: &Node<'a>) -> Vec<(&'static str, Node<'a>)> {
    let mut parts = Vec::new();
    if node.field("body").is_none() {
        return parts;
    }
    for name in PARTS {
        if let Some(part) = node.field(name).or_else(|| node.children().find(|child| child.kind() == name)) {
            parts.push((name, part));
        }
    }
    parts
}

/// The parts that a pattern says nothing about. It is empty unless the pattern holds a definition.
pub(super) fn left_out_by(pattern: &Node) -> Vec<&'static str> {
    let is_definition =
        |node: &Node| node.field("body").is_some() && node.field("name").or(node.field("parameters")).is_some();
    if !pattern.dfs().any(|node| is_definition(&node)) {
        return Vec::new();
    }
    let named: Vec<&str> = pattern.dfs().flat_map(|node| parts_of(&node)).map(|(name, _)| name).collect();
    PARTS.into_iter().filter(|name| !named.contains(name)).collect()
}

/// The text with spaces in the place of these parts, so that every offset stays. `None` if it has none of them.
pub(super) fn blanked(tree: &SyntaxTree, text: &str, left_out: &[&str]) -> Option<String> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for node in tree.root().dfs() {
        for (_, part) in parts_of(&node).into_iter().filter(|(name, _)| left_out.contains(name)) {
            let arrow = part.prev().filter(|before| before.kind() == "->");
            ranges.push(arrow.unwrap_or(part.clone()).range().start..part.range().end);
        }
    }
    if ranges.is_empty() {
        return None;
    }
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        bytes.get_mut(range)?.fill(b' ');
    }
    String::from_utf8(bytes).ok()
}
