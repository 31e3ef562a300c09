//! The numbers of a chart in an Office file, which keeps a copy of them.

use std::collections::BTreeMap;

use roxmltree::Node;

use crate::sheets::shown_number;
use crate::xml::{all, attribute, child};

/// Each number is written beside its label, since some may be missing.
pub(crate) fn text(chart: Node) -> String {
    let mut titles = Vec::new();
    for title in all(chart, "title") {
        titles.push(all(title, "t").filter_map(|text| text.text()).collect::<String>());
    }
    let mut text = format!("[chart] {}\n", titles.join("; "));

    for series in all(chart, "ser") {
        let labels = child(series, "cat").or(child(series, "xVal"));
        let values = child(series, "val").or(child(series, "yVal"));
        let levels = labels.map(levels_of).unwrap_or_default();
        let sizes = child(series, "bubbleSize").map(points_in).unwrap_or_default();
        let mut pairs = Vec::new();
        for (index, mut value) in values.map(points_in).unwrap_or_default() {
            if let Some(size) = sizes.get(&index) {
                value += &format!(" (size {size})");
            }
            let label = label_at(&levels, index);
            pairs.push(if label.is_empty() { value } else { format!("{label}: {value}") });
        }
        let name = child(series, "tx").and_then(|name| all(name, "v").next()?.text()).unwrap_or("series");
        text += &format!("{name} | {}\n", pairs.join(" | "));
    }
    text
}

/// By their indexes.
type Points = BTreeMap<usize, String>;

/// Labels may have levels, such as quarters and then years.
fn levels_of(labels: Node) -> Vec<Points> {
    let levels: Vec<Points> = all(labels, "lvl").map(points_in).collect();
    if levels.is_empty() { vec![points_in(labels)] } else { levels }
}

fn label_at(levels: &[Points], index: usize) -> String {
    let Some((innermost, outer)) = levels.split_first() else { return String::new() };
    let mut parts: Vec<&str> = Vec::new();
    // An outer label stands only at the first of its points.
    for level in outer.iter().rev() {
        parts.extend(level.range(..=index).next_back().map(|(_, label)| label.as_str()));
    }
    parts.extend(innermost.get(&index).map(String::as_str));
    parts.join(" ")
}

fn points_in(list: Node) -> Points {
    let pattern = all(list, "formatCode").next().and_then(|code| code.text());
    let mut points = Points::new();
    for point in all(list, "pt") {
        let Some(index) = attribute(point, "idx").and_then(|index| index.parse().ok()) else { continue };
        let Some(stored) = child(point, "v").and_then(|value| value.text()) else { continue };
        let shown = match (pattern, stored.parse()) {
            (Some(pattern), Ok(number)) => shown_number(number, pattern),
            _ => stored.into(),
        };
        points.insert(index, shown);
    }
    points
}
