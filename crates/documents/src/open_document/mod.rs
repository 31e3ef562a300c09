//! The text of an OpenDocument text or presentation.

mod lists;
mod styles;

use roxmltree::{Document, Node};
use toolrack_types::{Result, bail};

use self::lists::Markers;
use self::styles::Styles;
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

    let mut renderer = Renderer::new(&Vec::from_iter(shared_styles.iter().chain([&content])));
    // These are in another part than the body, so they come before its lists are counted.
    let margin = |kind| shared_styles.as_ref().map(|styles| renderer.margin(styles.root(), kind)).unwrap_or_default();
    let (header, footer) = (margin("header"), margin("footer"));

    let Some(body) = child(content.root_element(), "body").and_then(|body| body.first_element_child()) else {
        return Parsed::whole("", parts);
    };
    renderer.markers = lists::markers(body, &renderer.styles);
    let slides: Vec<Node> = body.children().filter(|node| node.tag_name().name() == "page").collect();
    if !slides.is_empty() {
        return parts.read_each("slide", slides.len(), |number| {
            let text = marks::finished(&renderer.render_children(slides[number - 1]));
            let hidden = if renderer.styles.is_hidden_slide(slides[number - 1]) { " (hidden)" } else { "" };
            format!("{hidden}\n{}", marks::without_blank_lines(&text))
        });
    }
    Parsed::whole(&marks::finished(&[header, renderer.render(body), footer].concat()), parts)
}

pub(crate) struct Renderer<'a> {
    styles: Styles<'a>,
    markers: Markers,
}

/// The number in an attribute, or 1.
pub(crate) fn count(node: Node, name: &str) -> usize {
    attribute(node, name).and_then(|count| count.parse().ok()).unwrap_or(1)
}

fn is_in_paragraph(node: Node) -> bool {
    node.ancestors().any(|outer| matches!(outer.tag_name().name(), "p" | "h"))
}

fn is_shape_with_text(node: Node) -> bool {
    let is_drawn = node.tag_name().namespace().is_some_and(|namespace| namespace.contains(":draw"));
    is_drawn && ["p", "h", "list", "table"].iter().any(|name| child(node, name).is_some())
}

fn is_ticked(checkbox: Node) -> bool {
    let state = all(checkbox, "param").find(|param| attribute(*param, "name") == Some("Checkbox_Checked"));
    state.is_some_and(|state| attribute(state, "value") == Some("true"))
}

fn is_of_comment(node: Node) -> bool {
    node.parent().is_some_and(|outer| outer.tag_name().name() == "annotation")
}

impl<'a> Renderer<'a> {
    /// `documents` are the parts that have styles. A later one's win.
    pub fn new(documents: &[&'a Document<'a>]) -> Self {
        Self { styles: Styles::new(documents), markers: Markers::new() }
    }

    /// Whether the element's own style strikes its text through.
    pub fn is_struck(&self, node: Node) -> bool {
        let property = |name| self.styles.text_property(node, name);
        let line = property("text-line-through-style").or_else(|| property("text-line-through-type"));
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
            "tracked-changes" | "note-citation" | "binary-data" | "page-number" | "number" => String::new(),
            // Elsewhere these are fields of the text.
            "creator" | "date" | "creator-initials" | "date-string" if is_of_comment(node) => String::new(),
            "h" => format!("{}{}\n", marks::heading(count(node, "outline-level")), self.render_line(node)),
            "p" => format!("{}\n", self.render_line(node)),
            "section" if attribute(node, "display") == Some("none") => marks::hidden(inner()),
            "section" | "hidden-text" if attribute(node, "is-hidden") == Some("true") => marks::hidden(inner()),
            "span" => self.styled(inner(), node),
            "a" => marks::link(inner(), attribute(node, "href").filter(|target| !target.starts_with('#'))),
            "s" => " ".repeat(count(node, "c").min(MAX_REPEATS)),
            "tab" => "\t".into(),
            "line-break" => "\n".into(),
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
            "fieldmark" if attribute(node, "type").is_some_and(|kind| kind.ends_with("CHECKBOX")) => {
                if is_ticked(node) { "[x]" } else { "[ ]" }.into()
            }
            "ruby-text" => format!("({})", inner()),
            // A table comes with a picture of itself.
            "image" if node.parent().is_some_and(|frame| child(frame, "table").is_some()) => String::new(),
            "image" => "[picture]\n".into(),
            _ if is_shape_with_text(node) && is_in_paragraph(node) => marks::boxed(&inner()),
            _ => inner(),
        }
    }

    fn render_children(&self, node: Node) -> String {
        node.children().map(|child| self.render(child)).collect()
    }

    /// A paragraph or a heading, after its bullet or number.
    fn render_line(&self, node: Node) -> String {
        let marker = self.markers.get(&node.id()).map_or("", String::as_str);
        format!("{marker}{}", self.styled(self.render_children(node), node))
    }

    fn styled(&self, mut text: String, node: Node) -> String {
        let property = |name| self.styles.text_property(node, name);
        if let Some(font) = property("font-name") {
            text = symbols::as_shown(text, font.trim_end_matches(char::is_numeric));
        }
        match property("text-position") {
            Some(shift) if shift.starts_with('-') || shift.starts_with("sub") => text = marks::lowered(text),
            Some(shift) if !shift.starts_with('0') => text = marks::raised(text),
            _ => {}
        }
        if self.is_struck(node) {
            text = marks::struck(text);
        }
        if property("display") == Some("none") {
            text = marks::hidden(text);
        }
        text
    }
}
