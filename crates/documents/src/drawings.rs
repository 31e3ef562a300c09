//! The charts and SmartArt diagrams of an Office file. Each is a part of its own, to which the text only refers.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;
use toolrack_types::Result;

use crate::package::{Package, Relationships};
use crate::xml::{self, all, attribute, child, relationship_id};
use crate::{charts, marks, slides};

/// Deeper items are not indented further.
const MAX_INDENTS: usize = 16;

/// The texts of those that one part refers to, by the ids of their relationships.
#[derive(Default)]
pub(crate) struct Drawings(HashMap<String, String>);

impl Drawings {
    pub fn read(package: &mut Package, links: &Relationships) -> Self {
        let mut texts = HashMap::new();
        for (kind, text_of) in [("chart", charts::text as fn(Node) -> String), ("diagramData", diagram_text)] {
            for (id, part) in links.ids_of_kind(kind) {
                let text = read_part(package, part, text_of);
                texts.insert(id.into(), text.unwrap_or_else(|error| format!("[a drawing: {}]\n", error.message)));
            }
        }
        Self(texts)
    }

    /// `reference` is the `chart` of a chart, or the `relIds` of a diagram.
    pub fn text(&self, reference: Node) -> String {
        let id = relationship_id(reference).or(attribute(reference, "dm")).unwrap_or_default();
        self.0.get(id).cloned().unwrap_or_default()
    }
}

fn read_part(package: &mut Package, part: &str, text_of: fn(Node) -> String) -> Result<String> {
    let source = package.needed_text(part)?;
    Ok(text_of(xml::parse(&source)?.root_element()))
}

/// A list, in which each item stands below the one that it belongs to.
fn diagram_text(diagram: Node) -> String {
    let id_of = |node, name| attribute(node, name).unwrap_or_default();
    let mut children: HashMap<&str, Vec<(usize, &str)>> = HashMap::new();
    let mut has_parent = HashSet::new();
    // Links with another type only tell how it is drawn.
    for link in all(diagram, "cxn").filter(|link| matches!(attribute(*link, "type"), None | Some("parOf"))) {
        let order = id_of(link, "srcOrd").parse().unwrap_or(0);
        children.entry(id_of(link, "srcId")).or_default().push((order, id_of(link, "destId")));
        has_parent.insert(id_of(link, "destId"));
    }

    let points: HashMap<&str, Node> = all(diagram, "pt").map(|point| (id_of(point, "modelId"), point)).collect();
    let tops = all(diagram, "pt").map(|point| id_of(point, "modelId")).filter(|id| !has_parent.contains(id));
    // The next one is last.
    let mut waiting: Vec<(&str, usize)> = tops.map(|id| (id, 0)).collect();
    waiting.reverse();

    let mut text = String::from("[diagram]\n");
    while let Some((id, mut depth)) = waiting.pop() {
        let words = points.get(id).map(|point| words_of(*point)).unwrap_or_default();
        if !words.is_empty() {
            text += &format!("{}- {words}\n", "  ".repeat(depth.min(MAX_INDENTS)));
            depth += 1;
        }
        // They are taken out, so that a circle of links ends.
        let mut below = children.remove(id).unwrap_or_default();
        below.sort_by_key(|&(order, _)| order);
        waiting.extend(below.into_iter().rev().map(|(_, id)| (id, depth)));
    }
    text
}

fn words_of(point: Node) -> String {
    let Some(body) = child(point, "t") else { return String::new() };
    let text = slides::Renderer::default().render_children(body);
    marks::without_blank_lines(&text).trim().replace('\n', " ")
}
