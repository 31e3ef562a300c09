//! The formats, comments and text boxes of `.xls` and `.ods` files, which the crate that reads the cells passes over.

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::xls::XlsDocument;
use roxmltree::Node;
use toolrack_types::Result;

use super::formats::{CellFormats, Format, NumberStyle};
use super::hidden::Hidden;
use super::rows::column_name;
use super::xls_records;
use crate::marks;
use crate::open_document::{Renderer, count};
use crate::package::Package;
use crate::xml::{self, all, attribute, child};

/// What may stand between the digits of one number, in some language.
const GROUPING_MARKS: &str = ",.'’ \u{a0}\u{202f}";
const MAX_DECIMALS: usize = 10;

#[derive(Default)]
pub(super) struct Extras {
    pub formats: CellFormats,
    pub hidden: Hidden,
    /// Comments and text boxes. Each starts with a line break.
    pub remarks: String,
}

/// By the names of the sheets.
pub(super) type ExtrasBySheet = HashMap<String, Extras>;

impl Extras {
    pub fn add_comment(&mut self, cell: &str, text: &str) {
        self.remarks += &format!("\n[comment on {cell}] {}", text.trim().replace('\n', " "));
    }

    pub fn add_box(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.remarks += &format!("\n{}", marks::boxed(&marks::finished(text)).trim().replace('\n', " "));
        }
    }
}

pub(super) fn cell_name(row: u32, column: u32) -> String {
    format!("{}{}", column_name(column), u64::from(row) + 1)
}

pub(super) fn of_xls(bytes: &[u8]) -> Result<ExtrasBySheet> {
    let workbook = XlsDocument::from_reader(Cursor::new(bytes)).map_err(crate::damaged)?;
    let records = xls_records::records(bytes)?;
    let by_style = xls_records::formats(&records);
    let mut hidden = xls_records::hidden_by_sheet(&records);
    let mut by_sheet = HashMap::new();
    for sheet in &workbook.sheets {
        let mut extras = Extras { hidden: hidden.remove(&sheet.name).unwrap_or_default(), ..Extras::default() };
        for (row, styles) in sheet.xf.iter().enumerate() {
            for (column, style) in styles.iter().enumerate() {
                if let Some(format) = by_style.get(usize::from(*style)).filter(|format| !format.is_plain()) {
                    extras.formats.0.insert((row as u32, column as u32), format.clone());
                }
            }
        }
        for comment in &sheet.comments {
            extras.add_comment(&cell_name(comment.row.into(), comment.col.into()), &comment.text);
        }
        by_sheet.insert(sheet.name.clone(), extras);
    }
    Ok(by_sheet)
}

pub(super) fn of_ods(bytes: &[u8]) -> Result<ExtrasBySheet> {
    let content = Package::open(bytes)?.needed_text("content.xml")?;
    let content = xml::parse(&content)?;
    let renderer = Renderer::new(&[&content]);
    let mut by_sheet = HashMap::new();
    for table in all(content.root(), "table") {
        by_sheet.insert(attribute(table, "name").unwrap_or_default().to_owned(), of_table(table, &renderer));
    }
    Ok(by_sheet)
}

fn of_table(table: Node, renderer: &Renderer) -> Extras {
    let mut extras = Extras::default();
    for text_box in all(table, "text-box").chain(all(table, "custom-shape")) {
        extras.add_box(&renderer.render(text_box));
    }

    let mut left: u32 = 0;
    for column in all(table, "table-column") {
        let right = left.saturating_add(count(column, "number-columns-repeated") as u32);
        if is_hidden(column) && left < right {
            extras.hidden.add_columns(left..=right - 1);
        }
        left = right;
    }

    let mut top: u32 = 0;
    for row in all(table, "table-row") {
        let bottom = top.saturating_add(count(row, "number-rows-repeated") as u32);
        if is_hidden(row) && top < bottom {
            extras.hidden.add_rows(top..=bottom - 1);
        }
        let mut left: u32 = 0;
        for cell in row.children().filter(Node::is_element) {
            let right = left.saturating_add(count(cell, "number-columns-repeated") as u32);
            if let Some(format) = format_of(cell, renderer) {
                for row in top..bottom {
                    extras.formats.0.extend((left..right).map(|column| ((row, column), format.clone())));
                }
            }
            if let Some(comment) = child(cell, "annotation") {
                let lines: Vec<String> = all(comment, "p").map(text_in).collect();
                extras.add_comment(&cell_name(top, left), &lines.join(" "));
            }
            left = right;
        }
        top = bottom;
    }
    extras
}

fn is_hidden(row_or_column: Node) -> bool {
    matches!(attribute(row_or_column, "visibility"), Some("collapse" | "filter"))
}

/// `None` for a plain cell, and for an empty one, which may stand for a million.
fn format_of(cell: Node, renderer: &Renderer) -> Option<Format> {
    attribute(cell, "value-type")?;
    let mut format = Format { number: number_style_of(cell), is_struck: renderer.is_struck(cell), marked_text: None };
    if all(cell, "span").next().is_some() {
        let paragraphs = cell.children().filter(|child| child.tag_name().name() == "p");
        let text: String = paragraphs.map(|paragraph| renderer.render(paragraph)).collect();
        format.marked_text = Some(marks::finished(text.trim_end())).filter(|text| text.contains(['~', '^']));
    }
    (!format.is_plain()).then_some(format)
}

fn number_style_of(cell: Node) -> Option<NumberStyle> {
    match attribute(cell, "value-type")? {
        "percentage" => Some(NumberStyle::Percentage),
        "currency" => NumberStyle::labelled("", &format!(" {}", attribute(cell, "currency")?), 0),
        // A unit and a code are known by how they are shown.
        "float" => {
            let shown = text_in(child(cell, "p")?);
            let is_code = shown.starts_with('0') && shown.chars().all(|c| "0123456789- ".contains(c));
            if is_code {
                return NumberStyle::of(None, &shown.replace(|c: char| c.is_ascii_digit(), "0"));
            }
            labels_around(&shown, attribute(cell, "value")?.parse().ok()?)
        }
        _ => None,
    }
}

/// `None` unless the `shown` number is the `stored` one, rounded. The label of `1.5 M` is not that of 1500000.
fn labels_around(shown: &str, stored: f64) -> Option<NumberStyle> {
    let (before, rest) = shown.split_at(shown.find(|c: char| c.is_ascii_digit())?);
    let end = rest.find(|c: char| !c.is_ascii_digit() && !GROUPING_MARKS.contains(c)).unwrap_or(rest.len());
    let (number, after) = rest.split_at(rest[..end].trim_end_matches(|c| GROUPING_MARKS.contains(c)).len());
    let is_exponent_or_fraction = after.starts_with(['E', '/']) && after.contains(char::is_numeric);

    let significant =
        |text: &str| text.chars().filter(char::is_ascii_digit).skip_while(|&c| c == '0').collect::<String>();
    let is_same = (0..MAX_DECIMALS).any(|decimals| significant(&format!("{stored:.decimals$}")) == significant(number));
    if !is_same || is_exponent_or_fraction {
        return None;
    }
    let digits = if number.chars().all(|c| c.is_ascii_digit()) { number.len() } else { 0 };
    let before = if stored < 0.0 { before.trim_end_matches(['-', '−', '(']) } else { before };
    let after = if stored < 0.0 && !after.contains('(') { after.trim_end_matches(')') } else { after };
    NumberStyle::labelled(before, after, digits)
}

fn text_in(node: Node) -> String {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect()
}
