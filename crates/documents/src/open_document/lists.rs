//! The bullets and numbers of an OpenDocument file. It does not store an item's number, so the items are counted here.

use std::collections::HashMap;

use roxmltree::{Node, NodeId};
use toolrack_extract::notation::numeral;

use super::count;
use super::styles::Styles;
use crate::xml::attribute;

const MAX_LEVELS: usize = 10;

/// What each paragraph or heading starts with.
pub(super) type Markers = HashMap<NodeId, String>;
/// For each level, the number of its latest item.
type Counts = [Option<usize>; MAX_LEVELS];

struct Counter<'a> {
    styles: &'a Styles<'a>,
    markers: Markers,
    /// One for each list, with the lists that go on from it.
    counts: Vec<Counts>,
    /// Indexes of `counts`: by the id of a list, and for the latest list by the name of its style.
    by_id: HashMap<&'a str, usize>,
    by_style: HashMap<&'a str, usize>,
    headings: Counts,
}

pub(super) fn markers<'a>(body: Node<'a, 'a>, styles: &'a Styles<'a>) -> Markers {
    let mut counter = Counter {
        styles,
        markers: Markers::new(),
        counts: Vec::new(),
        by_id: HashMap::new(),
        by_style: HashMap::new(),
        headings: Counts::default(),
    };
    counter.visit(body);
    counter.markers
}

impl<'a> Counter<'a> {
    fn visit(&mut self, node: Node<'a, 'a>) {
        match node.tag_name().name() {
            "tracked-changes" => return,
            "list" => {
                let index = self.counts_for(node);
                return self.count_list(node, None, 0, index);
            }
            "h" => self.count_heading(node),
            _ => {}
        }
        self.visit_children(node);
    }

    fn visit_children(&mut self, node: Node<'a, 'a>) {
        for inner in node.children() {
            self.visit(inner);
        }
    }

    fn counts_for(&mut self, list: Node<'a, 'a>) -> usize {
        let style = attribute(list, "style-name").unwrap_or_default();
        let continued = match attribute(list, "continue-list") {
            Some(id) => self.by_id.get(id),
            None if attribute(list, "continue-numbering") == Some("true") => self.by_style.get(style),
            None => None,
        };
        let index = continued.copied().unwrap_or(self.counts.len());
        if index == self.counts.len() {
            self.counts.push(Counts::default());
        }
        self.by_style.insert(style, index);
        self.by_id.extend(attribute(list, "id").map(|id| (id, index)));
        index
    }

    fn count_list(&mut self, list: Node<'a, 'a>, outer_style: Option<Node<'a, 'a>>, depth: usize, index: usize) {
        let style = self.styles.of(list).next().or(outer_style);
        for item in list.children().filter(Node::is_element) {
            if item.tag_name().name() == "list-item"
                && let Some(first) = item.children().find(|inner| matches!(inner.tag_name().name(), "p" | "h" | "list"))
                && first.tag_name().name() != "list"
            {
                let label = next_label(&mut self.counts[index], style, depth, item);
                let marker = match first.tag_name().name() {
                    "h" => label.unwrap_or_default(),
                    _ => "  ".repeat(depth) + label.as_deref().unwrap_or("- "),
                };
                self.markers.insert(first.id(), marker);
            }
            for inner in item.children() {
                match inner.tag_name().name() {
                    "list" => self.count_list(inner, style, (depth + 1).min(MAX_LEVELS - 1), index),
                    _ => self.visit_children(inner),
                }
            }
        }
    }

    fn count_heading(&mut self, heading: Node) {
        let own_list = self.styles.of(heading).find_map(|style| attribute(style, "list-style-name"));
        if attribute(heading, "is-list-header") == Some("true") || own_list.is_some_and(|name| name != "Outline") {
            return;
        }
        let depth = count(heading, "outline-level").clamp(1, MAX_LEVELS) - 1;
        if let Some(label) = next_label(&mut self.headings, self.styles.outline, depth, heading) {
            self.markers.insert(heading.id(), label);
        }
    }
}

/// Counts an item, and gives its number with a space after it. `None` if that level has no numbers.
fn next_label(counts: &mut Counts, style: Option<Node>, depth: usize, item: Node) -> Option<String> {
    let level_at =
        |depth: usize| style?.children().find(|level| level.is_element() && count(*level, "level") == depth + 1);
    let start_at = |depth: usize| level_at(depth).map_or(1, |level| count(level, "start-value"));
    let format_at = |depth: usize| attribute(level_at(depth)?, "num-format").filter(|format| !format.is_empty());

    counts[depth] = match (attribute(item, "start-value"), counts[depth]) {
        (Some(_), _) => Some(count(item, "start-value")),
        (None, Some(previous)) => Some(previous.saturating_add(1)),
        (None, None) => Some(start_at(depth)),
    };
    counts[depth + 1..].fill(None);

    format_at(depth)?;
    let level = level_at(depth)?;
    let outermost_shown = (depth + 1).saturating_sub(count(level, "display-levels").max(1));
    let mut numerals = Vec::new();
    for (at, number) in counts.iter_mut().enumerate().take(depth + 1) {
        let number = *number.get_or_insert_with(|| start_at(at));
        if at >= outermost_shown {
            numerals.extend(format_at(at).map(|format| numeral(number, format)));
        }
    }
    let prefix = attribute(level, "num-prefix").unwrap_or_default().trim_start();
    // A bare number would seem to be part of the text.
    let suffix = attribute(level, "num-suffix").unwrap_or(if numerals.len() == 1 { "." } else { "" }).trim_end();
    Some(format!("{prefix}{}{suffix} ", numerals.join(".")))
}
