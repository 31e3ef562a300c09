//! The styles that change what a text says: struck through, raised, hidden, or set apart from its neighbours.

use std::collections::HashSet;

use crate::dom::{Node, attribute, classes, own_text, tag_name};

/// The classes to which the page's own style sheets give those styles. Only a plain `.name` or `tag.name` counts.
#[derive(Default)]
pub(crate) struct Styles {
    struck: HashSet<String>,
    raised: HashSet<String>,
    hidden: HashSet<String>,
    /// Some rule may show these, such as one for another size of screen.
    sometimes_shown: HashSet<String>,
}

impl Styles {
    pub fn of(document: Node) -> Self {
        let mut styles = Self::default();
        let sheets = document.descendants().filter(|node| tag_name(*node) == "style");
        for sheet in sheets.filter_map(|style| own_text(style.first_child()?)) {
            let mut depth: usize = 0;
            for rule in sheet.split('}') {
                depth += rule.matches('{').count();
                // Such as one inside `@media print`.
                let is_conditional = depth > 1;
                depth = depth.saturating_sub(1);
                let Some((selectors, declarations)) = rule.rsplit_once('{') else { continue };
                let selectors = selectors.rsplit('{').next().unwrap_or_default();
                if declarations.contains("display") {
                    styles.add_display(selectors, declarations, is_conditional);
                }
                if declarations.contains("line-through") {
                    styles.struck.extend(plain_classes(selectors));
                }
                if raises(declarations) {
                    styles.raised.extend(plain_classes(selectors));
                }
            }
        }
        styles
    }

    fn add_display(&mut self, selectors: &str, declarations: &str, is_conditional: bool) {
        if !hides(declarations) {
            for selector in selectors.split(',') {
                let last_class = selector.trim().rsplit('.').next().unwrap_or_default();
                self.sometimes_shown.insert(last_class.into());
            }
        } else if !is_conditional {
            self.hidden.extend(plain_classes(selectors));
        }
    }

    /// Whether the page surely gives it no place.
    pub fn is_hidden(&self, node: Node) -> bool {
        if attribute(node, "hidden").is_some() || attribute(node, "style").is_some_and(hides) {
            return true;
        }
        let has_one_of = |known: &HashSet<String>| classes(node).split_whitespace().any(|class| known.contains(class));
        has_one_of(&self.hidden) && !has_one_of(&self.sometimes_shown) && !classes(node).contains(':')
    }

    pub fn is_struck(&self, node: Node) -> bool {
        let is_struck_class = |class| matches!(class, "line-through" | "strikethrough") || self.struck.contains(class);
        matches!(tag_name(node), "del" | "s" | "strike")
            || attribute(node, "style").is_some_and(|style| style.contains("line-through"))
            || classes(node).split_whitespace().any(is_struck_class)
    }

    pub fn is_raised(&self, node: Node) -> bool {
        tag_name(node) == "sup"
            || attribute(node, "style").is_some_and(raises)
            || classes(node).split_whitespace().any(|class| self.raised.contains(class))
    }
}

fn hides(declarations: &str) -> bool {
    declarations.split("display:").skip(1).any(|value| value.trim_start().starts_with("none"))
}

fn raises(declarations: &str) -> bool {
    let mut values = declarations.split("vertical-align:").skip(1).chain(declarations.split("text-position:").skip(1));
    values.any(|value| value.trim_start().starts_with("super"))
}

fn plain_classes(selectors: &str) -> Vec<String> {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    let mut found = Vec::new();
    for (tag, class) in selectors.split(',').filter_map(|selector| selector.trim().split_once('.')) {
        if is_name(tag) && is_name(class) {
            found.push(class.into());
        }
    }
    found
}

/// Whether the page draws it with room before it, although its text has no space there.
pub(super) fn stands_apart(node: Node) -> bool {
    if attribute(node, "role").is_some_and(|role| role.ends_with("cell") || role.ends_with("header")) {
        return true;
    }
    let Some(parent) = node.parent() else { return false };
    let style = attribute(parent, "style").unwrap_or_default();
    let has_layout_class = classes(parent).split_whitespace().any(|class| matches!(class, "flex" | "d-flex" | "grid"));
    has_layout_class || (style.contains("display") && (style.contains("flex") || style.contains("grid")))
}
