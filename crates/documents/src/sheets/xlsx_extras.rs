//! The comments, text boxes, hidden rows and columns, and partly formatted cells of an `.xlsx` sheet.

use std::collections::HashMap;
use std::io::{BufReader, Read};

use quick_xml::events::{BytesStart, Event};
use roxmltree::Node;
use toolrack_types::Result;

use super::extras::Extras;
use super::formats::Format;
use super::hidden::Hidden;
use crate::marks;
use crate::package::{Package, Relationships};
use crate::xml::{self, all, attribute, child, property, relationship_id};

pub(super) const WORKBOOK: &str = "xl/workbook.xml";

/// Those of the texts that cells share which have marks, by their numbers.
pub(super) type MarkedTexts = HashMap<usize, String>;

pub(super) fn marked_texts(package: &mut Package) -> Result<MarkedTexts> {
    let source = package.text_or_empty("xl/sharedStrings.xml");
    let mut marked = MarkedTexts::new();
    // Most workbooks have none, and need no second parse.
    if source.contains("strike") || source.contains("superscript") {
        for (number, text) in all(xml::parse(&source)?.root(), "si").enumerate() {
            marked.extend(with_marks(text).map(|text| (number, text)));
        }
    }
    Ok(marked)
}

/// `None` if it needs none.
fn with_marks(text: Node) -> Option<String> {
    let mut plain = String::new();
    let mut marked = String::new();
    for run in all(text, "r") {
        let mut part = child(run, "t").and_then(|text| text.text()).unwrap_or_default().to_owned();
        plain += &part;
        if let Some(properties) = child(run, "rPr") {
            if property(properties, "vertAlign") == Some("superscript") {
                part = marks::raised(part);
            }
            if child(properties, "strike").is_some() && !matches!(property(properties, "strike"), Some("0" | "false")) {
                part = marks::struck(part);
            }
        }
        marked += &part;
    }
    let marked = marks::finished(&marked);
    (marked != plain).then_some(marked)
}

pub(super) fn of_sheet(package: &mut Package, sheet_name: &str, marked: &MarkedTexts) -> Result<Extras> {
    let mut extras = Extras::default();
    let Some(part) = part_of_sheet(package, sheet_name) else { return Ok(extras) };
    let links = package.relationships(&part);
    extras.hidden = hidden_in(package.reader(&part)?);

    for comments in links.of_kind("comments") {
        for comment in all(xml::parse(&package.needed_text(comments)?)?.root(), "comment") {
            extras.add_comment(attribute(comment, "ref").unwrap_or_default(), &text_in(comment));
        }
    }
    add_boxes(package, &links, &mut extras)?;
    if !marked.is_empty() {
        for cell in all(xml::parse(&package.needed_text(&part)?)?.root(), "c") {
            if attribute(cell, "t") == Some("s")
                && let Some(number) = child(cell, "v").and_then(|value| value.text()?.parse().ok())
                && let Some(text) = marked.get(&number)
                && let Some(position) = attribute(cell, "r").and_then(position_of)
            {
                extras.formats.0.insert(position, Format { marked_text: Some(text.clone()), ..Format::default() });
            }
        }
    }
    Ok(extras)
}

pub(super) fn add_boxes(package: &mut Package, links: &Relationships, extras: &mut Extras) -> Result<()> {
    for drawing in links.of_kind("drawing") {
        for text_box in all(xml::parse(&package.needed_text(drawing)?)?.root(), "txBody") {
            extras.add_box(&all(text_box, "p").map(text_in).collect::<Vec<_>>().join(" "));
        }
    }
    Ok(())
}

/// A sheet can be too large to hold as a tree, so this reads one tag at a time.
fn hidden_in(sheet: impl Read) -> Hidden {
    let mut hidden = Hidden::default();
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(sheet));
    let mut buffer = Vec::new();
    // From 1. A row with no number follows the one before.
    let mut row: u32 = 0;
    // Reading the cells reports any damage.
    while let Ok(event) = reader.read_event_into(&mut buffer) {
        match event {
            Event::Start(tag) | Event::Empty(tag) => match tag.local_name().into_inner() {
                "row" => {
                    row = number_in(&tag, "r").unwrap_or(row.saturating_add(1)).max(1);
                    if is_hidden(&tag) {
                        hidden.add_rows(row - 1..=row - 1);
                    }
                }
                "col" if is_hidden(&tag) => {
                    let column = |name| number_in(&tag, name).unwrap_or(1).saturating_sub(1);
                    hidden.add_columns(column("min")..=column("max"));
                }
                _ => {}
            },
            Event::Eof => break,
            _ => {}
        }
        buffer.clear();
    }
    hidden
}

fn number_in(tag: &BytesStart, name: &str) -> Option<u32> {
    tag.try_get_attribute(name).ok()??.value.parse().ok()
}

fn is_hidden(tag: &BytesStart) -> bool {
    let Ok(Some(hidden)) = tag.try_get_attribute("hidden") else { return false };
    matches!(&*hidden.value, "1" | "true")
}

fn part_of_sheet(package: &mut Package, sheet_name: &str) -> Option<String> {
    let source = package.text(WORKBOOK).ok()??;
    let sheets = xml::parse(&source).ok()?;
    let sheet = all(sheets.root(), "sheet").find(|sheet| attribute(*sheet, "name") == Some(sheet_name))?;
    Some(package.relationships(WORKBOOK).target(relationship_id(sheet)?)?.to_owned())
}

fn text_in(node: Node) -> String {
    all(node, "t").filter_map(|run| run.text()).collect()
}

/// The row and the column of a cell such as `B7`, counted from 0.
fn position_of(name: &str) -> Option<(u32, u32)> {
    let (letters, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let mut column: u32 = 0;
    for letter in letters.bytes() {
        column = column.checked_mul(26)?.checked_add(letter.checked_sub(b'A' - 1)?.into())?;
    }
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}
