//! The bullets and numbers of a Word document, which it does not store but counts.

use std::collections::HashMap;

use roxmltree::Node;

use crate::word::{attribute, child, value};

const LEVELS: usize = 9;

#[derive(Clone, Default)]
struct Level {
    format: String,
    /// Such as `%1.%2)`.
    pattern: String,
    start: usize,
}

#[derive(Default)]
pub(crate) struct Lists {
    /// By the id of each list: its definition's id, and where it starts anew if it does.
    lists: HashMap<String, (String, Option<usize>)>,
    definitions: HashMap<String, (Vec<Level>, [usize; LEVELS])>,
}

fn spelt(number: usize, format: &str) -> String {
    const UNITS: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    let text = match (format.trim_start_matches("lower").trim_start_matches("upper"), number) {
        ("Letter", 1..=26) => char::from(b'a' + number as u8 - 1).into(),
        ("Roman", 1..=39) => "x".repeat(number / 10) + UNITS[number % 10],
        _ => number.to_string(),
    };
    if format.starts_with("upper") { text.to_uppercase() } else { text }
}

impl Lists {
    pub fn of(numbering: Node) -> Self {
        let level = |level| Level {
            format: value(level, "numFmt").unwrap_or_default().into(),
            pattern: value(level, "lvlText").unwrap_or_default().into(),
            start: value(level, "start").and_then(|start| start.parse::<u16>().ok()).map_or(1, Into::into),
        };
        let definition = |node: Node<'_, '_>| attribute(node, "abstractNumId").map(String::from);
        let list = |node| {
            let restart =
                child(node, "lvlOverride").and_then(|level| value(level, "startOverride")?.parse::<u16>().ok());
            Some((attribute(node, "numId")?.into(), (value(node, "abstractNumId")?.into(), restart.map(Into::into))))
        };
        let definitions = numbering.children().filter_map(|node| {
            let levels = node.children().filter(|inner| inner.tag_name().name() == "lvl").take(LEVELS).map(level);
            Some((definition(node)?, (levels.collect(), [0; LEVELS])))
        });
        Self { lists: numbering.children().filter_map(list).collect(), definitions: definitions.collect() }
    }

    /// Counts an item, and gives its indented marker.
    pub fn next(&mut self, list: &str, depth: usize) -> Option<String> {
        let (definition, restart) = self.lists.get_mut(list)?;
        let (levels, counts) = self.definitions.get_mut(definition)?;
        let level = levels.get(depth)?;
        counts[depth] = restart.take().unwrap_or(if counts[depth] == 0 { level.start } else { counts[depth] + 1 });
        counts[depth + 1..].fill(0);
        let numbered = levels.iter().enumerate().fold(level.pattern.clone(), |pattern, (at, level)| {
            pattern.replace(&format!("%{}", at + 1), &spelt(counts[at].max(level.start), &level.format))
        });
        Some(format!("{}{} ", "  ".repeat(depth), if level.format == "bullet" { "-" } else { &numbered }))
    }
}
