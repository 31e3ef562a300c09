//! The elements of a Word document as text.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use super::lists::Lists;
use crate::drawings::Drawings;
use crate::package::Relationships;
use crate::xml::{all, attribute, child, numeric_property, property, relationship_id};
use crate::{equations, marks, symbols};

const MAX_COLUMN_SPAN: usize = 64;
/// A longer text is lifted only for its looks.
const MAX_LIFTED_POWER: usize = 3;
/// In a damaged file, styles may be based on each other.
const MAX_STYLE_DEPTH: usize = 16;

pub(super) struct Renderer<'a> {
    /// By their ids. An id is in the author's language, so only a style's name tells a heading.
    styles: HashMap<&'a str, Node<'a, 'a>>,
    lists: Lists,
    /// Those of the part that is being rendered.
    pub links: Relationships,
    pub drawings: Drawings,
}

impl<'a> Renderer<'a> {
    pub fn new(styles: Option<&'a Document<'a>>, numbering: Option<&Document>) -> Self {
        let mut styles_by_id = HashMap::new();
        if let Some(styles) = styles {
            for style in styles.root_element().children() {
                if let Some(id) = attribute(style, "styleId") {
                    styles_by_id.insert(id, style);
                }
            }
        }

        let lists = match numbering {
            Some(numbering) => Lists::parse(numbering.root_element()),
            None => Lists::default(),
        };
        Self { styles: styles_by_id, lists, links: Relationships::default(), drawings: Drawings::default() }
    }

    /// List items are counted on the way, so render each element once, in order.
    pub fn render(&mut self, node: Node) -> String {
        match node.tag_name().name() {
            // Struck-out revisions, a second rendering of a text box, and properties, whose `tab` is no text.
            "del" | "moveFrom" | "Fallback" | "pPr" => String::new(),

            "p" => self.render_paragraph(node),
            "r" => self.render_run(node),
            "t" => node.text().unwrap_or_default().into(),
            "tab" | "ptab" => "\t".into(),
            "br" | "cr" => "\n".into(),
            "noBreakHyphen" => "-".into(),
            "sym" => symbol(node).unwrap_or_else(|| char::REPLACEMENT_CHARACTER.into()),
            "ffData" => form_field(node).unwrap_or_default(),
            "hyperlink" => {
                let text = self.render_children(node);
                marks::link(text, relationship_id(node).and_then(|id| self.links.target(id)))
            }
            "instrText" => field_link(node.text()).map(|target| format!("<{target}> ")).unwrap_or_default(),
            "fldSimple" => marks::link(self.render_children(node), field_link(attribute(node, "instr"))),
            "docPr" => picture_label(node),
            "chart" | "relIds" => format!("\n{}", self.drawings.text(node)),
            "txbxContent" => marks::boxed(&self.render_children(node)),

            "tr" => self.render_table_row(node),
            "tc" => self.render_table_cell(node),

            "footnoteReference" | "endnoteReference" | "commentReference" => note_label(node),
            // Those with a type are the separator lines above the notes.
            "footnote" | "endnote" if attribute(node, "type").is_some() => String::new(),
            "footnote" | "endnote" | "comment" => format!("{} {}", note_label(node), self.render_children(node)),

            "oMath" => equations::text(node, &mut |run| self.render(run)),
            "oMathPara" => {
                let lines: Vec<String> = node.children().map(|line| self.render(line)).collect();
                lines.join("\n").trim().into()
            }

            _ => self.render_children(node),
        }
    }

    fn render_children(&mut self, node: Node) -> String {
        node.children().filter(Node::is_element).map(|child| self.render(child)).collect()
    }

    fn render_paragraph(&mut self, paragraph: Node) -> String {
        let mut text = String::new();
        // A paragraph whose end is deleted will be part of the next, and has no number of its own.
        if let Some(properties) = child(paragraph, "pPr")
            && !child(properties, "rPr").is_some_and(is_deleted)
        {
            let styles = self.with_bases(property(properties, "pStyle"));
            if let Some(level) = styles.first().copied().and_then(heading_level) {
                text.push_str(&marks::heading(level));
            }
            if let Some(marker) = self.next_list_marker(properties, &styles) {
                text.push_str(&marker);
            }
        }

        text.push_str(&self.render_children(paragraph));
        text.push('\n');
        text
    }

    /// The style with this id, then the one that it is based on, and so on.
    fn with_bases(&self, id: Option<&str>) -> Vec<Node<'a, 'a>> {
        let mut styles = Vec::new();
        let mut next = id.and_then(|id| self.styles.get(id));
        while let Some(&style) = next
            && styles.len() < MAX_STYLE_DEPTH
        {
            styles.push(style);
            next = property(style, "basedOn").and_then(|id| self.styles.get(id));
        }
        styles
    }

    /// `None` unless the paragraph's own properties, or those of its styles, put it in a list.
    fn next_list_marker(&mut self, properties: Node, styles: &[Node]) -> Option<String> {
        let mut sources = Vec::from_iter(child(properties, "numPr"));
        for style in styles {
            sources.extend(child(*style, "pPr").and_then(|properties| child(properties, "numPr")));
        }
        let list_id = sources.iter().find_map(|numbering| property(*numbering, "numId"))?;
        let depth = sources.iter().find_map(|numbering| numeric_property(*numbering, "ilvl"));
        self.lists.next_marker(list_id, depth.unwrap_or(0))
    }

    /// A run is a stretch of text with one formatting.
    fn render_run(&mut self, run: Node) -> String {
        let mut text = self.render_children(run);
        let sources = self.sources_of_formatting(run);
        let find = |name| sources.iter().find_map(|properties| child(*properties, name));

        if let Some(font) = find("rFonts").and_then(|fonts| attribute(fonts, "ascii")) {
            text = symbols::as_shown(text, font);
        }
        let half_points = find("position").and_then(|shift| attribute(shift, "val")?.parse::<i32>().ok());
        let is_lifted = half_points.is_some_and(|half_points| half_points >= 5);
        match find("vertAlign").and_then(|shift| attribute(shift, "val")) {
            Some("superscript") => text = marks::raised(text),
            Some("subscript") => text = marks::lowered(text),
            _ if is_lifted && text.chars().count() <= MAX_LIFTED_POWER => text = marks::raised(text),
            _ => {}
        }

        let strike =
            sources.iter().find_map(|properties| child(*properties, "strike").or(child(*properties, "dstrike")));
        if strike.is_some_and(is_on) {
            text = marks::struck(text);
        }
        if find("vanish").is_some_and(is_on) {
            text = marks::hidden(text);
        }
        text
    }

    /// The run's own properties, then those of its style, then those of its paragraph's style.
    fn sources_of_formatting<'n>(&self, run: Node<'n, 'n>) -> Vec<Node<'n, 'n>>
    where
        'a: 'n,
    {
        let own = child(run, "rPr");
        let paragraph = run.ancestors().find(|outer| outer.tag_name().name() == "p");
        let run_style = own.and_then(|own| property(own, "rStyle"));
        let paragraph_style = paragraph.and_then(|paragraph| property(child(paragraph, "pPr")?, "pStyle"));

        let mut sources = Vec::from_iter(own);
        for style in [self.with_bases(run_style), self.with_bases(paragraph_style)].concat() {
            sources.extend(child(style, "rPr"));
        }
        sources
    }

    fn render_table_row(&mut self, row: Node) -> String {
        let properties = child(row, "trPr");
        if properties.is_some_and(is_deleted) {
            return String::new();
        }
        let skipped = properties.and_then(|properties| numeric_property::<usize>(properties, "gridBefore"));
        let empty_cells = "| ".repeat(skipped.unwrap_or(0).min(MAX_COLUMN_SPAN));
        empty_cells + &self.render_children(row) + "|\n"
    }

    fn render_table_cell(&mut self, cell: Node) -> String {
        let span = child(cell, "tcPr").and_then(|properties| numeric_property::<usize>(properties, "gridSpan"));
        let span = span.unwrap_or(1).clamp(1, MAX_COLUMN_SPAN);
        let empty_cells = "| ".repeat(span - 1);

        marks::cell(&self.render_children(cell)) + &empty_cells
    }
}

fn is_on(switch: Node) -> bool {
    !matches!(attribute(switch, "val"), Some("0" | "false" | "off"))
}

/// Whether a tracked change takes away what has these properties.
fn is_deleted(properties: Node) -> bool {
    child(properties, "del").or(child(properties, "moveFrom")).is_some()
}

fn symbol(node: Node) -> Option<String> {
    let letter = char::from_u32(u32::from_str_radix(attribute(node, "char")?, 16).ok()?)?;
    Some(symbols::as_shown(letter.into(), attribute(node, "font")?))
}

/// The answer in a checkbox or a list of the older kind. That of a text field follows as text.
fn form_field(field: Node) -> Option<String> {
    if let Some(checkbox) = child(field, "checkBox") {
        let is_ticked = child(checkbox, "checked").or(child(checkbox, "default")).is_some_and(is_on);
        return Some(if is_ticked { "[x]" } else { "[ ]" }.into());
    }
    let list = child(field, "ddList")?;
    let chosen = numeric_property(list, "result").or(numeric_property(list, "default")).unwrap_or(0);
    Some(format!("[{}]", attribute(all(list, "listEntry").nth(chosen)?, "val")?))
}

fn heading_level(style: Node) -> Option<usize> {
    let name = property(style, "name")?.to_lowercase();
    if name == "title" {
        return Some(1);
    }
    let level: usize = name.strip_prefix("heading ")?.parse().unwrap_or(1);
    Some(level)
}

fn picture_label(node: Node) -> String {
    let description = attribute(node, "descr").or(attribute(node, "name"));
    format!("[picture {}]", description.unwrap_or_default())
}

/// Such as `[footnote 2]`, both for a note and for a reference to it.
fn note_label(node: Node) -> String {
    let kind = node.tag_name().name().trim_end_matches("Reference");
    let id = attribute(node, "id").unwrap_or_default();
    format!("[{kind} {id}]")
}

/// The address in a field's instruction, such as `HYPERLINK "https://example.com"`.
fn field_link(instruction: Option<&str>) -> Option<&str> {
    instruction?.trim().strip_prefix("HYPERLINK")?.trim().strip_prefix('"')?.split('"').next()
}
