//! Elements that take a click although they have no role. The accessibility tree lacks them, so the DOM is searched.

use std::collections::HashMap;

use crate::cdp::dom_snapshot::{Document, DomSnapshot};

/// A listener on an element with more nodes than this only handles the clicks of what is in it.
const MAX_NODES_UNDER_LISTENER: usize = 40;

pub(crate) struct Clickables {
    /// For each node in a clickable element, the innermost such element. Both are backend node ids.
    innermost: HashMap<i64, i64>,
}

impl Clickables {
    /// `dom` must have `cursor` as its first style.
    pub fn find(dom: &DomSnapshot) -> Self {
        let mut clickables = Self { innermost: HashMap::new() };
        for document in &dom.documents {
            let mut nodes = read_nodes(dom, document);
            summarize_children(&mut nodes);
            inherit_cursors(&mut nodes);
            clickables.add(&nodes);
        }
        clickables
    }

    /// The innermost clickable element that is this node or contains it.
    pub fn around(&self, backend_node_id: i64) -> Option<i64> {
        self.innermost.get(&backend_node_id).copied()
    }

    fn add(&mut self, nodes: &[DomNode]) {
        for node in nodes {
            let parent = node.parent.and_then(|index| nodes.get(index));
            let outer = parent.and_then(|parent| self.around(parent.backend_node_id));

            if is_clickable(node, parent, outer.is_some()) {
                self.innermost.insert(node.backend_node_id, node.backend_node_id);
            } else if let Some(outer) = outer {
                self.innermost.insert(node.backend_node_id, outer);
            }
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Cursor {
    /// The node is not laid out, so it has no style.
    #[default]
    Unknown,
    Pointer,
    Other,
}

#[derive(Default)]
struct DomNode<'a> {
    backend_node_id: i64,
    /// Such as `DIV`, `#text` or `::before`.
    name: &'a str,
    /// An index that is lower than the node's own.
    parent: Option<usize>,
    cursor: Cursor,
    has_listener: bool,

    // `summarize_children` fills these in.
    /// Counts the node itself too.
    subtree_size: usize,
    has_listener_below: bool,
    has_hidden_input_child: bool,
    div_children: usize,
}

/// Turns the snapshot's columns into one struct for each node.
fn read_nodes<'a>(dom: &'a DomSnapshot, document: &Document) -> Vec<DomNode<'a>> {
    let columns = &document.nodes;
    let mut nodes = Vec::with_capacity(columns.backend_node_id.len());
    for (index, &backend_node_id) in columns.backend_node_id.iter().enumerate() {
        let parent = columns.parent_index.get(index).and_then(|&parent| usize::try_from(parent).ok());
        nodes.push(DomNode {
            backend_node_id,
            name: dom.string(columns.node_name.get(index)),
            parent: parent.filter(|&parent| parent < index),
            subtree_size: 1,
            ..DomNode::default()
        });
    }

    for (&index, styles) in document.layout.node_index.iter().zip(&document.layout.styles) {
        if let Some(node) = nodes.get_mut(index) {
            let is_pointer = dom.string(styles.first()) == "pointer";
            node.cursor = if is_pointer { Cursor::Pointer } else { Cursor::Other };
        }
    }
    for &index in &columns.is_clickable.index {
        if let Some(node) = nodes.get_mut(index) {
            node.has_listener = true;
        }
    }
    nodes
}

/// Goes from the last node to the first, so that each is complete before it is added to its parent.
fn summarize_children(mut nodes: &mut [DomNode]) {
    while let Some((child, earlier)) = nodes.split_last_mut() {
        if let Some(parent) = child.parent.and_then(|index| earlier.get_mut(index)) {
            parent.subtree_size += child.subtree_size;
            if child.has_listener || child.has_listener_below {
                parent.has_listener_below = true;
            }
            if child.name == "INPUT" && child.cursor == Cursor::Unknown {
                parent.has_hidden_input_child = true;
            }
            if child.name == "DIV" {
                parent.div_children += 1;
            }
        }
        nodes = earlier;
    }
}

/// Gives each node that is not laid out the cursor of its parent.
fn inherit_cursors(nodes: &mut [DomNode]) {
    for index in 0..nodes.len() {
        if let Some((earlier, [node, ..])) = nodes.split_at_mut_checked(index)
            && node.cursor == Cursor::Unknown
            && let Some(parent) = node.parent.and_then(|parent| earlier.get(parent))
        {
            node.cursor = parent.cursor;
        }
    }
}

fn is_clickable(node: &DomNode, parent: Option<&DomNode>, is_inside_clickable: bool) -> bool {
    let has_sibling_divs = parent.is_some_and(|parent| parent.div_children > 1);
    match node.name {
        "HTML" | "BODY" | "FORM" => false,
        // It stands in for an input that is not shown.
        "LABEL" => node.has_hidden_input_child || parent.is_some_and(|parent| parent.has_hidden_input_child),
        // One listener often serves all rows of a list.
        "LI" | "TR" if is_inside_clickable => true,
        "DIV" if is_inside_clickable && has_sibling_divs => true,
        // Text, comments and pseudo-elements.
        name if name.starts_with(['#', ':']) => false,
        _ => sets_pointer_cursor(node, parent) || listens_for_itself(node, parent),
    }
}

/// The cursor is inherited, so only the element that sets it counts.
fn sets_pointer_cursor(node: &DomNode, parent: Option<&DomNode>) -> bool {
    let is_inherited = parent.is_some_and(|parent| parent.cursor == Cursor::Pointer);
    node.cursor == Cursor::Pointer && !is_inherited
}

fn listens_for_itself(node: &DomNode, parent: Option<&DomNode>) -> bool {
    // A framework listens at its root for all that is in it.
    let is_framework_root = node.has_listener_below && parent.is_some_and(|parent| parent.name == "BODY");
    node.has_listener && node.subtree_size <= MAX_NODES_UNDER_LISTENER && !is_framework_root
}
