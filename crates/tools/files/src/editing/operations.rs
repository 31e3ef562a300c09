//! Edits by line number, all counted in the file as it was before the call.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::fs::text::{Splice, with_lf};
use toolrack_api::{Result, bail};
use toolrack_documents::notebook::CellChange;

use super::{LineEdit, Lines};
use crate::wording::counted;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Replace,
    Insert,
    Delete,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Operation {
    #[serde(rename = "type")]
    kind: Kind,
    /// insert goes before this line
    #[schemars(range(min = 1))]
    start: Option<usize>,
    end: Option<usize>,
    content: Option<String>,
    /// In a notebook, a whole cell in place of start
    cell: Option<usize>,
    cell_type: Option<CellType>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Code,
    Markdown,
    Raw,
}

impl CellType {
    fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Markdown => "markdown",
            Self::Raw => "raw",
        }
    }
}

impl Operation {
    /// `None` if it is about lines.
    pub(super) fn cell_change(&self) -> Result<Option<CellChange>> {
        let index = match self.cell {
            // Some models fill every field, the unused ones with 0.
            None | Some(0) => return Ok(None),
            Some(number) => number - 1,
        };
        if self.start.is_some() || self.end.is_some() {
            bail!(
                InvalidArguments,
                "give cell for a whole cell, or start for lines as read numbers them, but not both"
            );
        }

        let cell_type = self.cell_type.map(CellType::name);
        let source = self.content.as_deref().map(cell_source);
        let change = match self.kind {
            Kind::Insert => {
                CellChange::Insert { index, source: source.unwrap_or_default(), cell_type: cell_type.unwrap_or("code") }
            }
            Kind::Replace => {
                if source.is_none() && cell_type.is_none() {
                    bail!(InvalidArguments, "give content, cell_type or both");
                }
                CellChange::Replace { index, source, cell_type }
            }
            Kind::Delete => {
                require_no_content(source.as_deref())?;
                CellChange::Delete { index }
            }
        };
        Ok(Some(change))
    }

    fn line_edit(&self, line_count: usize) -> Result<LineEdit> {
        let lines = self.replaced_lines(line_count)?;
        let text = self.new_lines()?;
        Ok(LineEdit { lines, text })
    }

    /// Counted from 0. An insertion replaces an empty range.
    fn replaced_lines(&self, line_count: usize) -> Result<Range<usize>> {
        let Some(start) = self.start else {
            bail!(
                InvalidArguments,
                "start is missing; it is a line's number from 1, and only a notebook takes cell instead"
            );
        };
        let end = self.end.unwrap_or(start);
        let inserts = self.kind == Kind::Insert;
        if end < start || (inserts && end != start) {
            bail!(
                InvalidArguments,
                "end {end} does not fit start {start}; insert takes no end, and a range runs forward"
            );
        }

        let last_allowed = if inserts { line_count + 1 } else { line_count };
        if start == 0 || end > last_allowed {
            bail!(
                InvalidArguments,
                "line {end} is out of range: the file has {}; insert at {} appends",
                counted(line_count, "line"),
                line_count + 1
            );
        }

        let first = start - 1;
        Ok(if inserts { first..first } else { first..end })
    }

    /// The content as whole lines with LF ends.
    fn new_lines(&self) -> Result<String> {
        if self.kind == Kind::Delete {
            require_no_content(self.content.as_deref())?;
            return Ok(String::new());
        }
        let Some(content) = &self.content else {
            bail!(InvalidArguments, "content is missing");
        };
        let ending = if content.ends_with('\n') { "" } else { "\n" };
        Ok(format!("{}{ending}", with_lf(content)))
    }
}

/// A cell's last line has no newline.
fn cell_source(content: &str) -> String {
    let text = with_lf(content);
    text.strip_suffix('\n').unwrap_or(&text).to_owned()
}

fn require_no_content(content: Option<&str>) -> Result<()> {
    if content.is_some_and(|content| !content.is_empty()) {
        bail!(InvalidArguments, "delete takes no content; use replace");
    }
    Ok(())
}

/// An edit, and the index of the operation that it came from, for errors.
struct IndexedEdit {
    index: usize,
    edit: LineEdit,
}

/// The splices that carry out `operations` on `text`.
pub(crate) fn apply_operations(text: &str, operations: &[Operation]) -> Result<Vec<Splice>> {
    let file = Lines::new(text);
    let mut edits = Vec::new();
    for (index, operation) in operations.iter().enumerate() {
        let edit =
            operation.line_edit(file.len()).map_err(|error| error.within(format_args!("operations[{index}]")))?;
        edits.push(IndexedEdit { index, edit });
    }

    edits.sort_by_key(|indexed| (indexed.edit.lines.start, indexed.edit.lines.end));
    for [first, second] in edits.array_windows() {
        if second.edit.lines.start < first.edit.lines.end {
            bail!(
                InvalidArguments,
                "operations[{}] and operations[{}] overlap at line {}; \
                 all are numbered against the file before the call",
                first.index,
                second.index,
                second.edit.lines.start + 1
            );
        }
    }

    let edits = edits.into_iter().map(|indexed| indexed.edit).collect();
    Ok(file.splices(edits, None))
}
