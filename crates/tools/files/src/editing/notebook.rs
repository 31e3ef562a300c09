//! Edits of a notebook. They apply to the text of its cells, in the lines that `read` shows.

use std::path::Path;

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, with_lf};
use toolrack_api::{ErrorCode, Result, bail, error};
use toolrack_documents::notebook;
use toolrack_documents::notebook::{CellChange, Notebook};

use super::replace::Replacement;
use super::{Operation, operations, replace};

const OUTSIDE_A_CELL: &str = "an edit must stay within the text of one cell, without its [cell] heading and its outputs; \
                              operations with cell insert, delete or retype whole cells";

/// The notebook that the file at `path` holds, if it does.
pub(crate) fn notebook_in<'a>(path: &Path, document: &'a Document) -> Option<Notebook<'a>> {
    let is_candidate = notebook::may_be_notebook(path, document.text().as_bytes());
    is_candidate.then(|| Notebook::parse(document.text()).ok())?
}

/// What replacing `old` by `new` does to the cells, and how it matched.
pub(crate) fn replace_in_cells(
    notebook: &Notebook,
    (old, new): (&str, &str),
    all: bool,
    name: &str,
) -> Result<(Vec<CellChange>, Replacement)> {
    let view = notebook.view();
    let old = with_lf(old);
    let found = match replace(&view.sources_only, &old, &with_lf(new), all, name) {
        Err(error) if error.code == ErrorCode::NoMatch && view.text.contains(&*old) => {
            bail!(NoMatch, "{OUTSIDE_A_CELL}")
        }
        Err(mut error) if error.code == ErrorCode::NoMatch => {
            error.message +=
                "\nIt is a notebook: give a cell's text as read shows it, or pass encoding to edit its JSON.";
            return Err(error);
        }
        found => found?,
    };
    let changes = notebook.changes_from(&view, &found.splices).ok_or_else(|| error!(NoMatch, "{OUTSIDE_A_CELL}"))?;
    Ok((changes, found))
}

/// What operations on lines, or on whole cells, do to the cells.
pub(crate) fn operate_on_cells(notebook: &Notebook, list: &[Operation]) -> Result<Vec<CellChange>> {
    let mut changes = Vec::new();
    let mut on_lines = Vec::new();
    for (index, operation) in list.iter().enumerate() {
        match operation.cell_change().map_err(|error| error.within(format_args!("operations[{index}]")))? {
            Some(change) => changes.push(change),
            None => on_lines.push(operation.clone()),
        }
    }
    let view = notebook.view();
    let splices = operations(&view.sources_only, &on_lines)?;
    changes.extend(notebook.changes_from(&view, &splices).ok_or_else(|| error!(InvalidArguments, "{OUTSIDE_A_CELL}"))?);
    Ok(changes)
}

/// Fails if `changes` would turn a valid notebook into an invalid one.
pub(crate) fn keep_notebooks_valid(changes: &mut Changes) -> Result<()> {
    let text =
        |bytes: &[u8]| Document::parse(bytes, None).map(|document| document.text().to_owned()).unwrap_or_default();
    for replaced in changes.replaced_files(notebook::has_notebook_name) {
        if let Some(damage) = notebook::damage(&text(&replaced.before), &text(&replaced.after)) {
            bail!(
                InvalidArguments,
                "{} would no longer be a valid notebook ({damage}); change its cells with edit",
                replaced.shown
            );
        }
    }
    Ok(())
}
