//! The text of a PowerPoint file: each slide with its tables, the numbers of its charts, and its notes.

use roxmltree::Node;
use toolrack_extract::notation::numeral;
use toolrack_types::Result;

use crate::package::{Package, Relationships};
use crate::xml::{self, all, attribute, child, relationship_id};
use crate::{Parsed, Parts, charts, equations, marks};

pub(crate) const PRESENTATION: &str = "ppt/presentation.xml";

pub(crate) fn text(package: &mut Package, parts: &Parts) -> Result<Parsed> {
    let presentation = package.needed_text(PRESENTATION)?;
    let presentation = xml::parse(&presentation)?;
    let relationships = package.relationships(PRESENTATION);
    let slides: Vec<&str> =
        all(presentation.root(), "sldId").filter_map(|slide| relationships.target(relationship_id(slide)?)).collect();

    parts.read_each("slide", slides.len(), |number| match slide_text(package, slides[number - 1]) {
        Ok(text) => text,
        Err(error) => format!(" cannot be read: {}", error.message),
    })
}

/// What follows `[slide N]`.
fn slide_text(package: &mut Package, part: &str) -> Result<String> {
    let source = package.needed_text(part)?;
    let slide = xml::parse(&source)?;
    let links = package.relationships(part);
    let mut text = render(slide.root_element(), &links);

    for diagram in links.of_kind("diagramData") {
        text += &render(xml::parse(&package.needed_text(diagram)?)?.root_element(), &Relationships::default());
    }
    for chart in links.of_kind("chart") {
        text += &charts::text(xml::parse(&package.needed_text(chart)?)?.root_element());
    }
    for notes in links.of_kind("notesSlide") {
        let (source, links) = (package.needed_text(notes)?, package.relationships(notes));
        let notes = xml::parse(&source)?;
        let bodies = all(notes.root(), "sp").filter(|shape| placeholder_of(*shape) == Some("body"));
        let said: String = bodies.map(|shape| render(shape, &links)).collect();
        if !said.trim().is_empty() {
            text += &format!("[notes]\n{said}");
        }
    }
    for comments in links.of_kind("comments") {
        let source = package.needed_text(comments)?;
        for comment in all(xml::parse(&source)?.root(), "cm") {
            text += &format!("[comment] {}\n", render(comment, &Relationships::default()).trim());
        }
    }

    let hidden = if attribute(slide.root_element(), "show") == Some("0") { " (hidden)" } else { "" };
    Ok(format!("{hidden}\n{}", marks::without_blank_lines(&marks::finished(&text))))
}

fn placeholder_of<'a>(shape: Node<'a, 'a>) -> Option<&'a str> {
    attribute(child(child(child(shape, "nvSpPr")?, "nvPr")?, "ph")?, "type")
}

fn render(node: Node, links: &Relationships) -> String {
    let text = render_as_if_shown(node, links);
    let facts = node.first_element_child().and_then(|properties| child(properties, "cNvPr"));
    let is_hidden = facts.is_some_and(|facts| matches!(attribute(facts, "hidden"), Some("1" | "true")));
    if is_hidden { marks::hidden(text) } else { text }
}

fn render_as_if_shown(node: Node, links: &Relationships) -> String {
    let inner = || -> String { node.children().filter(Node::is_element).map(|child| render(child, links)).collect() };
    match node.tag_name().name() {
        // A second rendering of the same thing, and animations.
        "Fallback" | "timing" => String::new(),
        "sp" if matches!(placeholder_of(node), Some("title" | "ctrTitle")) => {
            let title = inner().trim().replace('\n', " ");
            if title.is_empty() { title } else { format!("{}{title}\n", marks::heading(1)) }
        }
        "pic" => match all(node, "cNvPr").find_map(|facts| attribute(facts, "descr")) {
            Some(description) => format!("[picture {}]\n", description.replace('\n', " ")),
            None => "[picture]\n".into(),
        },
        "p" => {
            let depth = child(node, "pPr").and_then(|facts| attribute(facts, "lvl")?.parse::<u8>().ok());
            let number = list_marker(node).unwrap_or_default();
            format!("{}{number}{}\n", "  ".repeat(depth.unwrap_or(0).into()), inner())
        }
        "r" => styled(inner(), node, links),
        "t" | "text" => node.text().unwrap_or_default().into(),
        "br" => "\n".into(),
        "tr" => inner() + "|\n",
        "tc" => marks::cell(&inner()),
        "oMath" => equations::text(node, &mut |run| render(run, links)),
        _ => inner(),
    }
}

/// The number of a paragraph in a list that is counted.
fn list_marker(paragraph: Node) -> Option<String> {
    let level_of = |paragraph| child(paragraph, "pPr").and_then(|facts| attribute(facts, "lvl")).unwrap_or("0");
    let numbering_of = |paragraph| child(child(paragraph, "pPr")?, "buAutoNum");
    let numbering = numbering_of(paragraph)?;
    let start = attribute(numbering, "startAt");

    let mut number: usize = start.and_then(|start| start.parse().ok()).unwrap_or(1);
    for earlier in paragraph.prev_siblings().skip(1).filter(Node::is_element) {
        if level_of(earlier) > level_of(paragraph) {
            continue;
        }
        let is_same_list = numbering_of(earlier).is_some_and(|other| attribute(other, "startAt") == start);
        if level_of(earlier) < level_of(paragraph) || !is_same_list {
            break;
        }
        number = number.saturating_add(1);
    }
    let system = attribute(numbering, "type").unwrap_or_default();
    let firsts = [("alphaLc", "a"), ("alphaUc", "A"), ("romanLc", "i"), ("romanUc", "I")];
    let first = firsts.into_iter().find(|(name, _)| system.starts_with(name)).map_or("1", |(_, first)| first);
    Some(format!("{}. ", numeral(number, first)))
}

fn styled(mut text: String, run: Node, links: &Relationships) -> String {
    let Some(properties) = child(run, "rPr") else { return text };
    match attribute(properties, "baseline").and_then(|shift| shift.parse::<i32>().ok()) {
        Some(1..) => text = marks::raised(text),
        Some(..=-1) => text = marks::lowered(text),
        _ => {}
    }
    if attribute(properties, "strike").is_some_and(|strike| strike != "noStrike") {
        text = marks::struck(text);
    }
    let target = child(properties, "hlinkClick").and_then(|link| links.target(relationship_id(link)?));
    marks::link(text, target.filter(|target| target.contains(':')))
}
