//! The elements that have marks in Markdown, and none in plain text.

use super::code::code_span;
use super::spacing::{end_paragraph, indented, push_paragraph, push_words};
use super::{Renderer, may_indent};
use crate::dom::{Node, attribute, collapse_whitespace, contains_tag, heading_level, parent_tag_name, tag_name};

impl Renderer<'_> {
    pub(super) fn write_markdown(&self, node: Node, out: &mut String) {
        match tag_name(node) {
            "a" => self.write_inline(node, out, |text| self.render_link(node, text)),
            "b" | "strong" => self.write_inline(node, out, |text| emphasized(text, "**")),
            "i" | "em" => self.write_inline(node, out, |text| emphasized(text, "*")),
            "sup" => self.write_inline(node, out, superscript),
            "code" | "kbd" | "samp" | "tt" if !contains_tag(node, "pre") => {
                let plain = Renderer { markdown: false, ..*self };
                plain.write_inline(node, out, code_span);
            }
            "img" => self.write_image(node, out),
            "input" if is_checklist_box(node) => {
                let is_checked = attribute(node, "checked").is_some();
                out.push_str(if is_checked { "[x] " } else { "[ ] " });
            }
            "hr" => push_paragraph(out, "---"),
            "blockquote" if may_indent(node) => {
                let quote = indented(&self.render_children(node), "> ", "> ");
                push_paragraph(out, &quote);
            }
            tag => match heading_level(tag) {
                Some(level) => self.write_heading(node, level, out),
                None => self.write_unmarked(node, out),
            },
        }
    }

    fn write_heading(&self, node: Node, level: usize, out: &mut String) {
        let text = collapse_whitespace(&self.render_children(node));
        if text.is_empty() {
            end_paragraph(out);
        } else {
            push_paragraph(out, &format!("{} {text}", "#".repeat(level)));
        }
    }

    /// Writes what is in `node` through `add_marks`, leaving the space around it outside the marks.
    pub(super) fn write_inline(&self, node: Node, out: &mut String, add_marks: impl Fn(&str) -> String) {
        let mut inner = String::new();
        self.write_children(node, &mut inner);

        let text = inner.trim();
        let marked = if text.is_empty() { String::new() } else { add_marks(text) };

        let holds_a_block = inner.ends_with('\n');
        if holds_a_block {
            push_paragraph(out, &marked);
            return;
        }

        let space_before = &inner[..inner.len() - inner.trim_start().len()];
        let space_after = &inner[inner.trim_end().len()..];
        push_words(out, space_before);
        out.push_str(&marked);
        push_words(out, space_after);
    }
}

/// Text of several lines gets no marks, since emphasis cannot span blocks.
fn emphasized(text: &str, mark: &str) -> String {
    if text.contains('\n') { text.into() } else { format!("{mark}{text}{mark}") }
}

/// A link or a reference such as `[1]` stands apart already.
fn superscript(text: &str) -> String {
    if text.starts_with('[') { text.into() } else { crate::notation::power(text) }
}

fn is_checklist_box(input: Node) -> bool {
    attribute(input, "type") == Some("checkbox") && matches!(parent_tag_name(input), "li" | "td")
}
