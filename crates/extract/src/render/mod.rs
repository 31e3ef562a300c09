//! Elements as Markdown or plain text. The recursion is bounded by the parser's limit on depth.
//!
//! [`Renderer::write_node`] decides what each node is. The modules below write lists, code, tables and so on.

mod code;
mod links;
mod lists;
mod markdown;
mod math;
mod spacing;
mod styles;
mod tables;

use std::collections::HashSet;

use ego_tree::NodeId;
use url::Url;

use self::spacing::{end_line, end_paragraph, push_line_break, push_paragraph, push_words};
pub(crate) use self::styles::Styles;
use crate::dom::{Node, attribute, is_block, is_non_text, own_text, single_line_text, tag_name};
use crate::notation::{is_power, power};

/// Lists and quotes deeper than this are not indented further, so that text cannot grow with the square of its depth.
const MAX_INDENTS: usize = 8;
const MAX_HIDDEN_VALUE_BYTES: usize = 200;

pub(crate) struct Renderer<'a> {
    /// False for plain text.
    pub markdown: bool,
    /// What links are relative to.
    pub base_url: &'a Url,
    /// The elements to leave out.
    pub dropped: &'a HashSet<NodeId>,
    pub styles: &'a Styles,
}

impl Renderer<'_> {
    pub fn render(&self, root: Node) -> String {
        let mut out = String::new();
        self.write_node(root, &mut out);
        out.trim_start_matches([' ', '\n']).trim_end().into()
    }

    /// What is in `node`, without the space around it.
    fn render_children(&self, node: Node) -> String {
        let mut out = String::new();
        self.write_children(node, &mut out);
        out.trim().into()
    }

    fn is_shown(&self, node: Node) -> bool {
        !is_non_text(tag_name(node)) && !self.dropped.contains(&node.id()) && !code::is_line_numbers(node)
    }

    /// Like `render_children`, for an item or a cell, which may be struck through or hidden itself or by its row.
    fn render_part(&self, node: Node) -> String {
        let mut text = self.render_children(node);
        let row = node.parent().filter(|row| tag_name(*row) == "tr");
        if self.styles.is_struck(node) || row.is_some_and(|row| self.styles.is_struck(row)) {
            text = struck(&text);
        }
        if self.styles.is_hidden(node) || row.is_some_and(|row| self.styles.is_hidden(row)) {
            text = hidden(&text);
        }
        text
    }

    fn write_children(&self, node: Node, out: &mut String) {
        for child in node.children() {
            self.write_node(child, out);
        }
    }

    fn write_node(&self, node: Node, out: &mut String) {
        if tag_name(node) == "script" && attribute(node, "type").is_some_and(|kind| kind.starts_with("math/tex")) {
            push_words(out, &single_line_text(node));
        }
        if !self.is_shown(node) {
            return;
        }
        if let Some(text) = own_text(node) {
            push_words(out, text);
            return;
        }

        if styles::stands_apart(node) {
            push_words(out, " ");
        }
        // In plain text too, an old price must not pass for the new one.
        if self.styles.is_struck(node) && !matches!(tag_name(node), "table" | "pre" | "li") {
            self.write_inline(node, out, struck);
            return;
        }
        // Nor may a value that the page does not show.
        if self.styles.is_hidden(node) && may_be_marked_hidden(node) {
            let is_own_paragraph = is_block(tag_name(node));
            if is_own_paragraph {
                end_paragraph(out);
            }
            self.write_inline(node, out, hidden);
            if is_own_paragraph {
                end_paragraph(out);
            }
            return;
        }
        // Nor may 10 and its power or its base become one number.
        let joins_number =
            |out: &str| out.ends_with(char::is_numeric) && first_text(node).starts_with(char::is_numeric);

        match tag_name(node) {
            "br" => push_line_break(out),
            "a" if has_book_role(node, "noteref") && !first_text(node).starts_with('[') => {
                self.write_inline(node, out, |label| format!("[{label}]"));
            }
            "span" | "a" if has_book_role(node, "pagebreak") && first_text(node).starts_with(char::is_numeric) => {
                self.write_inline(node, out, |number| format!(" [page {number}] "));
            }
            // The reading that stands above a word. An `rp` would hold its brackets.
            "rt" if !node.prev_siblings().take(2).any(|sibling| tag_name(sibling) == "rp") => {
                self.write_inline(node, out, |reading| format!("({reading})"));
            }
            "math" => push_words(out, &math::formula(node)),
            "sub" | "span" if joins_number(out) && self.styles.is_lowered(node) => {
                out.push('_');
                self.write_children(node, out);
            }
            "sup" if is_numerator(node) => {
                push_words(out, " ");
                self.write_children(node, out);
            }
            "sup" | "span" if self.styles.is_raised(node) && is_power(out, first_text(node)) => {
                self.write_inline(node, out, power);
            }
            "pre" => push_paragraph(out, &self.render_code_block(node)),
            "table" => match self.render_data_table(node) {
                Some(table) => push_paragraph(out, &table),
                None => self.write_unmarked(node, out),
            },
            "ul" | "ol" => self.write_list(node, out),
            "li" => self.write_bullet_item(node, out),
            "dt" | "tr" => {
                end_line(out);
                self.write_children(node, out);
                end_line(out);
            }
            _ if self.markdown => self.write_markdown(node, out),
            _ => self.write_unmarked(node, out),
        }
    }

    /// Writes what is in an element that has no marks of its own.
    fn write_unmarked(&self, node: Node, out: &mut String) {
        if is_block(tag_name(node)) {
            end_paragraph(out);
            self.write_children(node, out);
            end_paragraph(out);
        } else {
            self.write_children(node, out);
        }
    }
}

/// E-books and some pages say what an element is, and leave its looks to the reader's program.
fn has_book_role(node: Node, role: &str) -> bool {
    let is_in_epub = attribute(node, "epub:type").is_some_and(|roles| roles.contains(role));
    is_in_epub || attribute(node, "role").and_then(|own| own.strip_prefix("doc-")) == Some(role)
}

fn first_text(node: Node<'_>) -> &str {
    let mut texts = node.descendants().filter_map(own_text).map(str::trim);
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

/// MathML is hidden where a picture of it is shown.
fn may_be_marked_hidden(node: Node) -> bool {
    let has_marks_of_its_own = !matches!(tag_name(node), "span" | "b" | "i" | "font" | "small" | "div" | "p");
    !has_marks_of_its_own && !node.children().any(|child| tag_name(child) == "math")
}

/// A long text is more likely a tab or an answer that a click would show.
fn hidden(text: &str) -> String {
    let is_value = text.len() <= MAX_HIDDEN_VALUE_BYTES && text.contains(char::is_numeric);
    if is_value && !text.starts_with("[hidden: ") { format!("[hidden: {text}]") } else { text.into() }
}

/// Whether it starts a fraction, as in `<sup>1</sup>/<sub>2</sub>`.
fn is_numerator(node: Node) -> bool {
    let mut following = node.next_siblings();
    let has_stroke = following.next().and_then(own_text).is_some_and(|text| matches!(text, "/" | "⁄"));
    has_stroke && following.next().is_some_and(|below| tag_name(below) == "sub")
}

/// The marks cannot span lines.
fn struck(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let line = line.replace("~~", "");
        lines.push(if line.trim().is_empty() { line } else { format!("~~{line}~~") });
    }
    lines.join("\n")
}

/// What an icon stands for, such as a tick in a table.
fn label_of_icon(node: Node) -> Option<String> {
    if tag_name(node) == "title" {
        return Some(single_line_text(node));
    }
    ["aria-label", "title", "alt"].iter().find_map(|name| attribute(node, name)).map(String::from)
}

fn may_indent(node: Node) -> bool {
    let indents = node.ancestors().filter(|ancestor| matches!(tag_name(*ancestor), "li" | "blockquote"));
    indents.count() < MAX_INDENTS
}
