//! Lists, with bullets or numbers in Markdown.

use super::spacing::{end_line, end_paragraph, indented};
use super::{Renderer, may_indent};
use crate::dom::{Node, attribute, parent_tag_name, tag_name};
use crate::notation::numeral;

impl Renderer<'_> {
    pub(super) fn write_list(&self, list: Node, out: &mut String) {
        let is_nested = parent_tag_name(list) == "li";
        if is_nested {
            end_line(out);
        } else {
            end_paragraph(out);
        }

        let is_numbered = self.markdown && tag_name(list) == "ol";
        let step = if attribute(list, "reversed").is_some() { -1 } else { 1 };
        let item_count = || list.children().filter(|child| tag_name(*child) == "li").count() as i64;
        let mut number = number_in(list, "start").unwrap_or_else(|| if step < 0 { item_count() } else { 1 });
        for child in list.children().filter(|child| self.is_shown(*child)) {
            if is_numbered && tag_name(child) == "li" {
                number = number_in(child, "value").unwrap_or(number);
                let label = match usize::try_from(number) {
                    Ok(number) => numeral(number, attribute(list, "type").unwrap_or_default()),
                    Err(_) => number.to_string(),
                };
                self.write_item(child, &format!("{label}. "), out);
                number += step;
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
        out.push_str(&indented(&self.render_part(item), marker, &indent));
        end_line(out);
    }
}

/// It is parsed as an `i32`, so that counting on from it cannot overflow.
fn number_in(node: Node, name: &str) -> Option<i64> {
    let number: i32 = attribute(node, name)?.parse().ok()?;
    Some(number.into())
}
