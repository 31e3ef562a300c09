//! The DOM of a session's frames, for what the accessibility tree does not tell.

use std::collections::{HashMap, HashSet};

use crate::cdp::dom_debugger::Listener;
use crate::cdp::dom_snapshot::{Document, DomSnapshot};
use crate::clickable;

/// The styles that the snapshot must have, in this order.
pub(crate) const STYLES: &[&str] = &["cursor", "visibility"];
/// Besides those of clicks, which the snapshot itself reports.
const MOUSE_EVENTS: [&str; 9] = [
    "mouseover",
    "mouseenter",
    "pointerover",
    "pointerenter",
    "pointerdown",
    "dblclick",
    "contextmenu",
    "dragstart",
    "drop",
];

/// In its document, in CSS pixels.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Default)]
pub(crate) struct DomNode {
    pub backend_node_id: i64,
    /// Such as `DIV`, `circle`, `#text` or `::before`.
    pub name: String,
    /// An index that is lower than the node's own.
    pub parent: Option<usize>,
    /// Counts the node itself too. They follow it in the list.
    pub subtree_size: usize,
    /// 0 for that of the session's own frame.
    pub document: usize,
    pub attributes: Vec<(String, String)>,
    /// What an input holds now.
    pub input_value: Option<String>,
    /// `None` if it is not laid out.
    pub cursor: Option<String>,
    /// `None` if it is not shown.
    pub bounds: Option<Bounds>,
    pub has_listener: bool,
    pub is_checked: bool,
    /// The index of the innermost clickable element that is this node or contains it.
    pub clickable: Option<usize>,
}

impl DomNode {
    pub fn attribute(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(name, _)| name == wanted)?;
        Some(value)
    }
}

#[derive(Default)]
pub(crate) struct Dom {
    /// In document order.
    pub nodes: Vec<DomNode>,
    /// By backend node id.
    indexes: HashMap<i64, usize>,
    /// The `id` of each input that is checked.
    checked_ids: HashSet<String>,
    /// For each document, in CSS pixels.
    scroll_offsets: Vec<f64>,
}

impl Dom {
    pub fn new(snapshot: &DomSnapshot, listeners: &[Listener]) -> Self {
        let mut dom = Self::default();
        for (number, document) in snapshot.documents.iter().enumerate() {
            dom.add_document(snapshot, document, number);
            dom.scroll_offsets.push(document.scroll_offset_y.unwrap_or_default());
        }
        for listener in listeners {
            if MOUSE_EVENTS.contains(&listener.event.as_str())
                && let Some(index) = dom.index_of(listener.backend_node_id)
            {
                dom.nodes[index].has_listener = true;
            }
        }
        for index in (0..dom.nodes.len()).rev() {
            if let Some(parent) = dom.nodes[index].parent {
                dom.nodes[parent].subtree_size += dom.nodes[index].subtree_size;
            }
        }
        clickable::mark(&mut dom.nodes);
        dom
    }

    pub fn scrolled_down(&self, document: usize) -> f64 {
        self.scroll_offsets.get(document).copied().unwrap_or_default()
    }

    /// Turns the snapshot's columns into one struct for each node.
    fn add_document(&mut self, snapshot: &DomSnapshot, document: &Document, number: usize) {
        let start = self.nodes.len();
        let columns = &document.nodes;
        let text = |index: Option<&i64>| snapshot.string(index).to_owned();
        for (index, &backend_node_id) in columns.backend_node_id.iter().enumerate() {
            let parent = columns.parent_index.get(index).and_then(|&parent| usize::try_from(parent).ok());
            let pairs = columns.attributes.get(index).into_iter().flat_map(|row| row.chunks(2));
            self.indexes.insert(backend_node_id, start + index);
            self.nodes.push(DomNode {
                backend_node_id,
                name: text(columns.node_name.get(index)),
                parent: parent.filter(|&parent| parent < index).map(|parent| start + parent),
                subtree_size: 1,
                document: number,
                attributes: pairs.map(|pair| (text(pair.first()), text(pair.get(1)))).collect(),
                ..DomNode::default()
            });
        }

        let nodes = &mut self.nodes[start..];
        let layout = &document.layout;
        for ((&index, styles), bounds) in layout.node_index.iter().zip(&layout.styles).zip(&layout.bounds) {
            let Some(node) = nodes.get_mut(index) else { continue };
            node.cursor = Some(text(styles.first()));
            let [x, y, width, height] = bounds.map(Option::unwrap_or_default);
            if snapshot.string(styles.get(1)) == "visible" && width > 0.0 && height > 0.0 {
                node.bounds = Some(Bounds { x, y, width, height });
            }
        }
        for &index in &columns.is_clickable.index {
            if let Some(node) = nodes.get_mut(index) {
                node.has_listener = true;
            }
        }
        for &index in &columns.input_checked.index {
            if let Some(node) = nodes.get_mut(index) {
                node.is_checked = true;
                self.checked_ids.extend(node.attribute("id").map(String::from));
            }
        }
        for (&index, value) in columns.input_value.index.iter().zip(&columns.input_value.value) {
            if let Some(node) = nodes.get_mut(index) {
                node.input_value = Some(text(Some(value)));
            }
        }
    }

    pub fn index_of(&self, backend_node_id: i64) -> Option<usize> {
        self.indexes.get(&backend_node_id).copied()
    }

    pub fn node(&self, backend_node_id: i64) -> Option<&DomNode> {
        self.nodes.get(self.index_of(backend_node_id)?)
    }

    /// The node, and all that is in it.
    pub fn subtree(&self, backend_node_id: i64) -> &[DomNode] {
        let Some(index) = self.index_of(backend_node_id) else { return &[] };
        self.nodes.get(index..index + self.nodes[index].subtree_size).unwrap_or_default()
    }

    /// A label may be all that is shown of its box.
    pub fn is_label_of_checked_box(&self, backend_node_id: i64) -> bool {
        let Some(label) = self.node(backend_node_id).filter(|node| node.name == "LABEL") else { return false };
        match label.attribute("for") {
            Some(id) => self.checked_ids.contains(id),
            None => self.subtree(backend_node_id).iter().any(|inner| inner.is_checked),
        }
    }

    /// The backend node id of the innermost clickable element that is this node or contains it.
    pub fn clickable_around(&self, backend_node_id: i64) -> Option<i64> {
        Some(self.nodes.get(self.node(backend_node_id)?.clickable?)?.backend_node_id)
    }
}
