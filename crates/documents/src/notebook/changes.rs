//! Changes to cells, as splices of the notebook's JSON. What is new is laid out like what is there.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;
use toolrack_fs::text::Splice;
use toolrack_types::{Result, bail, sha256};

use super::{Cell, Notebook};

/// Cells have ids from format 4.5 on, and must have none before.
const FIRST_MINOR_WITH_IDS: u64 = 5;

/// `code`, `markdown` or `raw`.
pub type CellType = &'static str;

/// A change to one cell. Cells are counted from 0, as they were before all the changes.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum CellChange {
    /// A new cell before this one, or at the end.
    Insert {
        index: usize,
        source: String,
        cell_type: CellType,
    },
    /// What is `None` stays.
    Replace {
        index: usize,
        source: Option<String>,
        cell_type: Option<CellType>,
    },
    Delete {
        index: usize,
    },
}

/// How the JSON is laid out.
struct Layout<'a> {
    /// What stands before a cell: a line break and its indentation, or nothing if all is on one line.
    before_cell: String,
    /// One level of indentation.
    indent: &'a str,
}

impl Layout<'_> {
    /// What stands before something that is `depth` levels inside a cell.
    fn lead(&self, depth: usize) -> String {
        format!("{}{}", self.before_cell, self.indent.repeat(depth))
    }

    fn bracketed(&self, [open, close]: [char; 2], items: &[String], depth: usize) -> String {
        if items.is_empty() {
            return format!("{open}{close}");
        }
        let inner = self.lead(depth + 1);
        format!("{open}{inner}{}{}{close}", items.join(&format!(",{inner}")), self.lead(depth))
    }

    /// Jupyter sorts the members by name.
    fn cell(&self, members: &BTreeMap<&str, String>) -> String {
        let member = |(name, json)| format!("{}: {json}", Value::from(name));
        let members: Vec<String> = members.iter().map(|(name, json)| member((*name, json))).collect();
        self.bracketed(['{', '}'], &members, 0)
    }

    /// One string if it was one, and otherwise a list of lines. A line that stays keeps its spelling.
    fn source(&self, source: &str, before: Option<&str>) -> String {
        if before.is_some_and(|json| json.starts_with('"')) {
            return Value::from(source).to_string();
        }
        let old_lines: Vec<&RawValue> = before.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let mut spellings: HashMap<String, &str> = HashMap::new();
        for line in old_lines {
            spellings.insert(serde_json::from_str(line.get()).unwrap_or_default(), line.get());
        }
        let spell =
            |line: &str| spellings.get(line).map_or_else(|| Value::from(line).to_string(), |json| (*json).into());
        let lines: Vec<String> = source.split_inclusive('\n').map(spell).collect();
        self.bracketed(['[', ']'], &lines, 1)
    }
}

/// Where `part`, which is a slice of `whole`, stands in it.
fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

fn set_type(members: &mut BTreeMap<&str, String>, cell_type: CellType) {
    members.insert("cell_type", Value::from(cell_type).to_string());
    if cell_type == "code" {
        members.remove("attachments");
        members.insert("execution_count", "null".into());
        members.insert("outputs", "[]".into());
    } else {
        members.remove("execution_count");
        members.remove("outputs");
    }
}

impl Cell<'_> {
    /// The cell's JSON with this text. Its outputs go, since they came from the old one.
    fn with_source(&self, source: &str, layout: &Layout) -> String {
        let values = [
            ("source", layout.source(source, self.member("source"))),
            ("outputs", "[]".into()),
            ("execution_count", "null".into()),
        ];
        let mut replacements = Vec::new();
        for (name, new) in values {
            if let Some(old) = self.member(name) {
                replacements.push((range_in(self.json, old), new));
            }
        }
        replacements.sort_by_key(|(range, _)| range.start);
        let mut json = self.json.to_owned();
        for (range, new) in replacements.into_iter().rev() {
            json.replace_range(range, &new);
        }
        json
    }

    fn replaced(&self, source: Option<&str>, cell_type: Option<CellType>, layout: &Layout) -> Result<String> {
        let source = source.filter(|source| *source != self.source);
        let cell_type = cell_type.filter(|cell_type| *cell_type != self.kind);
        if cell_type.is_none() && (source.is_none() || self.member("source").is_some()) {
            return Ok(source.map_or_else(|| self.json.into(), |source| self.with_source(source, layout)));
        }
        let has_attachments = self.value("attachments").as_object().is_some_and(|files| !files.is_empty());
        if has_attachments && cell_type == Some("code") {
            bail!(Conflict, "that cell has attachments, which a code cell cannot keep; insert a new cell instead");
        }
        let mut members = self.members.iter().map(|(name, raw)| (name.as_str(), raw.get().to_owned())).collect();
        if let Some(cell_type) = cell_type {
            set_type(&mut members, cell_type);
        }
        if let Some(source) = source {
            members.insert("source", layout.source(source, self.member("source")));
        }
        Ok(layout.cell(&members))
    }
}

impl Notebook<'_> {
    fn layout(&self) -> Layout<'_> {
        let space_after_bracket = |json: &str| json.len() - 1 - json[1..].trim_start().len();
        let top = self.json.trim_start();
        let before_member = &top[1..=space_after_bracket(top)];
        let Some((_, indent)) = before_member.rsplit_once('\n') else {
            return Layout { before_cell: String::new(), indent: "" };
        };
        let before_cell = match self.cells.is_empty() {
            true => format!("\n{indent}{indent}"),
            false => self.list[1..=space_after_bracket(self.list)].into(),
        };
        Layout { indent: if before_cell.contains('\n') { indent } else { "" }, before_cell }
    }

    fn new_cell(&self, source: &str, cell_type: CellType, layout: &Layout, serial: usize) -> String {
        let mut members = BTreeMap::from([("metadata", "{}".into()), ("source", layout.source(source, None))]);
        set_type(&mut members, cell_type);
        if self.minor_version >= Some(FIRST_MINOR_WITH_IDS) {
            // It is derived and not random, so that the change which a person approves is the one that is made.
            let old_ids: String = self.cells.iter().filter_map(|cell| cell.member("id")).collect();
            members.insert("id", format!("\"{:.12}\"", sha256(format!("{serial} {old_ids}").as_bytes())));
        }
        layout.cell(&members)
    }

    /// The splice of the JSON that makes `changes`. No two of them may replace or delete the same cell.
    pub fn splice(&self, changes: &[CellChange]) -> Result<Splice> {
        let layout = self.layout();
        let mut inserted = vec![Vec::new(); self.cells.len() + 1];
        let mut replaced: HashMap<usize, Option<String>> = HashMap::new();
        for (serial, change) in changes.iter().enumerate() {
            let (CellChange::Insert { index, .. } | CellChange::Replace { index, .. } | CellChange::Delete { index }) =
                *change;
            let new = match (change, self.cells.get(index)) {
                (CellChange::Insert { source, cell_type, .. }, _) if index <= self.cells.len() => {
                    inserted[index].push(self.new_cell(source, cell_type, &layout, serial));
                    continue;
                }
                (CellChange::Replace { source, cell_type, .. }, Some(cell)) => {
                    Some(cell.replaced(source.as_deref(), *cell_type, &layout)?)
                }
                (CellChange::Delete { .. }, Some(_)) => None,
                _ => {
                    let count = self.cells.len();
                    bail!(
                        InvalidArguments,
                        "there is no cell {}: it has {count}; insert at {} appends",
                        index + 1,
                        count + 1
                    )
                }
            };
            if replaced.insert(index, new).is_some() {
                bail!(
                    InvalidArguments,
                    "two operations change cell {}; all are numbered as before the call",
                    index + 1
                );
            }
        }

        // Each cell with what stands between it and the one before.
        let usual_gap = format!(",{}", layout.before_cell);
        let mut cells: Vec<(&str, &str)> = Vec::new();
        let mut end_of_previous = None;
        for (index, new_cells) in inserted.iter().enumerate() {
            cells.extend(new_cells.iter().map(|json| (usual_gap.as_str(), json.as_str())));
            let Some(cell) = self.cells.get(index) else { break };
            let range = range_in(self.list, cell.json);
            let gap = end_of_previous.map_or(usual_gap.as_str(), |end| &self.list[end..range.start]);
            end_of_previous = Some(range.end);
            match replaced.get(&index) {
                None => cells.push((gap, cell.json)),
                Some(Some(json)) => cells.push((gap, json)),
                Some(None) => {}
            }
        }

        let mut list = String::from("[");
        for (at, (gap, json)) in cells.iter().enumerate() {
            list.push_str(if at > 0 { gap } else { self.start_of_list().unwrap_or(&layout.before_cell) });
            list.push_str(json);
        }
        match end_of_previous {
            _ if cells.is_empty() => list.push(']'),
            Some(end) => list.push_str(&self.list[end..]),
            None => list.extend([layout.before_cell.strip_suffix(layout.indent).unwrap_or_default(), "]"]),
        }
        Ok(Splice::new(range_in(self.json, self.list), list))
    }

    /// What stands between the bracket and the first cell.
    fn start_of_list(&self) -> Option<&str> {
        Some(&self.list[1..range_in(self.list, self.cells.first()?.json).start])
    }
}
