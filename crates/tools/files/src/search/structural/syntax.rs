//! Parsing code, and what can be asked of the tree.

use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, NodeMatch};
use ast_grep_language::SupportLang;
use toolrack_api::{Result, bail, error};

/// Comparing two subtrees recurses, so a deeper tree could overflow the stack.
const MAX_DEPTH: usize = 400;

pub(super) type SyntaxTree = AstGrep<StrDoc<SupportLang>>;
pub(super) type Node<'a> = ast_grep_core::Node<'a, StrDoc<SupportLang>>;
pub(super) type Match<'a> = NodeMatch<'a, StrDoc<SupportLang>>;

/// Code with syntax errors parses too, into a tree that marks them.
pub(super) fn parse(text: &str, language: SupportLang) -> Result<SyntaxTree> {
    let tree = SyntaxTree::try_new(text, language).map_err(|cause| error!(Failed, "it cannot be parsed: {cause}"))?;
    if is_too_deep(&tree) {
        bail!(TooLarge, "the code is nested more than {MAX_DEPTH} deep");
    }
    Ok(tree)
}

/// Walks the tree without recursing.
fn is_too_deep(tree: &SyntaxTree) -> bool {
    let mut cursor = tree.root().get_inner_node().walk();
    let mut depth = 0;
    while depth <= MAX_DEPTH {
        if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
    true
}

pub(super) fn has_syntax_error(tree: &SyntaxTree) -> bool {
    tree.root().get_inner_node().has_error()
}

pub(super) fn is_valid_program(tree: &SyntaxTree) -> bool {
    if has_syntax_error(tree) {
        return false;
    }
    // Python's grammar takes an empty block, and Python does not.
    let is_python = *tree.lang() == SupportLang::Python;
    !is_python || !tree.root().dfs().any(|node| is_empty_block(&node))
}

fn is_empty_block(node: &Node) -> bool {
    node.kind() == "block" && node.children().all(|child| child.kind() == "comment")
}

/// The nodes that a variable of the pattern stands for: one for `$A`, and any number for `$$$A`.
pub(super) fn captured<'a>(found: &Match<'a>, variable: &str) -> Vec<Node<'a>> {
    let captures = found.get_env();
    match captures.get_match(variable) {
        Some(node) => vec![node.clone()],
        None => captures.get_multiple_matches(variable),
    }
}
