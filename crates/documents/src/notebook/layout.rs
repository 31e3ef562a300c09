//! Writing new JSON that is laid out like the notebook around it.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use serde_json::value::RawValue;

use super::Notebook;

/// The JSON of each member of a cell. Jupyter sorts them by name too.
pub(super) type Members<'a> = BTreeMap<&'a str, String>;

/// How the JSON is laid out.
pub(super) struct Layout<'a> {
    /// What stands before a cell: a line break and its indentation, or nothing if all is on one line.
    pub before_cell: String,
    /// One level of indentation.
    indent: &'a str,
}

impl<'a> Layout<'a> {
    pub fn of(notebook: &Notebook<'a>) -> Self {
        let before_first_member = space_after_bracket(notebook.json.trim_start());
        let Some((_, indent)) = before_first_member.rsplit_once('\n') else {
            return Self { before_cell: String::new(), indent: "" };
        };

        let before_cell = if notebook.cells.is_empty() {
            format!("\n{indent}{indent}")
        } else {
            space_after_bracket(notebook.list).into()
        };
        let indent = if before_cell.contains('\n') { indent } else { "" };
        Self { before_cell, indent }
    }

    /// What stands between the last cell and the bracket that closes the list.
    pub fn after_last_cell(&self) -> &str {
        self.before_cell.strip_suffix(self.indent).unwrap_or_default()
    }

    pub fn cell(&self, members: &Members) -> String {
        let members: Vec<String> = members.iter().map(|(name, json)| format!("{}: {json}", quoted(name))).collect();
        self.bracketed(['{', '}'], &members, 0)
    }

    /// One string if `old_json` was one, and otherwise a list of lines. A line that stays keeps its escapes.
    pub fn source(&self, source: &str, old_json: Option<&str>) -> String {
        let old_json = old_json.unwrap_or_default();
        if old_json.starts_with('"') {
            return quoted(source);
        }

        let old_lines: Vec<&RawValue> = serde_json::from_str(old_json).unwrap_or_default();
        let mut json_by_line: HashMap<String, &str> = HashMap::new();
        for line in old_lines {
            json_by_line.insert(serde_json::from_str(line.get()).unwrap_or_default(), line.get());
        }

        let mut lines = Vec::new();
        for line in source.split_inclusive('\n') {
            match json_by_line.get(line) {
                Some(&json) => lines.push(json.to_owned()),
                None => lines.push(quoted(line)),
            }
        }
        self.bracketed(['[', ']'], &lines, 1)
    }

    fn bracketed(&self, [open, close]: [char; 2], items: &[String], depth: usize) -> String {
        if items.is_empty() {
            return format!("{open}{close}");
        }

        let before_item = self.space_at(depth + 1);
        let before_close = self.space_at(depth);
        let items = items.join(&format!(",{before_item}"));
        format!("{open}{before_item}{items}{before_close}{close}")
    }

    /// What stands before something that is `depth` levels inside a cell.
    fn space_at(&self, depth: usize) -> String {
        format!("{}{}", self.before_cell, self.indent.repeat(depth))
    }
}

/// `text` as a JSON string.
pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The white space after the bracket that `json` opens with.
fn space_after_bracket(json: &str) -> &str {
    let inside = &json[1..];
    &inside[..inside.len() - inside.trim_start().len()]
}
