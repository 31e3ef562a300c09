//! Edits by line number, all counted in the file as it was before the call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_core::{Result, bail};
use toolrack_host::text::{Splice, with_lf};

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
    start: usize,
    end: Option<usize>,
    content: Option<String>,
}

impl Operation {
    fn edit(&self, total: usize) -> Result<LineEdit> {
        let (start, end, inserts) = (self.start, self.end.unwrap_or(self.start), self.kind == Kind::Insert);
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
