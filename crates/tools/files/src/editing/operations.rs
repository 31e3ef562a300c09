//! Edits by line number, all counted in the file as it was before the call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::fs::text::{Splice, with_lf};
use toolrack_api::{Result, bail};
use toolrack_documents::notebook::CellChange;

use super::{LineEdit, Lines, counted};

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
    /// Some models fill every field, the unused ones with 0.
    fn cell(&self) -> Option<usize> {
        self.cell.filter(|&number| number > 0)
    }

    /// `None` if it is about lines.
    pub(super) fn cell_change(&self) -> Result<Option<CellChange>> {
        let Some(number) = self.cell() else { return Ok(None) };
        if self.start.or(self.end).is_some() {
            bail!(
                InvalidArguments,
                "give cell for a whole cell, or start for lines as read numbers them, but not both"
            );
        }
        let index = number - 1;
        let cell_type = self.cell_type.map(CellType::name);
        let source = self.content.as_deref().map(|text| {
            let text = with_lf(text);
            text.strip_suffix('\n').unwrap_or(&text).to_owned()
        });
        Ok(Some(match (self.kind, source) {
            (Kind::Insert, source) => {
                CellChange::Insert { index, source: source.unwrap_or_default(), cell_type: cell_type.unwrap_or("code") }
            }
            (Kind::Replace, None) if cell_type.is_none() => bail!(InvalidArguments, "give content, cell_type or both"),
            (Kind::Replace, source) => CellChange::Replace { index, source, cell_type },
            (Kind::Delete, Some(text)) if !text.is_empty() => {
                bail!(InvalidArguments, "delete takes no content; use replace")
            }
            (Kind::Delete, _) => CellChange::Delete { index },
        }))
    }

    fn edit(&self, total: usize) -> Result<LineEdit> {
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
        if start == 0 || end > total + usize::from(inserts) {
            bail!(
                InvalidArguments,
                "line {end} is out of range: the file has {}; insert at {} appends",
                counted(total, "line"),
                total + 1
            );
        }
        let text = match (self.kind, self.content.as_deref()) {
            (Kind::Delete, None | Some("")) => String::new(),
            (Kind::Delete, Some(_)) => bail!(InvalidArguments, "delete takes no content; use replace"),
            (_, None) => bail!(InvalidArguments, "content is missing"),
            (_, Some(content)) => format!("{}{}", with_lf(content), if content.ends_with('\n') { "" } else { "\n" }),
        };
        Ok(LineEdit { lines: start - 1..end - usize::from(inserts), text })
    }
}

pub(crate) fn operations(text: &str, operations: &[Operation]) -> Result<Vec<Splice>> {
    let lines = Lines::new(text);
    let edit = |(index, operation): (usize, &Operation)| match operation.edit(lines.len()) {
        Ok(edit) => Ok((index, edit)),
        Err(error) => Err(error.within(format_args!("operations[{index}]"))),
    };
    let mut edits = operations.iter().enumerate().map(edit).collect::<Result<Vec<_>>>()?;
    edits.sort_by_key(|(_, edit)| (edit.lines.start, edit.lines.end));
    if let Some([(first, _), (second, edit)]) =
        edits.windows(2).find(|pair| pair[1].1.lines.start < pair[0].1.lines.end)
    {
        bail!(
            InvalidArguments,
            "operations[{first}] and operations[{second}] overlap at line {}; all are numbered against the file before the call",
            edit.lines.start + 1
        );
    }
    Ok(lines.splices(edits.into_iter().map(|(_, edit)| edit).collect(), None))
}
