//! The text of an OpenDocument text or presentation.

use std::collections::HashMap;

use roxmltree::{Document, Node};
use toolrack_types::{Result, bail};

use crate::package::Package;
use crate::xml::{self, all, attribute, child};
use crate::{Parsed, Parts, marks, symbols};

/// How often a cell or a space is repeated at most. Writers fill a row with thousands of empty ones.
const MAX_REPEATS: usize = 64;

pub(crate) fn text(package: &mut Package, parts: &Parts) -> Result<Parsed> {
    if package.text_or_empty("META-INF/manifest.xml").contains("encryption-data") {
        bail!(Unsupported, "the document is encrypted; save a copy with no password");
    }
    let (content, shared_styles) = (package.needed_text("content.xml")?, package.text_or_empty("styles.xml"));
    let (content, shared_styles) = (xml::parse(&content)?, xml::parse(&shared_styles).ok());

    let renderer = Renderer::new(&Vec::from_iter(shared_styles.iter().chain([&content])));

    let Some(body) = child(content.root_element(), "body").and_then(|body| body.first_element_child()) else {
        return Parsed::whole("", parts);
    };
    let slides: Vec<Node> = body.children().filter(|node| node.tag_name().name() == "page").collect();
    if !slides.is_empty() {
        let slide_text = |number: usize| marks::without_blank_lines(&renderer.render_children(slides[number - 1]));
        return parts.read_each("slide", slides.len(), |number| format!("\n{}", marks::joined(&slide_text(number))));
    }

    let margin = |kind| shared_styles.as_ref().map(|styles| renderer.margin(styles.root(), kind)).unwrap_or_default();
    Parsed::whole(&marks::joined(&[margin("header"), renderer.render(body), margin("footer")].concat()), parts)
}

pub(crate) struct Renderer<'a> {
    /// By their names.
    styles: HashMap<&'a str, Node<'a, 'a>>,
}

/// The number in an attribute, or 1.
pub(crate) fn count(node: Node, name: &str) -> usize {
    attribute(node, name).and_then(|count| count.parse().ok()).unwrap_or(1)
}

fn is_in_paragraph(node: Node) -> bool {
    node.ancestors().any(|outer| matches!(outer.tag_name().name(), "p" | "h"))
}

impl<'a> Renderer<'a> {
    /// `documents` are the parts that have styles. A later one's win.
    pub fn new(documents: &[&'a Document<'a>]) -> Self {
        let mut styles = HashMap::new();
        for node in documents.iter().flat_map(|document| document.descendants()) {
            if let ("style" | "list-style", Some(name)) = (node.tag_name().name(), attribute(node, "name")) {
                styles.insert(name, node);
            }
        }
        Self { styles }
    }

    /// Whether the element's own style strikes its text through.
    pub fn is_struck(&self, node: Node) -> bool {
        let properties = self.style_of(node).and_then(|style| child(style, "text-properties"));
        let Some(properties) = properties else { return false };
        let line = attribute(properties, "text-line-through-style").or(attribute(properties, "text-line-through-type"));
        line.is_some_and(|line| line != "none")
    }

    fn margin(&self, styles: Node, kind: &str) -> String {
        let mut lines = Vec::new();
        for margin in all(styles, kind) {
            let text = self.render_children(margin).trim().replace('\n', " ");
            if !text.is_empty() {
                lines.push(format!("[{kind}] {text}\n"));
            }
        }
        lines.dedup();
        lines.concat()
    }

    pub fn render(&self, node: Node) -> String {
        if node.is_text() {
            // Only paragraphs hold text. What stands elsewhere is the file's own layout, or data.
            return node.text().filter(|_| is_in_paragraph(node)).unwrap_or_default().replace('\n', " ");
        }
        let inner = || self.render_children(node);
        match node.tag_name().name() {
            "tracked-changes" | "note-citation" | "binary-data" | "creator" | "date" | "creator-initials"
            | "page-number" => String::new(),
            "h" => format!("{}{}\n", marks::heading(count(node, "outline-level")), inner()),
            "p" => format!("{}\n", self.styled(inner(), node)),
            "span" => self.styled(inner(), node),
            "a" => marks::link(inner(), attribute(node, "href").filter(|target| target.contains(':'))),
            "s" => " ".repeat(count(node, "c").min(MAX_REPEATS)),
            "tab" => "\t".into(),
            "line-break" => "\n".into(),
            "list" => self.render_list(node),
            "table-row" => inner() + "|\n",
            "table-cell" | "covered-table-cell" => {
                marks::cell(&inner()).repeat(count(node, "number-columns-repeated").min(MAX_REPEATS))
            }
            "note" => format!(" [note: {}]", inner().trim().replace('\n', " ")),
            "annotation" => format!(" [comment: {}] ", inner().trim().replace('\n', " ")),
            "notes" => {
                let said = inner();
                if said.trim().is_empty() { String::new() } else { format!("[notes]\n{said}") }
            }
            "frame" if attribute(node, "class") == Some("title") => marks::heading(1) + &inner(),
            // A table comes with a picture of itself.
            "text-box" | "custom-shape" if is_in_paragraph(node) => marks::boxed(&inner()),
            "image" if node.parent().is_some_and(|frame| child(frame, "table").is_some()) => String::new(),
            "image" => "[picture]\n".into(),
            _ => inner(),
        }
    }

    fn render_children(&self, node: Node) -> String {
        node.children().map(|child| self.render(child)).collect()
    }

    fn style_of(&self, node: Node) -> Option<Node<'a, 'a>> {
        self.styles.get(attribute(node, "style-name")?).copied()
    }

    fn styled(&self, mut text: String, node: Node) -> String {
        let Some(properties) = self.style_of(node).and_then(|style| child(style, "text-properties")) else {
            return text;
        };
        if let Some(font) = attribute(properties, "font-name") {
            text = symbols::as_shown(text, font.trim_end_matches(char::is_numeric));
        }
        match attribute(properties, "text-position") {
            Some(shift) if shift.starts_with('-') || shift.starts_with("sub") => {
                let before = node.prev_sibling().and_then(|previous| previous.text()).unwrap_or_default();
                text = marks::lowered(text, before.ends_with(char::is_numeric));
            }
            Some(shift) if !shift.starts_with('0') => text = marks::raised(text),
            _ => {}
        }
        if self.is_struck(node) {
            text = marks::struck(text);
        }
        text
    }

    /// `None` for a list with bullets, and for one that goes on from another, whose numbers are not known here.
    /// `lists` are this list and those around it.
    fn first_number(&self, list: Node, lists: &[Node]) -> Option<usize> {
        if attribute(list, "continue-numbering") == Some("true") || attribute(list, "continue-list").is_some() {
            return None;
        }
        let style = lists.iter().find_map(|list| self.style_of(*list))?;
        let level = all(style, "list-level-style-number").find(|level| count(*level, "level") == lists.len())?;
        if attribute(level, "num-format") != Some("1") {
            return None;
        }
        Some(count(level, "start-value"))
    }

    fn render_list(&self, list: Node) -> String {
        let lists: Vec<Node> = list.ancestors().filter(|outer| outer.tag_name().name() == "list").collect();
        let mut number = self.first_number(list, &lists);

        let mut text = String::new();
        for item in list.children().filter(Node::is_element) {
            if number.is_some() && attribute(item, "start-value").is_some() {
                number = Some(count(item, "start-value"));
            }
            let marker = number.map_or_else(|| "- ".into(), |number| format!("{number}. "));
            if item.first_element_child().is_some_and(|first| first.tag_name().name() == "p") {
                text += &format!("{}{marker}", "  ".repeat(lists.len() - 1));
            }
            text += &self.render_children(item);
            number = number.map(|number| number.saturating_add(1));
        }
        text
    }
}
