//! Compiling a piece of code into patterns.

use std::borrow::Cow;
use std::sync::LazyLock;

use ast_grep_core::matcher::PatternNode;
use ast_grep_core::meta_var::MetaVariable;
use ast_grep_core::{Language, Pattern};
use ast_grep_language::SupportLang::{self, Go, Python, Rust};
use regex::{Captures, Regex};

use super::optional::left_out_by;
use super::syntax::{Node, has_syntax_error, parse};
use super::tokens::{Tokens, texts_between_children};

/// One thing that the code can be, such as an expression or a type.
pub(super) struct CompiledPattern {
    pub matcher: Pattern,
    pub tokens: Tokens,
    /// The optional parts of a definition that it does not name.
    pub left_out: Vec<&'static str>,
}

impl CompiledPattern {
    /// Text that every match holds.
    pub fn required_text(&self) -> Cow<'_, str> {
        self.matcher.fixed_string()
    }

    pub fn defines(&self, variable: &str) -> bool {
        self.matcher.defined_vars().contains(variable)
    }
}

/// Gives `$_` and `$$$` names, so that what they stand for is known.
pub(super) fn name_anonymous_variables(code: &str) -> String {
    static ANONYMOUS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$\$\$(_[A-Z0-9_]*\b|\B)|\$_[A-Z0-9_]*\b").ok());
    let Some(anonymous) = &*ANONYMOUS else { return code.into() };

    let mut count = 0;
    let named = anonymous.replace_all(code, |found: &Captures| {
        count += 1;
        let dollars = if found[0].starts_with("$$$") { "$$$" } else { "$" };
        format!("{dollars}UNNAMED_{count}")
    });
    named.into()
}

/// One pattern for each thing that `code` can be in the language.
pub(super) fn compile(code: &str, language: SupportLang) -> Vec<CompiledPattern> {
    let code = language.pre_process_pattern(code);

    let mut patterns = Vec::new();
    for (before, after) in wrappers(language) {
        if let Some(pattern) = compile_between(before, &code, after, language) {
            patterns.push(pattern);
        }
    }
    if patterns.is_empty()
        && let Some(pattern) = compile_leniently(&code, language)
    {
        patterns.push(pattern);
    }
    patterns
}

/// What goes before and after a piece of code to put it in each place where it may stand.
fn wrappers(language: SupportLang) -> &'static [(&'static str, &'static str)] {
    match language {
        Rust => &[
            ("", ""),                      // An item
            ("fn f() {", "}"),             // A statement or an expression
            ("type T = ", ";"),            // A type
            ("fn f() { match x {", "} }"), // An arm
        ],
        Python => &[
            ("", ""),                // A statement or an expression
            ("try:\n pass\n", ""),   // An `except` clause
            ("", "\ndef f(): pass"), // A decorator
        ],
        Go => &[
            ("", "\n"),              // A declaration
            ("func f() {\n", "\n}"), // A statement or an expression
            ("var v ", "\n"),        // A type
        ],
        _ => &[
            ("", ""),           // A statement or an expression
            ("class C {", "}"), // A member
            ("<a ", " />"),     // A JSX attribute
            ("let v: ", ";"),   // A type
            ("({", "})"),       // A property
        ],
    }
}

/// `None` unless the whole is valid, and `code` is exactly one node of it.
fn compile_between(before: &str, code: &str, after: &str, language: SupportLang) -> Option<CompiledPattern> {
    let tree = parse(&format!("{before}{code}{after}"), language).ok()?;
    if has_syntax_error(&tree) {
        return None;
    }

    let code_range = before.len()..before.len() + code.len();
    let root = tree.root();
    let below_root = root.dfs().skip(1);
    let innermost = below_root.filter(|node| node.is_named() && node.range() == code_range).last()?;

    let mut matcher = Pattern::from(innermost.clone());
    keep_tokens_whole(&mut matcher.node, &innermost);

    let is_only_a_list = matches!(matcher.node, PatternNode::MetaVar { meta_var: MetaVariable::MultiCapture(_) });
    if is_only_a_list {
        return None;
    }
    Some(CompiledPattern { matcher, tokens: Tokens::of_pattern(&innermost), left_out: left_out_by(&innermost) })
}

/// For code that is nearly valid: a variable may stand where the grammar takes no name, and a last semicolon may be
/// left out.
fn compile_leniently(code: &str, language: SupportLang) -> Option<CompiledPattern> {
    let tree = parse(code, language).ok()?;
    let has_error_near_top = tree.root().dfs().any(|node| node.is_error() && node.ancestors().count() < 2);
    if has_error_near_top {
        return None;
    }

    let mut matcher = Pattern::try_new(code, language).ok()?;
    if matcher.has_error() {
        return None;
    }
    if let PatternNode::Internal { kind_id, .. } = matcher.node {
        let source = tree.root().dfs().find(|node| node.kind_id() == kind_id)?;
        keep_tokens_whole(&mut matcher.node, &source);
    }
    Some(CompiledPattern { matcher, tokens: Tokens::of_pattern(&tree.root()), left_out: left_out_by(&tree.root()) })
}

/// ast-grep compares only leaves, so it would ignore the text around an escape in a string. This turns such a node into
/// a leaf. `source` is what `pattern` was made from.
fn keep_tokens_whole(pattern: &mut PatternNode, source: &Node) {
    if !has_variable(pattern) && texts_between_children(source).iter().any(Option::is_some) {
        let text = source.text().into();
        *pattern = PatternNode::Terminal { text, is_named: source.is_named(), kind_id: source.kind_id() };
        return;
    }

    let PatternNode::Internal { children, .. } = pattern else { return };
    let source_children = source.children().filter(|child| !child.is_missing());
    for (child, source_child) in children.iter_mut().zip(source_children) {
        keep_tokens_whole(child, &source_child);
    }
}

fn has_variable(pattern: &PatternNode) -> bool {
    match pattern {
        PatternNode::MetaVar { .. } => true,
        PatternNode::Terminal { .. } => false,
        PatternNode::Internal { children, .. } => children.iter().any(has_variable),
    }
}
