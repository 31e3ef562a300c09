//! The bullets and numbers of a Word document. It does not store an item's number, so the items are counted here.

use std::collections::HashMap;

use roxmltree::Node;
use toolrack_extract::notation::numeral;

use crate::xml::{all, attribute, child, numeric_property, property};

/// Word nests lists no deeper.
const MAX_LEVELS: usize = 9;

/// The lists in `numbering.xml`, and how far each has been counted.
#[derive(Default)]
pub(super) struct Lists {
    /// By `numId`.
    lists: HashMap<String, List>,
    /// The levels of each definition, by `abstractNumId`. Lists with one definition share its counts.
    definitions: HashMap<String, Vec<Level>>,
}

struct List {
    definition_id: String,
    /// By depth, the number of its first item there, if that does not go on from the list before.
    restarts: HashMap<usize, usize>,
}

/// One depth of a list.
struct Level {
    /// Such as `bullet`, `decimal` or `lowerRoman`.
    format: String,
    /// Such as `%1.%2)`, where `%1` stands for the number of the outermost level.
    pattern: String,
    start: usize,
    /// It shows the outer levels in digits, whatever their own formats.
    is_all_digits: bool,
    /// The number of the latest item, if there has been one.
    current: Option<usize>,
}

impl Lists {
    pub fn parse(numbering: Node) -> Self {
        let mut parsed = Self::default();
        // A definition may only name a style, whose levels are in another definition.
        let mut named_styles = HashMap::new();
        let mut definitions_of_styles = HashMap::new();
        for node in numbering.children() {
            if let Some(id) = attribute(node, "abstractNumId") {
                named_styles.extend(property(node, "numStyleLink").map(|style| (id, style)));
                definitions_of_styles.extend(property(node, "styleLink").map(|style| (style, id)));
                let levels = node.children().filter(|child| child.tag_name().name() == "lvl");
                let levels = levels.take(MAX_LEVELS).map(Level::parse).collect();
                parsed.definitions.insert(id.into(), levels);
            }
            if let Some(id) = attribute(node, "numId")
                && let Some(list) = List::parse(node)
            {
                parsed.lists.insert(id.into(), list);
            }
        }
        for list in parsed.lists.values_mut() {
            if let Some(style) = named_styles.get(list.definition_id.as_str())
                && let Some(&id) = definitions_of_styles.get(style)
            {
                list.definition_id = id.into();
            }
        }
        parsed
    }

    /// Counts an item, and gives its indented marker.
    pub fn next_marker(&mut self, list_id: &str, depth: usize) -> Option<String> {
        let list = self.lists.get_mut(list_id)?;
        let levels = self.definitions.get_mut(&list.definition_id)?;

        let level = levels.get_mut(depth)?;
        let number = match (list.restarts.remove(&depth), level.current) {
            (Some(restart), _) => restart,
            (None, Some(previous)) => previous + 1,
            (None, None) => level.start,
        };
        level.current = Some(number);
        for deeper in levels.iter_mut().skip(depth + 1) {
            deeper.current = None;
        }

        // An item that skips a level shows that level's first number, and uses it up.
        for outer in levels.iter_mut().take(depth) {
            outer.current.get_or_insert(outer.start);
        }

        let level = levels.get(depth)?;
        let marker = if level.format == "bullet" { "-".into() } else { fill_pattern(level, levels) };
        let indent = "  ".repeat(depth);
        Some(format!("{indent}{marker} "))
    }
}

impl List {
    fn parse(node: Node) -> Option<Self> {
        let definition_id = property(node, "abstractNumId")?.into();
        let mut restarts = HashMap::new();
        for level in all(node, "lvlOverride") {
            let depth = attribute(level, "ilvl").and_then(|depth| depth.parse().ok()).unwrap_or(0);
            restarts.extend(item_number(level, "startOverride").map(|number| (depth, number)));
        }
        Some(Self { definition_id, restarts })
    }
}

impl Level {
    fn parse(node: Node) -> Self {
        Self {
            format: property(node, "numFmt").unwrap_or_default().into(),
            pattern: property(node, "lvlText").unwrap_or_default().into(),
            start: item_number(node, "start").unwrap_or(1),
            is_all_digits: child(node, "isLgl").is_some(),
            current: None,
        }
    }
}

/// It is parsed as a `u16`, so that counting on from it cannot overflow.
fn item_number(node: Node, property_name: &str) -> Option<usize> {
    let number: u16 = numeric_property(node, property_name)?;
    Some(number.into())
}

/// Puts the current number of each level in the place of `%1`, `%2` and so on.
fn fill_pattern(own: &Level, levels: &[Level]) -> String {
    let mut marker = own.pattern.clone();
    for (index, level) in levels.iter().enumerate() {
        let placeholder = format!("%{}", index + 1);
        let number = level.current.unwrap_or(level.start);
        let format = if own.is_all_digits && level.format != "decimalZero" { "decimal" } else { &level.format };
        marker = marker.replace(&placeholder, &format_number(number, format));
    }
    marker
}

fn format_number(number: usize, format: &str) -> String {
    // After `z`, Word counts `aa`, `bb`.
    let in_letters = |first| numeral((number - 1) % 26 + 1, first).repeat((number - 1) / 26 + 1);
    match (format, number) {
        ("lowerLetter", 1..=260) => in_letters("a"),
        ("upperLetter", 1..=260) => in_letters("A"),
        ("lowerRoman", _) => numeral(number, "i"),
        ("upperRoman", _) => numeral(number, "I"),
        ("decimalZero", _) => format!("{number:02}"),
        ("none", _) => String::new(),
        _ => number.to_string(),
    }
}
