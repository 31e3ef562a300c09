//! Putting pieces of text together as the page shows them. The accessibility tree would make `215` of a 2 beside a 15.

use super::{MAX_NESTING, OutlineBuilder, is_control};
use crate::cdp::accessibility::AxNode;
use crate::dom::Bounds;

/// In CSS pixels.
const MIN_GAP: f64 = 2.0;
/// A narrower gap may be the padding of a marked word, so it parts only digits.
const MIN_GAP_BETWEEN_WORDS: f64 = 7.0;

/// Where a piece of text is drawn, seen from the one before.
#[derive(PartialEq)]
pub(super) enum Place {
    Touching,
    Beside,
    OnAnotherLine,
}

/// Remembers the last piece of text.
#[derive(Default)]
pub(super) struct Trail {
    bounds: Option<Bounds>,
    ends_with_digit: bool,
}

impl Trail {
    pub fn place_of(&mut self, text: &str, bounds: Option<Bounds>) -> Place {
        let follows_digit = std::mem::replace(&mut self.ends_with_digit, text.ends_with(char::is_numeric));
        let min_gap = if follows_digit && text.starts_with(char::is_numeric) { MIN_GAP } else { MIN_GAP_BETWEEN_WORDS };
        let (Some(last), Some(next)) = (std::mem::replace(&mut self.bounds, bounds), bounds) else {
            return Place::Touching;
        };
        let gap_across = (next.x - last.x - last.width).max(last.x - next.x - next.width);
        let gap_down = (next.y - last.y - last.height).max(last.y - next.y - next.height);
        if gap_down > -MIN_GAP {
            Place::OnAnotherLine
        } else if gap_across > min_gap {
            Place::Beside
        } else {
            Place::Touching
        }
    }
}

/// What an element with this role opens with, after the text `before` it. Without these marks a power would join the
/// number before it, and an old price would pass for the new one.
pub(super) fn opening_mark(role: &str, before: &str) -> &'static str {
    match role {
        "superscript" => "^",
        "subscript" if before.ends_with(char::is_numeric) => "_",
        "deletion" => "~~",
        _ => "",
    }
}

pub(super) fn closing_mark(role: &str) -> &'static str {
    if role == "deletion" { "~~" } else { "" }
}

/// For telling whether two texts say the same.
pub(super) fn letters_of(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl OutlineBuilder<'_> {
    /// The text in a heading or a control, on one line. That of other controls in it is left out.
    pub(super) fn text_inside(&self, node: &AxNode) -> String {
        let mut text = String::new();
        self.collect_text(node, &mut text, &mut Trail::default(), 0);
        text
    }

    fn collect_text(&self, node: &AxNode, text: &mut String, trail: &mut Trail, nesting: usize) {
        for child in self.children(node) {
            if child.role() == "StaticText" {
                if trail.place_of(child.name(), self.bounds_of(child)) != Place::Touching {
                    text.push(' ');
                }
                text.push_str(child.name());
            } else if !is_control(child) && nesting < MAX_NESTING {
                text.push_str(opening_mark(child.role(), text));
                self.collect_text(child, text, trail, nesting + 1);
                text.push_str(closing_mark(child.role()));
            }
        }
    }

    pub(super) fn bounds_of(&self, node: &AxNode) -> Option<Bounds> {
        self.dom.node(node.backend_node_id)?.bounds
    }

    /// The node's name, with the spaces and marks of `inside` if that is what its numbers come from.
    pub(super) fn name_as_shown(&self, name: String, inside: &str) -> String {
        let is_same = name.contains(char::is_numeric) && letters_of(&name) == letters_of(inside);
        if is_same { inside.into() } else { name }
    }
}
