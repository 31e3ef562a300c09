//! The bullets and numbers of a Word document. It does not store an item's number, so the items are counted here.

use std::collections::HashMap;

use roxmltree::Node;

use crate::xml::{attribute, child, numeric_property, property};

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
    /// The number of its first item, if it does not go on from the list before.
    restart_at: Option<usize>,
}

/// One depth of a list.
struct Level {
    /// Such as `bullet`, `decimal` or `lowerRoman`.
    format: String,
    /// Such as `%1.%2)`, where `%1` stands for the number of the outermost level.
    pattern: String,
    start: usize,
    /// The number of the latest item, if there has been one.
    current: Option<usize>,
}

impl Lists {
    pub fn parse(numbering: Node) -> Self {
        let mut parsed = Self::default();
        for node in numbering.children() {
            if let Some(id) = attribute(node, "abstractNumId") {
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
        parsed
    }

    /// Counts an item, and gives its indented marker.
    pub fn next_marker(&mut self, list_id: &str, depth: usize) -> Option<String> {
        let list = self.lists.get_mut(list_id)?;
        let levels = self.definitions.get_mut(&list.definition_id)?;

        let level = levels.get_mut(depth)?;
        let number = match (list.restart_at.take(), level.current) {
            (Some(restart), _) => restart,
            (None, Some(previous)) => previous + 1,
            (None, None) => level.start,
        };
        level.current = Some(number);
        for deeper in levels.iter_mut().skip(depth + 1) {
            deeper.current = None;
        }

        let level = levels.get(depth)?;
        let marker = if level.format == "bullet" { "-".into() } else { fill_pattern(&level.pattern, levels) };
        let indent = "  ".repeat(depth);
        Some(format!("{indent}{marker} "))
    }
}

impl List {
    fn parse(node: Node) -> Option<Self> {
        let definition_id = property(node, "abstractNumId")?.into();
        let restart_at = child(node, "lvlOverride").and_then(|level| item_number(level, "startOverride"));
        Some(Self { definition_id, restart_at })
    }
}

impl Level {
    fn parse(node: Node) -> Self {
        Self {
            format: property(node, "numFmt").unwrap_or_default().into(),
            pattern: property(node, "lvlText").unwrap_or_default().into(),
            start: item_number(node, "start").unwrap_or(1),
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
fn fill_pattern(pattern: &str, levels: &[Level]) -> String {
    let mut marker = pattern.to_owned();
    for (index, level) in levels.iter().enumerate() {
        let placeholder = format!("%{}", index + 1);
        let number = level.current.unwrap_or(level.start);
        marker = marker.replace(&placeholder, &format_number(number, &level.format));
    }
    marker
}

/// A number that is too large for its format is written in digits.
fn format_number(number: usize, format: &str) -> String {
    const ROMAN_UNITS: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];

    let system = format.trim_start_matches("lower").trim_start_matches("upper");
    let text = match (system, number) {
        ("Letter", 1..=26) => char::from(b'a' + number as u8 - 1).into(),
        ("Roman", 1..=39) => "x".repeat(number / 10) + ROMAN_UNITS[number % 10],
        _ => number.to_string(),
    };
    if format.starts_with("upper") { text.to_uppercase() } else { text }
}
