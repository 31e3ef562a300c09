//! The text of a PowerPoint file: each slide with its tables, the numbers of its charts, and its notes.

use roxmltree::Node;
use toolrack_extract::notation::numeral;
use toolrack_types::Result;

use crate::drawings::Drawings;
use crate::package::{Package, Relationships};
use crate::xml::{self, all, attribute, child, relationship_id};
use crate::{Parsed, Parts, equations, marks, symbols};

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
    let renderer = Renderer { drawings: Drawings::read(package, &links), links };
    let mut text = renderer.render(slide.root_element());

    for notes in renderer.links.of_kind("notesSlide") {
        let source = package.needed_text(notes)?;
        let of_notes = Renderer { links: package.relationships(notes), drawings: Drawings::default() };
        let notes = xml::parse(&source)?;
        let bodies = all(notes.root(), "sp").filter(|shape| placeholder_of(*shape) == Some("body"));
        let said: String = bodies.map(|shape| of_notes.render(shape)).collect();
        if !said.trim().is_empty() {
            text += &format!("[notes]\n{said}");
        }
    }
    for comments in renderer.links.of_kind("comments") {
        let source = package.needed_text(comments)?;
        for comment in all(xml::parse(&source)?.root(), "cm") {
            text += &format!("[comment] {}\n", Renderer::default().render(comment).trim());
        }
    }

    let is_hidden = matches!(attribute(slide.root_element(), "show"), Some("0" | "false"));
    let hidden = if is_hidden { " (hidden)" } else { "" };
    Ok(format!("{hidden}\n{}", marks::without_blank_lines(&marks::finished(&text))))
}

fn placeholder_of<'a>(shape: Node<'a, 'a>) -> Option<&'a str> {
    attribute(child(child(child(shape, "nvSpPr")?, "nvPr")?, "ph")?, "type")
}

/// Renders the shapes of one part.
#[derive(Default)]
pub(crate) struct Renderer {
    links: Relationships,
    drawings: Drawings,
}

impl Renderer {
    fn render(&self, node: Node) -> String {
        let mut text = self.render_as_if_shown(node);
        let Some(facts) = node.first_element_child().and_then(|properties| child(properties, "cNvPr")) else {
            return text;
        };
        if let Some(target) = self.link_target(facts) {
            text += &format!("<{target}>\n");
        }
        if matches!(attribute(facts, "hidden"), Some("1" | "true")) { marks::hidden(text) } else { text }
    }

    pub fn render_children(&self, node: Node) -> String {
        node.children().filter(Node::is_element).map(|child| self.render(child)).collect()
    }

    fn render_as_if_shown(&self, node: Node) -> String {
        let inner = || self.render_children(node);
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
            "chart" | "relIds" => self.drawings.text(node),
            "p" => {
                let depth = child(node, "pPr").and_then(|facts| attribute(facts, "lvl")?.parse::<u8>().ok());
                let number = list_marker(node).unwrap_or_default();
                format!("{}{number}{}\n", "  ".repeat(depth.unwrap_or(0).into()), inner())
            }
            "r" => self.styled(inner(), node),
            "t" | "text" => node.text().unwrap_or_default().into(),
            "br" => "\n".into(),
            "tr" => inner() + "|\n",
            "tc" => marks::cell(&inner()),
            "oMath" => equations::text(node, &mut |run| self.render(run)),
            _ => inner(),
        }
    }

    fn styled(&self, text: String, run: Node) -> String {
        let Some(properties) = child(run, "rPr") else { return text };
        let mut text = with_signs(&text, properties);
        match attribute(properties, "baseline").and_then(|shift| shift.parse::<i32>().ok()) {
            Some(1..) => text = marks::raised(text),
            Some(..=-1) => text = marks::lowered(text),
            _ => {}
        }
        if attribute(properties, "strike").is_some_and(|strike| strike != "noStrike") {
            text = marks::struck(text);
        }
        marks::link(text, self.link_target(properties))
    }

    /// Links to other slides are left out.
    fn link_target(&self, properties: Node) -> Option<&str> {
        let target = self.links.target(relationship_id(child(properties, "hlinkClick")?)?)?;
        target.contains(':').then_some(target)
    }
}

/// A run has one font for its letters, and one for signs that were inserted among them.
fn with_signs(text: &str, properties: Node) -> String {
    let font = |kind| child(properties, kind).and_then(|font| attribute(font, "typeface"));
    let for_letters = font("latin").unwrap_or_default();
    let for_signs = font("sym").unwrap_or(for_letters);

    let mut shown = String::new();
    for letter in text.chars() {
        shown += &symbols::as_shown(letter.into(), if symbols::is_private(letter) { for_signs } else { for_letters });
    }
    shown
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
