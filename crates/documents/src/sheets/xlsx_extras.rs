//! The comments, text boxes and partly formatted cells of an `.xlsx` sheet.

use std::collections::HashMap;

use roxmltree::Node;
use toolrack_types::Result;

use super::extras::Extras;
use super::formats::Format;
use crate::marks;
use crate::package::Package;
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
    (marked != plain).then(|| marks::joined(&marked))
}

pub(super) fn of_sheet(package: &mut Package, sheet_name: &str, marked: &MarkedTexts) -> Result<Extras> {
    let mut extras = Extras::default();
    let Some(part) = part_of_sheet(package, sheet_name) else { return Ok(extras) };
    let links = package.relationships(&part);

    for comments in links.of_kind("comments") {
        for comment in all(xml::parse(&package.needed_text(comments)?)?.root(), "comment") {
            extras.add_comment(attribute(comment, "ref").unwrap_or_default(), &text_in(comment));
        }
    }
    for drawing in links.of_kind("drawing") {
        for text_box in all(xml::parse(&package.needed_text(drawing)?)?.root(), "txBody") {
            extras.add_box(&all(text_box, "p").map(text_in).collect::<Vec<_>>().join(" "));
        }
    }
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
