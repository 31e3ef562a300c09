//! The styles that change what a text says: struck through, raised, hidden, or set apart from its neighbours.

use std::collections::HashSet;

use scraper::{ElementRef, Selector};

use crate::dom::{Node, attribute, classes, own_text, start_of_attribute, tag_name};

/// Each is tried on every element.
const MAX_STRIKING_SELECTORS: usize = 20;

/// The classes to which the page's own style sheets give those styles. Only a plain `.name` or `tag.name` counts.
#[derive(Default)]
pub(crate) struct Styles {
    struck: HashSet<String>,
    /// Such as `.price .old`.
    striking_selectors: Vec<Selector>,
    raised: HashSet<String>,
    lowered: HashSet<String>,
    hidden: HashSet<String>,
    /// Some rule may show these, such as one for another size of screen.
    sometimes_shown: HashSet<String>,
}

impl Styles {
    pub fn of(document: Node) -> Self {
        let mut styles = Self::default();
        let sheets = document.descendants().filter(|node| tag_name(*node) == "style");
        for sheet in sheets.filter_map(|style| own_text(style.first_child()?)) {
            styles.add_sheet(&without_comments(sheet));
        }
        styles
    }

    fn add_sheet(&mut self, sheet: &str) {
        let mut depth: usize = 0;
        for rule in sheet.split('}') {
            depth += rule.matches('{').count();
            // Such as one inside `@media print`.
            let is_conditional = depth > 1;
            depth = depth.saturating_sub(1);
            let Some((selectors, declarations)) = rule.rsplit_once('{') else { continue };
            let selectors = selectors.rsplit(['{', ';']).next().unwrap_or_default();
            if declarations.contains("display") {
                self.add_display(selectors, declarations, is_conditional);
            }
            if is_conditional {
                continue;
            }
            if declarations.contains("line-through") {
                self.add_strike(selectors);
            }
            match shift_in(declarations) {
                Some(Shift::Up) => self.raised.extend(plain_classes(selectors)),
                Some(Shift::Down) => self.lowered.extend(plain_classes(selectors)),
                None => {}
            }
        }
    }

    fn add_strike(&mut self, selectors: &str) {
        let plain = plain_classes(selectors);
        if plain.len() < selectors.split(',').count() && self.striking_selectors.len() < MAX_STRIKING_SELECTORS {
            self.striking_selectors.extend(Selector::parse(selectors.trim()).ok());
        }
        self.struck.extend(plain);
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
            || ElementRef::wrap(node)
                .is_some_and(|element| self.striking_selectors.iter().any(|one| one.matches(&element)))
    }

    pub fn is_raised(&self, node: Node) -> bool {
        tag_name(node) == "sup"
            || attribute(node, "style").and_then(shift_in) == Some(Shift::Up)
            || classes(node).split_whitespace().any(|class| self.raised.contains(class))
    }

    pub fn is_lowered(&self, node: Node) -> bool {
        tag_name(node) == "sub"
            || attribute(node, "style").and_then(shift_in) == Some(Shift::Down)
            || classes(node).split_whitespace().any(|class| self.lowered.contains(class))
    }
}

fn without_comments(sheet: &str) -> String {
    let mut pieces = sheet.split("/*");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text += piece.split_once("*/").map_or("", |(_, after)| after);
    }
    text
}

fn hides(declarations: &str) -> bool {
    declarations.split("display:").skip(1).any(|value| value.trim_start().starts_with("none"))
}

#[derive(PartialEq)]
enum Shift {
    Up,
    Down,
}

fn shift_in(declarations: &str) -> Option<Shift> {
    for declaration in declarations.split(';') {
        let Some((name, value)) = declaration.split_once(':') else { continue };
        let value = value.trim();
        match name.trim() {
            "vertical-align" | "text-position" if value.starts_with("super") => return Some(Shift::Up),
            "vertical-align" | "text-position" if value.starts_with("sub") => return Some(Shift::Down),
            // LibreOffice writes them so.
            "top" if value.ends_with("em") && declarations.contains("relative") => {
                let offset: f32 = value.trim_end_matches("em").parse().ok()?;
                return (offset.abs() >= 0.2).then_some(if offset < 0.0 { Shift::Up } else { Shift::Down });
            }
            _ => {}
        }
    }
    None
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
    let style = start_of_attribute(parent, "style");
    let has_layout_class = classes(parent).split_whitespace().any(|class| matches!(class, "flex" | "d-flex" | "grid"));
    has_layout_class || (style.contains("display") && (style.contains("flex") || style.contains("grid")))
}
