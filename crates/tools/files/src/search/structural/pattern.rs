//! Compiling a piece of code into patterns.

use std::sync::LazyLock;

use ast_grep_core::matcher::PatternNode;
use ast_grep_core::meta_var::MetaVariable;
use ast_grep_core::{Language, Pattern};
use ast_grep_language::SupportLang::{self, Go, Python, Rust};
use regex::Regex;
use toolrack_api::{Result, bail, error};

use super::tokens::{Wording, own_texts};
use super::{Node, Parsed};

/// Comparing two subtrees recurses.
const MAX_DEPTH: usize = 400;

pub(super) fn parse(text: &str, language: SupportLang) -> Result<Parsed> {
    let parsed = Parsed::try_new(text, language).map_err(|cause| error!(Failed, "it cannot be parsed: {cause}"))?;
    let (mut cursor, mut depth) = (parsed.root().get_inner_node().walk(), 0);
    'nodes: while depth <= MAX_DEPTH {
        if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                break 'nodes;
            }
            depth -= 1;
        }
    }
    drop(cursor);
    if depth > MAX_DEPTH {
        bail!(TooLarge, "the code is nested more than {MAX_DEPTH} deep");
    }
    Ok(parsed)
}

pub(super) fn is_valid(parsed: &Parsed) -> bool {
    !parsed.root().get_inner_node().has_error()
}

/// Python's grammar takes an empty block, and Python does not.
pub(super) fn is_program(parsed: &Parsed) -> bool {
    let is_empty_block = |node: Node| node.kind() == "block" && node.children().all(|child| child.kind() == "comment");
    is_valid(parsed) && !(*parsed.lang() == Python && parsed.root().dfs().any(is_empty_block))
}

/// What goes before and after a piece of code to put it in each place where it may stand.
fn surroundings(language: SupportLang) -> &'static [(&'static str, &'static str)] {
    match language {
        Rust => &[("", ""), ("fn f() {", "}"), ("type T = ", ";"), ("fn f() { match x {", "} }")],
        Python => &[("", ""), ("try:\n pass\n", ""), ("", "\ndef f(): pass")],
        Go => &[("", "\n"), ("func f() {\n", "\n}"), ("var v ", "\n")],
        _ => &[("", ""), ("class C {", "}"), ("<a ", " />"), ("let v: ", ";"), ("({", "})")],
    }
}

/// Gives `$_` and `$$$` names, so that what they stand for is known.
pub(super) fn with_all_named(code: &str) -> String {
    static UNNAMED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$\$\$(_[A-Z0-9_]*\b|\B)|\$_[A-Z0-9_]*\b").ok());
    let mut count = 0;
    let name = |found: &regex::Captures| {
        count += 1;
        format!("{}UNNAMED_{count}", if found[0].starts_with("$$$") { "$$$" } else { "$" })
    };
    UNNAMED.as_ref().map_or(code.into(), |unnamed| unnamed.replace_all(code, name).into())
}

fn has_variable(pattern: &PatternNode) -> bool {
    match pattern {
        PatternNode::Internal { children, .. } => children.iter().any(has_variable),
        other => matches!(other, PatternNode::MetaVar { .. }),
    }
}

/// ast-grep compares only leaves. `node` is what `pattern` was made from.
fn keep_tokens_whole(pattern: &mut PatternNode, node: &Node) {
    if !has_variable(pattern) && own_texts(node).iter().any(Option::is_some) {
        *pattern =
            PatternNode::Terminal { text: node.text().into(), is_named: node.is_named(), kind_id: node.kind_id() };
    } else if let PatternNode::Internal { children, .. } = pattern {
        let sources = node.children().filter(|child| !child.is_missing());
        children.iter_mut().zip(sources).for_each(|(child, source)| keep_tokens_whole(child, &source));
    }
}

/// One for each thing that `code` can be in the language.
pub(super) fn compile(code: &str, language: SupportLang) -> Vec<(Pattern, Wording)> {
    let code = language.pre_process_pattern(code);
    let placed = |(before, after): &(&str, &str)| {
        let parsed = parse(&format!("{before}{code}{after}"), language).ok().filter(is_valid)?;
        let whole = before.len()..before.len() + code.len();
        let innermost = parsed.root().dfs().skip(1).filter(|node| node.is_named() && node.range() == whole).last()?;
        let is_list =
            |node: &PatternNode| matches!(node, PatternNode::MetaVar { meta_var: MetaVariable::MultiCapture(_) });
        let mut pattern = Pattern::from(innermost.clone());
        keep_tokens_whole(&mut pattern.node, &innermost);
        (!is_list(&pattern.node)).then(|| (pattern, Wording::of(&innermost)))
    };
    let patterns: Vec<_> = surroundings(language).iter().filter_map(placed).collect();
    // A variable may stand where the grammar takes no name, and a last semicolon may be left out.
    let is_near_top = |node: Node| node.is_error() && node.ancestors().count() < 2;
    let mended = || {
        let parsed = parse(&code, language).ok().filter(|parsed| !parsed.root().dfs().any(is_near_top))?;
        let mut pattern = Pattern::try_new(&code, language).ok().filter(|pattern| !pattern.has_error())?;
        if let PatternNode::Internal { kind_id, .. } = pattern.node {
            keep_tokens_whole(&mut pattern.node, &parsed.root().dfs().find(|node| node.kind_id() == kind_id)?);
        }
        Some((pattern, Wording::of(&parsed.root())))
    };
    if patterns.is_empty() { mended().into_iter().collect() } else { patterns }
}
