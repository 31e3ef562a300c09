//! Refs: the names, such as `e12`, that snapshots give to nodes.

use std::collections::HashMap;

/// When there are this many, all are forgotten.
const MAX_REFS: usize = 200_000;

/// A node of one document of one frame's session.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeKey {
    pub session: String,
    pub document: u64,
    pub backend_node_id: i64,
}

/// A number is never given twice, so a stale ref cannot come to mean another element.
#[derive(Default)]
pub(crate) struct Refs {
    numbers: HashMap<NodeKey, usize>,
    nodes: HashMap<usize, NodeKey>,
    last_number: usize,
}

impl Refs {
    /// The number that `node` has already, or a new one.
    pub fn number_for(&mut self, node: &NodeKey) -> usize {
        if self.nodes.len() >= MAX_REFS {
            self.numbers.clear();
            self.nodes.clear();
        }
        if let Some(&number) = self.numbers.get(node) {
            return number;
        }

        self.last_number += 1;
        self.numbers.insert(node.clone(), self.last_number);
        self.nodes.insert(self.last_number, node.clone());
        self.last_number
    }

    /// Only the digits of `ref_id` count, so `e12`, `[e12]` and `12` are the same.
    pub fn node(&self, ref_id: &str) -> Option<NodeKey> {
        let digits = ref_id.trim_matches(|c: char| !c.is_ascii_digit());
        let number = digits.parse().ok()?;
        self.nodes.get(&number).cloned()
    }
}
