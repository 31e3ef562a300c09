//! One line of a snapshot, such as `checkbox "Gift" checked [e12]`.

use toolrack_api::clip;

use crate::refs::{NodeKey, Refs};

/// The role of a line of plain text.
pub(crate) const TEXT_ROLE: &str = "";
/// The role of an element that takes a click, although the page gives it no role.
pub(crate) const CLICKABLE_ROLE: &str = "clickable";
pub(crate) const IFRAME_ROLE: &str = "iframe";

const MAX_TEXT_BYTES: usize = 2000;
const MAX_VALUE_BYTES: usize = 500;
const MAX_NAME_BYTES: usize = 300;

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Line {
    /// How far it is indented.
    pub depth: usize,
    pub role: String,
    /// For plain text, the text.
    pub name: String,
    /// What a control holds.
    pub value: String,
    /// Those that are on, such as `checked`.
    pub states: Vec<&'static str>,
    /// The node that its ref stands for, if it gets one.
    pub node: Option<NodeKey>,
}

impl Line {
    pub fn backend_node_id(&self) -> Option<i64> {
        self.node.as_ref().map(|node| node.backend_node_id)
    }

    /// Its node, if that is an `<iframe>`.
    pub fn iframe(&self) -> Option<&NodeKey> {
        if self.role == IFRAME_ROLE { self.node.as_ref() } else { None }
    }

    pub fn mentions(&self, lowercase_text: &str) -> bool {
        let whole = format!("{} {}{}", self.role, self.name, self.details());
        whole.to_lowercase().contains(lowercase_text)
    }

    pub fn shown_name(&self) -> String {
        let words: Vec<&str> = self.name.split_whitespace().collect();
        // A page's text must not pass for a control.
        words.join(" ").replace("[e", "[ e")
    }

    /// Such as ` = "Ada" required`.
    fn details(&self) -> String {
        let mut details = String::new();
        if !self.value.is_empty() {
            details.push_str(&format!(" = {:?}", clip(&self.value, MAX_VALUE_BYTES)));
        }
        for state in &self.states {
            details.push(' ');
            details.push_str(state);
        }
        details
    }

    /// Gives its node a ref, unless that has one.
    pub fn render(&self, refs: &mut Refs) -> String {
        let mut text = " ".repeat(self.depth);
        let name = self.shown_name();
        if self.role == TEXT_ROLE {
            text.push_str(&clip(&name, MAX_TEXT_BYTES));
            return text;
        }

        text.push_str(&self.role);
        if !name.is_empty() {
            let name = clip(&name, MAX_NAME_BYTES).replace('"', "'");
            text.push_str(&format!(" \"{name}\""));
        }
        text.push_str(&self.details());
        if let Some(node) = &self.node {
            text.push_str(&format!(" [e{}]", refs.number_for(node)));
        }
        text
    }
}
