//! How much text of each kind every element holds.

use std::collections::{HashMap, HashSet};

use ego_tree::NodeId;

use super::MIN_CONTENT_LETTERS;
use super::extractor::{ChosenText, letters};
use crate::dom::{Node, is_block, is_heading, is_non_text, own_text, tag_name};

/// A block with this many letters outside links is prose.
const MIN_PROSE_LETTERS: usize = 60;

/// Counts of letters in an element. They are in bytes, so a letter of a dense script counts for more.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub all: usize,
    /// In links.
    pub linked: usize,
    /// In blocks that the extractor chose.
    pub chosen: usize,
    /// Of those, in blocks long enough to be prose.
    pub prose: usize,
    /// In `pre` elements.
    pub code: usize,
}

impl std::ops::AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.linked += other.linked;
        self.chosen += other.chosen;
        self.prose += other.prose;
        self.code += other.code;
    }
}

impl Size {
    /// Whether it has over half of the prose in `total`, or of all its text if there is little prose.
    fn is_most_of(self, total: Self) -> bool {
        if total.prose >= MIN_CONTENT_LETTERS { self.prose * 2 > total.prose } else { self.all * 2 > total.all }
    }
}

/// The text that stands directly in a block, and in no block below it.
#[derive(Default)]
struct BlockText {
    letters: String,
    linked: usize,
}

impl BlockText {
    fn push(&mut self, text: &str, is_in_link: bool) {
        let length_before = self.letters.len();
        self.letters.extend(letters(text));
        if is_in_link {
            self.linked += self.letters.len() - length_before;
        }
    }

    fn size(&self, tag: &str, chosen: &ChosenText) -> Size {
        let mut size = Size { all: self.letters.len(), linked: self.linked, ..Size::default() };
        if self.letters.is_empty() || !chosen.covers(&self.letters) {
            return size;
        }

        size.chosen = size.all;
        let unlinked = size.all - size.linked;
        if unlinked >= MIN_PROSE_LETTERS && !is_heading(tag) {
            size.prose = unlinked;
        }
        size
    }
}

/// The size of every block in a page, and of every element that has a block with text in it.
pub(super) struct Sizes<'a> {
    chosen: &'a ChosenText<'a>,
    by_node: HashMap<NodeId, Size>,
}

impl<'a> Sizes<'a> {
    pub fn new(chosen: &'a ChosenText<'a>) -> Self {
        Self { chosen, by_node: HashMap::new() }
    }

    /// Zero for a node that was not measured.
    pub fn of(&self, node: Node) -> Size {
        self.by_node.get(&node.id()).copied().unwrap_or_default()
    }

    pub fn is_measured(&self, node: Node) -> bool {
        self.by_node.contains_key(&node.id())
    }

    /// Measures all of `body` afresh, as if the `dropped` elements were not there.
    pub fn measure(&mut self, body: Node, dropped: &HashSet<NodeId>) {
        self.by_node.clear();
        self.measure_node(body, false, &mut BlockText::default(), dropped);
    }

    /// Text that is in no block of its own is added to `outer`, the text of the block around `node`.
    fn measure_node(&mut self, node: Node, is_in_link: bool, outer: &mut BlockText, dropped: &HashSet<NodeId>) -> Size {
        if let Some(text) = own_text(node) {
            outer.push(text, is_in_link);
        }

        let tag = tag_name(node);
        let mut size = Size::default();
        if is_non_text(tag) || dropped.contains(&node.id()) {
            return size;
        }

        let mut own = BlockText::default();
        let block_text = if is_block(tag) { &mut own } else { outer };
        for child in node.children() {
            size += self.measure_node(child, is_in_link || tag == "a", block_text, dropped);
        }
        size += own.size(tag, self.chosen);
        if tag == "pre" {
            size.code = size.all;
        }

        if is_block(tag) || size.all > 0 {
            self.by_node.insert(node.id(), size);
        }
        size
    }

    /// Drops the outermost unwanted elements in `root`. One that holds most of the text is kept whatever it is called.
    pub fn prune(&self, root: Node, is_unwanted: &dyn Fn(Node) -> bool, dropped: &mut HashSet<NodeId>) {
        self.prune_children(root, self.of(root), is_unwanted, dropped);
    }

    fn prune_children(
        &self,
        parent: Node,
        total: Size,
        is_unwanted: &dyn Fn(Node) -> bool,
        dropped: &mut HashSet<NodeId>,
    ) {
        for child in parent.children() {
            let tag = tag_name(child);
            if !child.value().is_element() || is_non_text(tag) {
                continue;
            }

            if !self.of(child).is_most_of(total) && is_unwanted(child) {
                dropped.insert(child.id());
            } else if tag != "pre" && !dropped.contains(&child.id()) {
                self.prune_children(child, total, is_unwanted, dropped);
            }
        }
    }
}
