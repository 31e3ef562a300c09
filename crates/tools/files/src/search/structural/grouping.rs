//! Keeping an expression whole in its new place: `$A * 2` with `a + b` must become `(a + b) * 2`.
//!
//! While a replacement is written, each expression in it stands between two marks. The result is then parsed. Where an
//! operator has torn an expression apart, its marks become parentheses, and elsewhere they go.

use std::collections::HashSet;
use std::ops::Range;

use ast_grep_language::SupportLang;
use toolrack_api::Result;
use toolrack_api::fs::text::Splice;

use super::syntax::{self, SyntaxTree};

/// Unicode keeps these code points for a program's own use.
pub(super) const MARKS: [char; 2] = [OPEN, CLOSE];
const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';

/// The kinds of node that an operator makes, in any of the languages.
const OPERATIONS: &str = "binary_expression binary_operator boolean_operator comparison_operator unary_expression \
    unary_operator not_operator update_expression conditional_expression ternary_expression lambda arrow_function \
    closure_expression await await_expression yield yield_expression as_expression satisfies_expression \
    type_cast_expression range_expression reference_expression named_expression assignment_expression \
    augmented_assignment_expression compound_assignment_expr union_type intersection_type function_type";

pub(super) fn is_operation(kind: &str) -> bool {
    OPERATIONS.split_whitespace().any(|known| known == kind)
}

/// A statement, an item or a list's part gets no marks.
pub(super) fn marked(code: String) -> String {
    let could_be_operand =
        code.trim() == code && !code.is_empty() && !code.ends_with([';', ',']) && !code.ends_with("*/");
    if could_be_operand { format!("{OPEN}{code}{CLOSE}") } else { code }
}

/// Takes the marks out of `splices`, which are for `source`.
pub(super) fn resolve(source: &str, splices: &mut [Splice], language: SupportLang) -> Result<()> {
    let Unmarked { text, expressions } = Unmarked::of(source, splices);
    if expressions.is_empty() {
        return Ok(());
    }
    let tree = syntax::parse(&text, language)?;

    let mut torn_ranges = HashSet::new();
    let mut ranges = expressions.into_iter();
    let mut open = Vec::new();
    for splice in splices {
        let mut resolved = String::new();
        for letter in splice.text.chars() {
            match letter {
                OPEN => {
                    // One pair of parentheses is enough for one range.
                    let needs_them =
                        ranges.next().is_some_and(|range| is_torn(&tree, &text, &range) && torn_ranges.insert(range));
                    open.push(needs_them);
                    resolved.extend(needs_them.then_some('('));
                }
                CLOSE => resolved.extend((open.pop() == Some(true)).then_some(')')),
                _ => resolved.push(letter),
            }
        }
        splice.text = resolved;
    }
    Ok(())
}

fn is_torn(tree: &SyntaxTree, text: &str, range: &Range<usize>) -> bool {
    let Some(around) = tree.root().get_inner_node().descendant_for_byte_range(range.start, range.end) else {
        return false;
    };
    if around.byte_range() == *range {
        return false;
    }
    // The arguments of a macro are not parsed, so only their neighbours tell.
    if around.kind() == "token_tree" {
        let (before, after) = (text[..range.start].trim_end(), text[range.end..].trim_start());
        return !before.ends_with(['(', '[', '{', ',', ';']) || !after.starts_with([')', ']', '}', ',', ';']);
    }
    is_operation(around.kind())
}

/// The whole file as it would be with no parentheses added.
struct Unmarked {
    text: String,
    /// In the order of their opening marks.
    expressions: Vec<Range<usize>>,
}

impl Unmarked {
    fn of(source: &str, splices: &[Splice]) -> Self {
        let mut text = String::new();
        let mut expressions: Vec<Range<usize>> = Vec::new();
        let mut open = Vec::new();
        let mut copied_up_to = 0;
        for splice in splices {
            text.push_str(&source[copied_up_to..splice.range.start]);
            copied_up_to = splice.range.end;
            for letter in splice.text.chars() {
                if letter == OPEN {
                    open.push(expressions.len());
                    expressions.push(text.len()..text.len());
                } else if letter != CLOSE {
                    text.push(letter);
                } else if let Some(index) = open.pop() {
                    expressions[index].end = text.len();
                }
            }
        }
        text.push_str(&source[copied_up_to..]);
        Self { text, expressions }
    }
}
