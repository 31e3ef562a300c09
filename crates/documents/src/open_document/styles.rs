//! The styles of an OpenDocument file.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use crate::xml::{attribute, child};

/// In a damaged file, styles may be based on each other.
const MAX_DEPTH: usize = 16;

pub(super) struct Styles<'a> {
    by_name: HashMap<&'a str, Node<'a, 'a>>,
    /// How headings are numbered.
    pub outline: Option<Node<'a, 'a>>,
}

impl<'a> Styles<'a> {
    /// A later document's win.
    pub fn new(documents: &[&'a Document<'a>]) -> Self {
        let mut styles = Self { by_name: HashMap::new(), outline: None };
        for node in documents.iter().flat_map(|document| document.descendants()) {
            match (node.tag_name().name(), attribute(node, "name")) {
                ("style" | "list-style", Some(name)) => drop(styles.by_name.insert(name, node)),
                ("outline-style", _) => styles.outline = Some(node),
                _ => {}
            }
        }
        styles
    }

    pub fn named(&self, name: &str) -> Option<Node<'a, 'a>> {
        self.by_name.get(name).copied()
    }

    /// The element's style, then the one that it is based on, and so on.
    pub fn of(&self, node: Node) -> impl Iterator<Item = Node<'a, 'a>> {
        let own = attribute(node, "style-name").and_then(|name| self.named(name));
        let base_of = |style: &Node| self.named(attribute(*style, "parent-style-name")?);
        std::iter::successors(own, base_of).take(MAX_DEPTH)
    }

    pub fn is_hidden_slide(&self, slide: Node) -> bool {
        self.of(slide).find_map(|style| attribute(child(style, "drawing-page-properties")?, "visibility"))
            == Some("hidden")
    }

    /// A property of the element's text, such as `text-position`.
    pub fn text_property(&self, node: Node, name: &str) -> Option<&'a str> {
        self.of(node).find_map(|style| attribute(child(style, "text-properties")?, name))
    }
}
