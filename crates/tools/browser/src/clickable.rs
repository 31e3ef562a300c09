//! Elements that take a click although they have no role, as the DOM's snapshot shows them.

use std::collections::HashMap;

use serde::Deserialize;

/// A listener on a larger element only handles the clicks of what is in it.
const MAX_LISTENING_NODES: usize = 40;

/// The answer to `DOMSnapshot.captureSnapshot`, with `cursor` as its one style.
#[derive(Default, Deserialize)]
pub(crate) struct DomSnapshot {
    documents: Vec<Document>,
    strings: Vec<String>,
}

#[derive(Deserialize)]
struct Document {
    nodes: Nodes,
    layout: Layout,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Nodes {
    parent_index: Vec<i64>,
    node_name: Vec<i64>,
    backend_node_id: Vec<i64>,
    is_clickable: Rare,
}

#[derive(Default, Deserialize)]
struct Rare {
    index: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    node_index: Vec<usize>,
    styles: Vec<Vec<i64>>,
}

impl DomSnapshot {
    fn text(&self, index: Option<&i64>) -> &str {
        index.and_then(|&index| self.strings.get(usize::try_from(index).ok()?)).map_or("", String::as_str)
    }

    /// For each node in a clickable element, the innermost such element.
    pub fn owners(&self) -> HashMap<i64, i64> {
        let mut owners = HashMap::new();
        for Document { nodes, layout } in &self.documents {
            let count = nodes.backend_node_id.len();
            let parent = |at: usize| usize::try_from(*nodes.parent_index.get(at)?).ok().filter(|&parent| parent < at);
            let (mut sizes, mut points, mut listens) = (vec![1; count], vec![None; count], vec![false; count]);
            (0..count)
                .rev()
                .filter_map(|at| Some((at, parent(at)?)))
                .for_each(|(at, parent)| sizes[parent] += sizes[at]);
            for (&at, styles) in layout.node_index.iter().zip(&layout.styles).filter(|(at, _)| **at < count) {
                points[at] = Some(self.text(styles.first()) == "pointer");
            }
            nodes.is_clickable.index.iter().filter(|&&at| at < count).for_each(|&at| listens[at] = true);
            let name = |at: usize| self.text(nodes.node_name.get(at));
            let (mut holds_listener, mut hides_input, mut rows) =
                (vec![false; count], vec![false; count], vec![0; count]);
            for (at, parent) in (0..count).rev().filter_map(|at| Some((at, parent(at)?))) {
                holds_listener[parent] |= listens[at] || holds_listener[at];
                hides_input[parent] |= name(at) == "INPUT" && points[at].is_none();
                rows[parent] += usize::from(name(at) == "DIV");
            }
            for (at, &id) in nodes.backend_node_id.iter().enumerate() {
                // The cursor is inherited, so only the element that sets it counts.
                let inherited = parent(at).and_then(|parent| points[parent]);
                points[at] = points[at].or(inherited);
                let around = parent(at).and_then(|parent| owners.get(&nodes.backend_node_id[parent]).copied());
                // A framework listens at its root for all that is in it.
                let is_root = holds_listener[at] && parent(at).is_some_and(|parent| name(parent) == "BODY");
                let seems_so = (points[at] == Some(true) && inherited != Some(true))
                    || (listens[at] && sizes[at] <= MAX_LISTENING_NODES && !is_root);
                let is_own = match name(at) {
                    "HTML" | "BODY" | "FORM" => false,
                    // It stands in for an input that is not shown.
                    "LABEL" => hides_input[at] || parent(at).is_some_and(|parent| hides_input[parent]),
                    // One listener often serves all rows of a list.
                    "LI" | "TR" if around.is_some() => true,
                    "DIV" if around.is_some() && parent(at).is_some_and(|parent| rows[parent] > 1) => true,
                    name => seems_so && !name.starts_with(['#', ':']),
                };
                let owner = is_own.then_some(id).or(around);
                owners.extend(owner.map(|owner| (id, owner)));
            }
        }
        owners
    }
}
