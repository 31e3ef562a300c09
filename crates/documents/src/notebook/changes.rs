//! Changes to cells, as splices of the notebook's JSON. What is new is laid out like what is there.

use std::collections::HashMap;
use std::ops::Range;

use toolrack_fs::text::Splice;
use toolrack_types::{Error, Result, bail, error, sha256};

use super::layout::{Layout, Members, quoted};
use super::{Cell, Notebook};

/// Cells have ids from format 4.5 on, and must have none before.
const FIRST_MINOR_WITH_IDS: u64 = 5;

/// `code`, `markdown` or `raw`.
pub type CellType = &'static str;

/// A change to one cell. Cells are counted from 0, as they were before all the changes.
#[derive(Debug, Clone)]
pub enum CellChange {
    /// Adds a cell.
    Insert {
        /// The cell that it goes before, or the number of cells to append it.
        index: usize,
        /// Its text.
        source: String,
        /// Its type.
        cell_type: CellType,
    },
    /// Changes a cell.
    Replace {
        /// The cell.
        index: usize,
        /// Its new text, or `None` to keep the old one.
        source: Option<String>,
        /// Its new type, or `None` to keep the old one.
        cell_type: Option<CellType>,
    },
    /// Removes a cell.
    Delete {
        /// The cell.
        index: usize,
    },
}

/// The JSON that a list of changes makes, by the index of the old cells.
struct CellEdits {
    /// The new cells before each old one, and then those at the end.
    inserted: Vec<Vec<String>>,
    /// `None` for a cell that is deleted.
    replaced: HashMap<usize, Option<String>>,
}

impl CellEdits {
    fn replace(&mut self, index: usize, json: Option<String>) -> Result<()> {
        if self.replaced.insert(index, json).is_some() {
            bail!(InvalidArguments, "two operations change cell {}; all are numbered as before the call", index + 1);
        }
        Ok(())
    }
}

/// A cell of the new list.
struct ListEntry<'a> {
    /// The comma and the space between it and the cell before.
    separator: &'a str,
    json: &'a str,
}

/// Where `part`, which is a slice of `whole`, stands in it.
fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

fn set_type(members: &mut Members, cell_type: CellType) {
    members.insert("cell_type", quoted(cell_type));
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

        // From the end, so that the earlier ranges stay valid.
        replacements.sort_by_key(|(range, _)| range.start);
        let mut json = self.json.to_owned();
        for (range, new) in replacements.into_iter().rev() {
            json.replace_range(range, &new);
        }
        json
    }

    /// The cell's JSON with this text and type.
    fn replaced(&self, source: Option<&str>, cell_type: Option<CellType>, layout: &Layout) -> Result<String> {
        let new_source = source.filter(|source| *source != self.source);
        let new_type = cell_type.filter(|cell_type| *cell_type != self.kind);
        match (new_source, new_type) {
            (None, None) => Ok(self.json.into()),
            (Some(source), None) if self.member("source").is_some() => Ok(self.with_source(source, layout)),
            _ => self.rebuilt(new_source, new_type, layout),
        }
    }

    /// Writes the whole cell anew, for a change that adds or removes members.
    fn rebuilt(&self, source: Option<&str>, cell_type: Option<CellType>, layout: &Layout) -> Result<String> {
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
    fn new_cell(&self, source: &str, cell_type: CellType, layout: &Layout, serial: usize) -> String {
        let mut members = Members::from([("metadata", "{}".into()), ("source", layout.source(source, None))]);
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
        let layout = Layout::of(self);
        let edits = self.edits_for(changes, &layout)?;
        let list = self.edited_list(&edits, &layout);
        Ok(Splice::new(range_in(self.json, self.list), list))
    }

    fn edits_for(&self, changes: &[CellChange], layout: &Layout) -> Result<CellEdits> {
        let mut edits = CellEdits { inserted: vec![Vec::new(); self.cells.len() + 1], replaced: HashMap::new() };
        for (serial, change) in changes.iter().enumerate() {
            match *change {
                CellChange::Insert { index, ref source, cell_type } => {
                    let new_cells = edits.inserted.get_mut(index).ok_or_else(|| self.no_such_cell(index))?;
                    new_cells.push(self.new_cell(source, cell_type, layout, serial));
                }
                CellChange::Replace { index, ref source, cell_type } => {
                    let cell = self.cells.get(index).ok_or_else(|| self.no_such_cell(index))?;
                    let json = cell.replaced(source.as_deref(), cell_type, layout)?;
                    edits.replace(index, Some(json))?;
                }
                CellChange::Delete { index } => {
                    if index >= self.cells.len() {
                        return Err(self.no_such_cell(index));
                    }
                    edits.replace(index, None)?;
                }
            }
        }
        Ok(edits)
    }

    fn no_such_cell(&self, index: usize) -> Error {
        let count = self.cells.len();
        error!(InvalidArguments, "there is no cell {}: it has {count}; insert at {} appends", index + 1, count + 1)
    }

    /// The JSON of the list of cells after `edits`, with its brackets.
    fn edited_list(&self, edits: &CellEdits, layout: &Layout) -> String {
        let usual_separator = format!(",{}", layout.before_cell);
        let entries = self.edited_entries(edits, &usual_separator);
        let Some((first, others)) = entries.split_first() else {
            return "[]".into();
        };

        let mut list = String::from("[");
        list.push_str(self.start_of_list().unwrap_or(&layout.before_cell));
        list.push_str(first.json);
        for entry in others {
            list.push_str(entry.separator);
            list.push_str(entry.json);
        }
        list.push_str(self.end_of_list().unwrap_or(layout.after_last_cell()));
        list.push(']');
        list
    }

    /// The cells after `edits`. An old cell keeps the separator that it had.
    fn edited_entries<'a>(&'a self, edits: &'a CellEdits, usual_separator: &'a str) -> Vec<ListEntry<'a>> {
        let mut entries = Vec::new();
        let mut end_of_previous = None;
        for (index, new_cells) in edits.inserted.iter().enumerate() {
            for json in new_cells {
                entries.push(ListEntry { separator: usual_separator, json });
            }
            let Some(cell) = self.cells.get(index) else {
                break;
            };

            let range = range_in(self.list, cell.json);
            let separator = match end_of_previous {
                Some(end) => &self.list[end..range.start],
                None => usual_separator,
            };
            end_of_previous = Some(range.end);

            match edits.replaced.get(&index) {
                None => entries.push(ListEntry { separator, json: cell.json }),
                Some(Some(json)) => entries.push(ListEntry { separator, json }),
                Some(None) => {}
            }
        }
        entries
    }

    /// What stands between the bracket and the first cell.
    fn start_of_list(&self) -> Option<&str> {
        let first = range_in(self.list, self.cells.first()?.json);
        Some(&self.list[1..first.start])
    }

    /// What stands between the last cell and the bracket.
    fn end_of_list(&self) -> Option<&str> {
        let last = range_in(self.list, self.cells.last()?.json);
        self.list[last.end..].strip_suffix(']')
    }
}
