//! The text of a Word document, with its headings, lists, tables and notes marked as in Markdown.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use roxmltree::{Document, Node};
use toolrack_host::{Result, bail};
use zip::ZipArchive;

use crate::damaged;

const MAX_PART_BYTES: u64 = 64 << 20;
/// Struck-out revisions, a second rendering of a text box, and settings whose `tab` is no text.
const UNSHOWN: [&str; 4] = ["del", "moveFrom", "Fallback", "pPr"];

/// The names of the styles by their ids, which are in the author's language.
type Styles = HashMap<String, String>;

fn part(archive: &mut ZipArchive<Cursor<&[u8]>>, name: &str) -> Result<Option<String>> {
    let (Ok(file), mut xml) = (archive.by_name(&format!("word/{name}.xml")), String::new()) else { return Ok(None) };
    if file.take(MAX_PART_BYTES).read_to_string(&mut xml).map_err(damaged)? as u64 == MAX_PART_BYTES {
        bail!(TooLarge, "the document unpacks to over 64 MiB");
    }
    Ok(Some(xml))
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.tag_name().name() == name)
}

fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

fn lead(paragraph: Node, styles: &Styles) -> Option<String> {
    let settings = child(paragraph, "pPr")?;
    let id = child(settings, "pStyle").and_then(|style| attribute(style, "val"));
    let style = id.and_then(|id| styles.get(id)).map_or("", String::as_str);
    if let Some(level) = style.strip_prefix("heading ").or((style == "title").then_some("1")) {
        return Some("#".repeat(level.parse().unwrap_or(1).min(6)) + " ");
    }
    let numbering = child(settings, "numPr");
    let level = numbering.and_then(|list| attribute(child(list, "ilvl")?, "val")?.parse().ok()).unwrap_or(0);
    (numbering.is_some() || style.starts_with("list b") || style.starts_with("list n"))
        .then(|| "  ".repeat(level.min(9)) + "- ")
}

fn write(node: Node, styles: &Styles, text: &mut String) {
    let inner = |text: &mut String| node.children().filter(Node::is_element).for_each(|one| write(one, styles, text));
    let label =
        |name: &str| format!("[{} {}]", name.trim_end_matches("Reference"), attribute(node, "id").unwrap_or(""));
    match node.tag_name().name() {
        name if UNSHOWN.contains(&name) => {}
        "t" => text.push_str(node.text().unwrap_or_default()),
        "tab" => text.push('\t'),
        "br" | "cr" => text.push('\n'),
        "noBreakHyphen" => text.push('-'),
        "docPr" => text.extend(["[picture ", attribute(node, "descr").or(attribute(node, "name")).unwrap_or(""), "]"]),
        name @ ("footnoteReference" | "endnoteReference" | "commentReference") => text.push_str(&label(name)),
        // Those with a type are the rules above the notes.
        "footnote" | "endnote" if attribute(node, "type").is_some() => {}
        name @ ("footnote" | "endnote" | "comment") => {
            text.push_str(&(label(name) + " "));
            inner(text);
        }
        "p" => {
            text.extend(lead(node, styles));
            inner(text);
            text.push('\n');
        }
        "tr" => {
            inner(text);
            text.push_str("|\n");
        }
        "tc" => {
            let mut cell = String::new();
            inner(&mut cell);
            text.push_str(&format!("| {} ", cell.trim().replace('\n', " ")));
        }
        _ => inner(text),
    }
}

/// `None` if the archive is no Word document.
pub(crate) fn text(bytes: &[u8]) -> Result<Option<String>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    // Word on the web writes the second name.
    let Some(body) = part(&mut archive, "document")?.or(part(&mut archive, "document2")?) else { return Ok(None) };
    let (styles, mut text) = (part(&mut archive, "styles")?.unwrap_or_default(), String::new());
    let styles = Document::parse(&styles).ok();
    let named =
        |style| Some((attribute(style, "styleId")?.into(), attribute(child(style, "name")?, "val")?.to_lowercase()));
    let styles: Styles = styles.iter().flat_map(|styles| styles.root_element().children()).filter_map(named).collect();
    let notes = ["footnotes", "endnotes", "comments"].map(|name| part(&mut archive, name));
    for xml in [Ok(Some(body))].into_iter().chain(notes).filter_map(Result::transpose) {
        write(Document::parse(&xml?).map_err(damaged)?.root_element(), &styles, &mut text);
    }
    Ok(Some(text.lines().filter(|line| !line.trim().is_empty()).flat_map(|line| [line, "\n"]).collect()))
}
