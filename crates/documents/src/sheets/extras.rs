//! The number formats and comments of `.xls` and `.ods` files, which the crate that reads the cells passes over.

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::xls::XlsDocument;
use roxmltree::Node;
use toolrack_types::Result;

use super::comments::comment_line;
use super::formats::{CellFormats, Format};
use super::rows::column_name;
use crate::open_document::count;
use crate::package::Package;
use crate::xml::{self, all, attribute, child};

#[derive(Default)]
pub(super) struct Extras {
    pub formats: CellFormats,
    /// Each starts with a line break.
    pub comments: String,
}

/// By the names of the sheets.
pub(super) type ExtrasBySheet = HashMap<String, Extras>;

impl Extras {
    fn add_comment(&mut self, row: u32, column: u32, text: &str) {
        self.comments += &comment_line(&format!("{}{}", column_name(column), u64::from(row) + 1), text);
    }
}

pub(super) fn of_xls(bytes: &[u8]) -> Result<ExtrasBySheet> {
    let workbook = XlsDocument::from_reader(Cursor::new(bytes)).map_err(crate::damaged)?;
    let by_style = super::xls_styles::formats(bytes)?;
    let mut by_sheet = HashMap::new();
    for sheet in &workbook.sheets {
        let mut extras = Extras::default();
        for (row, styles) in sheet.xf.iter().enumerate() {
            for (column, style) in styles.iter().enumerate() {
                if let Some(Some(format)) = by_style.get(usize::from(*style)) {
                    extras.formats.0.insert((row as u32, column as u32), format.clone());
                }
            }
        }
        for comment in &sheet.comments {
            extras.add_comment(comment.row.into(), comment.col.into(), &comment.text);
        }
        by_sheet.insert(sheet.name.clone(), extras);
    }
    Ok(by_sheet)
}

pub(super) fn of_ods(bytes: &[u8]) -> Result<ExtrasBySheet> {
    let content = Package::open(bytes)?.needed_text("content.xml")?;
    let content = xml::parse(&content)?;
    let mut by_sheet = HashMap::new();
    for table in all(content.root(), "table") {
        by_sheet.insert(attribute(table, "name").unwrap_or_default().to_owned(), of_table(table));
    }
    Ok(by_sheet)
}

fn of_table(table: Node) -> Extras {
    let mut extras = Extras::default();
    let mut top: u32 = 0;
    for row in all(table, "table-row") {
        let bottom = top.saturating_add(count(row, "number-rows-repeated") as u32);
        let mut left: u32 = 0;
        for cell in row.children().filter(Node::is_element) {
            let right = left.saturating_add(count(cell, "number-columns-repeated") as u32);
            if let Some(format) = format_of(cell) {
                for row in top..bottom {
                    extras.formats.0.extend((left..right).map(|column| ((row, column), format.clone())));
                }
            }
            if let Some(comment) = child(cell, "annotation") {
                let lines: Vec<String> = all(comment, "p").map(text_in).collect();
                extras.add_comment(top, left, &lines.join(" "));
            }
            left = right;
        }
        top = bottom;
    }
    extras
}

fn format_of(cell: Node) -> Option<Format> {
    match attribute(cell, "value-type")? {
        "percentage" => Some(Format::Percentage),
        "float" => {
            // A code is known by how it is shown.
            let pattern = text_in(child(cell, "p")?);
            let is_code = pattern.starts_with('0') && pattern.chars().all(|c| "0123456789- ".contains(c));
            if !is_code {
                return None;
            }
            Format::of(None, &pattern.replace(|c: char| c.is_ascii_digit(), "0"))
        }
        _ => None,
    }
}

fn text_in(node: Node) -> String {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect()
}
