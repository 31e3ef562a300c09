//! Elements that the mouse can act on although they have no role. The accessibility tree does not tell which.

use crate::dom::{Dom, DomNode};

/// A listener on an element with more nodes than this only handles the clicks of what is in it.
const MAX_NODES_UNDER_LISTENER: usize = 40;
const ACTIVE_CURSORS: [&str; 4] = ["pointer", "move", "grab", "crosshair"];
const CONTROLS: [&str; 6] = ["A", "BUTTON", "INPUT", "SELECT", "TEXTAREA", "SUMMARY"];

/// What is known of the nodes in an element.
#[derive(Clone, Copy, Default)]
struct Contents {
    has_listener: bool,
    has_hidden_input_child: bool,
    div_children: usize,
}

/// Sets `clickable` of each node.
pub(crate) fn mark(nodes: &mut [DomNode]) {
    let contents = summarize(nodes);
    for index in 0..nodes.len() {
        let (earlier, rest) = nodes.split_at_mut(index);
        let node = &mut rest[0];
        let parent = node.parent.map(|parent| (&earlier[parent], contents[parent]));
        if node.cursor.is_none() {
            node.cursor = parent.and_then(|(parent, _)| parent.cursor.clone());
        }
        let outer = parent.and_then(|(parent, _)| parent.clickable);
        node.clickable = if is_clickable(node, contents[index], parent) { Some(index) } else { outer };
    }
}

/// Goes from the last node to the first, so that each is complete before it is added to its parent.
fn summarize(nodes: &[DomNode]) -> Vec<Contents> {
    let mut contents = vec![Contents::default(); nodes.len()];
    for (index, child) in nodes.iter().enumerate().rev() {
        let Some(parent) = child.parent else { continue };
        if child.has_listener || contents[index].has_listener {
            contents[parent].has_listener = true;
        }
        if child.name == "INPUT" && child.cursor.is_none() {
            contents[parent].has_hidden_input_child = true;
        }
        if child.name == "DIV" {
            contents[parent].div_children += 1;
        }
    }
    contents
}

fn is_clickable(node: &DomNode, contents: Contents, parent: Option<(&DomNode, Contents)>) -> bool {
    let Some((parent, siblings)) = parent else { return false };
    let is_inside_clickable = parent.clickable.is_some();
    match node.name.as_str() {
        "HTML" | "BODY" | "FORM" => false,
        "CANVAS" => true,
        // It stands in for an input that is not shown.
        "LABEL" => contents.has_hidden_input_child || siblings.has_hidden_input_child,
        // One listener often serves all rows of a list.
        "LI" | "TR" if is_inside_clickable => true,
        "DIV" if is_inside_clickable && siblings.div_children > 1 => true,
        // Text, comments and pseudo-elements.
        name if name.starts_with(['#', ':']) => false,
        _ if node.attribute("draggable") == Some("true") => true,
        _ => {
            // A framework listens at its root for all that is in it.
            let is_framework_root = contents.has_listener && parent.name == "BODY";
            let listens = node.has_listener && node.subtree_size <= MAX_NODES_UNDER_LISTENER && !is_framework_root;
            listens || sets_active_cursor(node, parent)
        }
    }
}

/// The cursor is inherited, so only the element that sets it counts.
fn sets_active_cursor(node: &DomNode, parent: &DomNode) -> bool {
    let cursor = node.cursor.as_deref().unwrap_or_default();
    (ACTIVE_CURSORS.contains(&cursor) || cursor.ends_with("-resize")) && node.cursor != parent.cursor
}

/// The indexes of the clickable elements in `root` that show no text, such as shapes and icons. The accessibility
/// tree leaves many of them out.
pub(crate) fn without_text(dom: &Dom, root: i64) -> Vec<usize> {
    let start = dom.index_of(root).unwrap_or(0);
    let mut found = Vec::new();
    let mut skipped_until = 0;
    for (offset, node) in dom.subtree(root).iter().enumerate() {
        let index = start + offset;
        if index < skipped_until {
            continue;
        }
        if is_control(node) || node.attribute("inert").is_some() {
            skipped_until = index + node.subtree_size;
            continue;
        }
        if node.clickable == Some(index) && node.bounds.is_some() && node.subtree_size <= MAX_NODES_UNDER_LISTENER {
            let mut inner = dom.subtree(node.backend_node_id).iter();
            if !inner.any(|inner| inner.bounds.is_some() && (inner.name == "#text" || is_control(inner))) {
                found.push(index);
            }
        }
    }
    found
}

fn is_control(node: &DomNode) -> bool {
    let has_role = node.attribute("role").is_some_and(|role| crate::outline::CONTROL_ROLES.contains(&role));
    let is_plain_anchor = node.name == "A" && node.attribute("href").is_none();
    has_role || (CONTROLS.contains(&node.name.as_str()) && !is_plain_anchor)
}
