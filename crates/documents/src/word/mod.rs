//! The text of a Word document, with its headings, lists, tables and notes marked as in Markdown.

mod lists;

use std::collections::HashMap;
use std::io::{Cursor, Read};

use roxmltree::{Document, Node};
use toolrack_types::{Result, bail};
use zip::ZipArchive;

use crate::damaged;
use self::lists::Lists;

const MAX_PART_BYTES: u64 = 64 << 20;
/// Struck-out revisions, a second rendering of a text box, and settings whose `tab` is no text.
const UNSHOWN: [&str; 4] = ["del", "moveFrom", "Fallback", "pPr"];

fn part(archive: &mut ZipArchive<Cursor<&[u8]>>, name: &str) -> Result<Option<String>> {
    let (Ok(file), mut xml) = (archive.by_name(&format!("word/{name}.xml")), String::new()) else { return Ok(None) };
    if file.take(MAX_PART_BYTES).read_to_string(&mut xml).map_err(damaged)? as u64 == MAX_PART_BYTES {
        bail!(TooLarge, "the document unpacks to over 64 MiB");
    }
    Ok(Some(xml))
}

pub(crate) fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub(crate) fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

/// The setting of this name in `node`.
pub(crate) fn value<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    attribute(child(node, name)?, "val")
}

/// A power or an index must not join the number before it.
fn raised(mark: char, text: &str) -> String {
    if text.chars().count() > 1 { format!("{mark}({text})") } else { format!("{mark}{text}") }
}

struct Writer<'a> {
    /// By their ids, which are in the author's language.
    styles: HashMap<&'a str, Node<'a, 'a>>,
    lists: Lists,
}

impl Writer<'_> {
    fn lead(&mut self, paragraph: Node) -> Option<String> {
        let settings = child(paragraph, "pPr")?;
        let style = value(settings, "pStyle").and_then(|id| self.styles.get(id)).copied();
        let name = style.and_then(|style| value(style, "name")).unwrap_or_default().to_lowercase();
        let level = name.strip_prefix("heading ").or((name == "title").then_some("1"));
        let heading = level.map(|level| "#".repeat(level.parse().unwrap_or(1).min(6)) + " ").unwrap_or_default();
        let marker = child(settings, "numPr").or_else(|| child(child(style?, "pPr")?, "numPr")).and_then(|list| {
            self.lists
                .next(value(list, "numId")?, value(list, "ilvl").and_then(|depth| depth.parse().ok()).unwrap_or(0))
        });
        Some(heading + &marker.unwrap_or_default())
    }

    fn inner(&mut self, node: Node) -> String {
        node.children().filter(Node::is_element).map(|one| self.text(one)).collect()
    }

    fn text(&mut self, node: Node) -> String {
        let label =
            |name: &str| format!("[{} {}]", name.trim_end_matches("Reference"), attribute(node, "id").unwrap_or(""));
        match node.tag_name().name() {
            name if UNSHOWN.contains(&name) => String::new(),
            "t" => node.text().unwrap_or_default().into(),
            "tab" => "\t".into(),
            "br" | "cr" => "\n".into(),
            "noBreakHyphen" => "-".into(),
            "docPr" => format!("[picture {}]", attribute(node, "descr").or(attribute(node, "name")).unwrap_or("")),
            name @ ("footnoteReference" | "endnoteReference" | "commentReference") => label(name),
            // Those with a type are the rules above the notes.
            "footnote" | "endnote" if attribute(node, "type").is_some() => String::new(),
            name @ ("footnote" | "endnote" | "comment") => format!("{} {}", label(name), self.inner(node)),
            "p" => self.lead(node).unwrap_or_default() + &self.inner(node) + "\n",
            "r" => match (self.inner(node), child(node, "rPr").and_then(|look| value(look, "vertAlign"))) {
                (text, Some("superscript")) if text.contains(char::is_numeric) && !text.starts_with('[') => {
                    raised('^', &text)
                }
                (text, _) => text,
            },
            name @ ("sup" | "sub") if node.has_children() => {
                raised(if name == "sup" { '^' } else { '_' }, &self.inner(node))
            }
            "num" => format!("({})/", self.inner(node)),
            "den" => format!("({})", self.inner(node)),
            "rad" => format!("√({})", self.inner(node)),
            "tr" => self.inner(node) + "|\n",
            "tc" => {
                let span = child(node, "tcPr").and_then(|look| value(look, "gridSpan")?.parse().ok()).unwrap_or(1);
                let text = self.inner(node).trim().replace('\n', " ").replace('|', "\\|");
                format!("| {text} {}", "| ".repeat(span.clamp(1, 64) - 1))
            }
            _ => self.inner(node),
        }
    }
}

/// `None` if the archive is no Word document.
pub(crate) fn text(bytes: &[u8]) -> Result<Option<String>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    // Word on the web writes the second name.
    let Some(body) = part(&mut archive, "document")?.or(part(&mut archive, "document2")?) else { return Ok(None) };
    let [styles, numbering] =
        ["styles", "numbering"].map(|name| part(&mut archive, name).ok().flatten().unwrap_or_default());
    let (styles, numbering, mut text) = (Document::parse(&styles), Document::parse(&numbering), String::new());
    let styles = styles.iter().flat_map(|styles| styles.root_element().children());
    let mut writer = Writer {
        styles: styles.filter_map(|style| Some((attribute(style, "styleId")?, style))).collect(),
        lists: numbering.map(|numbering| Lists::of(numbering.root_element())).unwrap_or_default(),
    };
    let notes = ["footnotes", "endnotes", "comments"].map(|name| part(&mut archive, name));
    for xml in [Ok(Some(body))].into_iter().chain(notes).filter_map(Result::transpose) {
        text.push_str(&writer.text(Document::parse(&xml?).map_err(damaged)?.root_element()));
    }
    Ok(Some(text.lines().filter(|line| !line.trim().is_empty()).flat_map(|line| [line, "\n"]).collect()))
}
