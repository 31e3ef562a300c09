//! Code, whose white space is kept as it is.

use super::Renderer;
use crate::dom::{Node, classes, contains_tag, is_block, own_text, tag_name};

const MIN_BLOCK_BACKTICKS: usize = 3;
/// How highlighters start the class that names the language.
const LANGUAGE_PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
/// How highlighters mark the numbers of lines.
const NUMBER_CLASSES: [&str; 8] =
    ["line-number", "line-numbers", "linenumber", "gutter", "rouge-gutter", "ln", "lnt", "hljs-ln-numbers"];
// How far from a `pre` that class is looked for.
const CHILDREN_SEARCHED: usize = 3;
const ANCESTORS_SEARCHED: usize = 2;

impl Renderer<'_> {
    pub(super) fn render_code_block(&self, pre: Node) -> String {
        let mut code = String::new();
        self.write_verbatim(pre, &mut code);
        let code = code.trim_start_matches('\n').trim_end();
        if !self.markdown || code.is_empty() {
            return code.into();
        }

        let fence = fence_for(code, MIN_BLOCK_BACKTICKS);
        let language = language(pre).unwrap_or_default();
        format!("{fence}{language}\n{code}\n{fence}")
    }

    fn write_verbatim(&self, node: Node, code: &mut String) {
        for child in node.children() {
            let tag = tag_name(child);
            if !self.is_shown(child) || tag == "button" {
                continue;
            }

            if let Some(text) = own_text(child) {
                code.push_str(text);
            }
            self.write_verbatim(child, code);

            // Highlighters put each line in an element of its own.
            if tag == "br" || (is_block(tag) && !code.ends_with('\n')) {
                code.push('\n');
            }
        }
    }
}

/// Code within a line, between backticks.
pub(super) fn code_span(code: &str) -> String {
    let fence = fence_for(code, 1);
    // A space keeps a backtick in the code apart from the fence.
    let padding = if code.contains('`') { " " } else { "" };
    format!("{fence}{padding}{code}{padding}{fence}")
}

/// Enough backticks to enclose `code`.
fn fence_for(code: &str, min_backticks: usize) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_backticks.max(longest_run + 1))
}

/// Whether it holds the numbers that a highlighter sets beside the lines of code.
pub(super) fn is_line_numbers(node: Node) -> bool {
    let is_marked =
        classes(node).split_whitespace().any(|class| class.contains("lineno") || NUMBER_CLASSES.contains(&class));
    let is_before_code = || {
        tag_name(node) == "td"
            && contains_tag(node, "pre")
            && node.next_siblings().any(|cell| contains_tag(cell, "pre"))
    };
    let has_only_numbers = || {
        node.descendants().filter_map(own_text).flat_map(str::chars).all(|c| c.is_ascii_digit() || c.is_whitespace())
    };
    let counts_up = || {
        let numbers: Vec<u32> = node
            .descendants()
            .filter_map(own_text)
            .flat_map(str::split_whitespace)
            .filter_map(|word| word.parse().ok())
            .collect();
        numbers.len() > 1 && numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]))
    };
    (is_marked || (is_before_code() && counts_up())) && has_only_numbers()
}

/// The language that a class on or near `pre` names.
fn language(pre: Node<'_>) -> Option<&str> {
    let children = pre.children().take(CHILDREN_SEARCHED);
    let ancestors = pre.ancestors().take(ANCESTORS_SEARCHED);
    let nearby = std::iter::once(pre).chain(children).chain(ancestors);
    let name = nearby.map(classes).flat_map(str::split_whitespace).find_map(language_in_class)?;

    let is_plain_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c));
    if is_plain_name && name != "default" { Some(name) } else { None }
}

fn language_in_class(class: &str) -> Option<&str> {
    LANGUAGE_PREFIXES.iter().find_map(|prefix| class.strip_prefix(prefix))
}
