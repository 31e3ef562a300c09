//! The faults of indentation that Python refuses and its grammar lets through. They are what edits get wrong most.

use tree_sitter::{Node, Tree};

use super::code::Fault;
use crate::tree::walk;

/// They belong to the statement that they are part of, and must line up with it.
const CLAUSES: [&str; 4] = ["elif_clause", "else_clause", "except_clause", "finally_clause"];

pub(super) fn indentation_faults(tree: &Tree, text: &str) -> Vec<Fault> {
    let mut faults = Vec::new();
    walk(tree, |node, ancestors| {
        let kind = node.kind();
        let parent = ancestors.last().copied();
        if matches!(kind, "module" | "block" | "decorated_definition") {
            faults.extend(fault_in_block(node, parent, text));
        } else if let Some(parent) = parent.filter(|_| CLAUSES.contains(&kind))
            && indentation(node, text) != indentation(parent, text)
        {
            faults.push(fault(node, "it does not line up with its statement"));
        } else if kind == "try_statement" && !node.children(&mut node.walk()).any(is_handler) {
            faults.push(fault(node, "try has no except or finally"));
        }
        // No expression holds a block.
        kind != "expression_statement"
    });
    faults.sort_by_key(|fault| *fault.lines.start());
    faults
}

fn is_handler(node: Node) -> bool {
    node.kind().starts_with("except") || node.kind() == "finally_clause"
}

fn fault(node: Node, message: &str) -> Fault {
    let line = node.start_position().row + 1;
    Fault { lines: line..=line, bytes: 1, message: message.into() }
}

fn fault_in_block(block: Node, parent: Option<Node>, text: &str) -> Option<Fault> {
    let mut cursor = block.walk();
    let mut statements = block.named_children(&mut cursor).filter(|child| !child.is_extra()).peekable();
    let Some(&first) = statements.peek() else {
        return parent.map(|parent| fault(parent, "an indented block must follow"));
    };

    let expected = if parent.is_none() { Some("") } else { indentation(first, text) };
    for statement in statements {
        let actual = indentation(statement, text);
        if actual.is_some() && actual != expected {
            return Some(fault(statement, "its indentation fits no block"));
        }
    }
    None
}

/// The space before a node. `None` if it does not start a line.
fn indentation<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    let line_start = node.start_byte().checked_sub(node.start_position().column)?;
    let before = text.get(line_start..node.start_byte())?;
    let is_continued = text[..line_start].ends_with("\\\n");
    // Python skips form feeds.
    let starts_line = !is_continued && before.bytes().all(|byte| byte.is_ascii_whitespace());
    starts_line.then(|| before.trim_start_matches('\x0c'))
}
