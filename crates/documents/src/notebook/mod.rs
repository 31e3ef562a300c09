//! Jupyter notebooks: their cells as numbered lines, and changes to cells that keep the rest of the JSON as it is.

mod changes;
mod layout;
mod outputs;
mod view;

use std::collections::{HashMap, HashSet};
use std::path::Path;

pub use changes::{CellChange, CellType};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
pub use view::View;

/// How much of a file is searched for the keys of a notebook.
const SNIFFED_BYTES: usize = 1024;

/// Whether a file with this name, which starts with `head`, is worth trying as a notebook.
pub fn may_be_notebook(path: &Path, head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&head[..head.len().min(SNIFFED_BYTES)]);
    let is_object = head.trim_start_matches('\u{feff}').trim_start().starts_with('{');
    has_notebook_name(path) || (is_object && (head.contains("\"cells\"") || head.contains("\"nbformat\"")))
}

/// Whether the name ends in `.ipynb`.
pub fn has_notebook_name(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}

/// A notebook of format 4. Its parts are slices of the JSON, so each knows where it stands.
pub struct Notebook<'a> {
    json: &'a str,
    /// The list of cells, with its brackets.
    list: &'a str,
    cells: Vec<Cell<'a>>,
    has_metadata: bool,
    minor_version: Option<u64>,
}

struct Cell<'a> {
    json: &'a str,
    members: HashMap<String, &'a RawValue>,
    kind: String,
    source: String,
}

impl<'a> Cell<'a> {
    fn parse(raw: &'a RawValue) -> Result<Self, String> {
        let members = serde_json::from_str(raw.get()).map_err(|_| "a cell is no object")?;
        let mut cell = Self { json: raw.get(), members, kind: String::new(), source: String::new() };
        cell.kind = outputs::joined(&cell.value("cell_type"));
        cell.source = outputs::joined(&cell.value("source"));
        Ok(cell)
    }

    /// The JSON of a member.
    fn member(&self, name: &str) -> Option<&'a str> {
        self.members.get(name).map(|raw| raw.get())
    }

    /// Null if the member is missing.
    fn value(&self, name: &str) -> Value {
        self.member(name).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// The first thing about the cell that Jupyter would call invalid.
    fn violation(&self) -> Option<&'static str> {
        if !self.has_text_source() {
            return Some("has no text as its source");
        }
        if !self.member_opens_with("metadata", '{') {
            return Some("has no metadata");
        }

        match self.kind.as_str() {
            "code" => {
                if !self.member_opens_with("outputs", '[') || !self.has_valid_execution_count() {
                    return Some("is code, and needs outputs and execution_count");
                }
            }
            "markdown" | "raw" => {
                if self.member("outputs").is_some() || self.member("execution_count").is_some() {
                    return Some("is not code, and cannot have outputs or execution_count");
                }
            }
            _ => return Some("has a cell_type other than code, markdown or raw"),
        }
        None
    }

    fn has_text_source(&self) -> bool {
        match self.value("source") {
            Value::String(_) => true,
            Value::Array(lines) => lines.iter().all(Value::is_string),
            _ => false,
        }
    }

    fn has_valid_execution_count(&self) -> bool {
        self.member("execution_count").is_some_and(|json| json == "null" || json.parse::<u64>().is_ok())
    }

    fn member_opens_with(&self, name: &str, bracket: char) -> bool {
        self.member(name).is_some_and(|json| json.starts_with(bracket))
    }
}

impl<'a> Notebook<'a> {
    /// Fails with the reason if `json` has no list of cells, or no format.
    pub fn parse(json: &'a str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Top<'a> {
            #[serde(borrow)]
            cells: &'a RawValue,
            #[serde(borrow)]
            metadata: Option<&'a RawValue>,
            nbformat: u64,
            nbformat_minor: Option<u64>,
        }
        let top: Top = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
        if top.nbformat < 4 {
            return Err("nbformat must be 4".into());
        }
        let cells: Vec<&RawValue> = serde_json::from_str(top.cells.get()).map_err(|_| "cells is no list")?;
        Ok(Self {
            json,
            list: top.cells.get(),
            cells: cells.into_iter().map(Cell::parse).collect::<Result<_, _>>()?,
            has_metadata: top.metadata.is_some_and(|metadata| metadata.get().starts_with('{')),
            minor_version: top.nbformat_minor,
        })
    }

    /// How many of its cells have outputs.
    pub fn output_count(&self) -> usize {
        let has_outputs = |cell: &&Cell| cell.member("outputs").is_some_and(|json| json.contains('{'));
        self.cells.iter().filter(has_outputs).count()
    }

    /// The first thing that Jupyter would call invalid, though it can be read.
    fn violation(&self) -> Option<String> {
        if !self.has_metadata || self.minor_version.is_none() {
            return Some("metadata or nbformat_minor is missing".into());
        }
        let mut ids = HashSet::new();
        for (number, cell) in (1..).zip(&self.cells) {
            if let Some(violation) = cell.violation() {
                return Some(format!("cell {number} {violation}"));
            }
            if cell.member("id").is_some_and(|id| !ids.insert(id)) {
                return Some(format!("cell {number} has the id of an earlier one"));
            }
        }
        None
    }
}

/// What would be wrong with `after` as a notebook, of the things that were right with `before`.
pub fn damage(before: &str, after: &str) -> Option<String> {
    let Ok(old) = Notebook::parse(before) else {
        // Notebooks of format 3 are at least kept as JSON.
        if json_error(before).is_some() {
            return None;
        }
        return json_error(after);
    };

    let new = match Notebook::parse(after) {
        Ok(new) => new,
        Err(cause) => return Some(cause),
    };
    let violation = new.violation()?;
    let was_valid = old.violation().is_none();
    if was_valid { Some(violation) } else { None }
}

fn json_error(text: &str) -> Option<String> {
    let error = serde_json::from_str::<&RawValue>(text).err()?;
    Some(error.to_string())
}
