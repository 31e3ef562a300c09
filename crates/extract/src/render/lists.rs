//! Lists, with bullets or numbers in Markdown.

use super::spacing::{end_line, end_paragraph, indented};
use super::{Renderer, may_indent};
use crate::dom::{Node, attribute, parent_tag_name, tag_name};

impl Renderer<'_> {
    pub(super) fn write_list(&self, list: Node, out: &mut String) {
        let is_nested = parent_tag_name(list) == "li";
        if is_nested {
            end_line(out);
        } else {
            end_paragraph(out);
        }

        let is_numbered = self.markdown && tag_name(list) == "ol";
        let mut number = first_number(list);
        for child in list.children().filter(|child| self.is_shown(*child)) {
            if is_numbered && tag_name(child) == "li" {
                self.write_item(child, &format!("{number}. "), out);
                number += 1;
            } else {
                self.write_node(child, out);
            }
        }

        end_paragraph(out);
    }

    pub(super) fn write_bullet_item(&self, item: Node, out: &mut String) {
        let bullet = if self.markdown { "- " } else { "" };
        self.write_item(item, bullet, out);
    }

    fn write_item(&self, item: Node, marker: &str, out: &mut String) {
        let indent = if may_indent(item) { " ".repeat(marker.len()) } else { String::new() };
        end_line(out);
        out.push_str(&indented(&self.render_children(item), marker, &indent));
        end_line(out);
    }
}

/// It is parsed as a `u32`, so that counting on from it cannot overflow.
fn first_number(list: Node) -> u64 {
    let start = attribute(list, "start").unwrap_or_default();
    let number: u32 = start.parse().unwrap_or(1);
    number.into()
}
