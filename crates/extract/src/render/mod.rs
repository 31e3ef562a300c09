//! Elements as Markdown or plain text. The recursion is bounded by the parser's limit on depth.
//!
//! [`Renderer::write_node`] decides what each node is. The modules below write lists, code, tables and so on.

mod code;
mod links;
mod lists;
mod markdown;
mod math;
mod spacing;
mod tables;

use std::collections::HashSet;

use ego_tree::NodeId;
use url::Url;

use self::spacing::{end_line, end_paragraph, push_line_break, push_paragraph, push_words};
use crate::dom::{Node, is_block, is_non_text, own_text, tag_name};

/// Lists and quotes deeper than this are not indented further, so that text cannot grow with the square of its depth.
const MAX_INDENTS: usize = 8;

pub(crate) struct Renderer<'a> {
    /// False for plain text.
    pub markdown: bool,
    /// What links are relative to.
    pub base_url: &'a Url,
    /// The elements to leave out.
    pub dropped: &'a HashSet<NodeId>,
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

    fn write_children(&self, node: Node, out: &mut String) {
        for child in node.children() {
            self.write_node(child, out);
        }
    }

    fn write_node(&self, node: Node, out: &mut String) {
        if !self.is_shown(node) {
            return;
        }
        if let Some(text) = own_text(node) {
            push_words(out, text);
            return;
        }

        match tag_name(node) {
            "br" => push_line_break(out),
            "math" => push_words(out, &math::formula(node)),
            // In plain text too, 10 and its power must not become one number.
            "sup"
                if !self.markdown
                    && out.ends_with(char::is_numeric)
                    && self.render_children(node).trim_start_matches(['-', '−']).starts_with(char::is_numeric) =>
            {
                out.push('^');
                self.write_children(node, out);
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

fn may_indent(node: Node) -> bool {
    let indents = node.ancestors().filter(|ancestor| matches!(tag_name(*ancestor), "li" | "blockquote"));
    indents.count() < MAX_INDENTS
}
