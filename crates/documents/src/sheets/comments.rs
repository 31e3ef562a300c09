//! The comments on a sheet's cells, which the crate that reads the cells passes over.

use crate::package::Package;
use crate::xml::{self, all, attribute, relationship_id};

pub(super) const WORKBOOK: &str = "xl/workbook.xml";

/// Each starts with a line break. `None` for a workbook that is no `.xlsx`.
pub(super) fn of_sheet(workbook: &[u8], sheet_name: &str) -> Option<String> {
    let mut package = Package::open(workbook).ok()?;
    let source = package.text(WORKBOOK).ok()??;
    let sheets = xml::parse(&source).ok()?;
    let sheet = all(sheets.root(), "sheet").find(|sheet| attribute(*sheet, "name") == Some(sheet_name))?;
    let sheet_part = package.relationships(WORKBOOK).target(relationship_id(sheet)?)?.to_owned();

    let mut text = String::new();
    for part in package.relationships(&sheet_part).of_kind("comments") {
        let source = package.text_or_empty(part);
        let Ok(comments) = xml::parse(&source) else { return Some("\n[its comments cannot be read]".into()) };
        for comment in all(comments.root(), "comment") {
            let said: String = all(comment, "t").filter_map(|run| run.text()).collect();
            let cell = attribute(comment, "ref").unwrap_or_default();
            text += &comment_line(cell, &said);
        }
    }
    Some(text)
}

pub(super) fn comment_line(cell: &str, said: &str) -> String {
    format!("\n[comment on {cell}] {}", said.trim().replace('\n', " "))
}
