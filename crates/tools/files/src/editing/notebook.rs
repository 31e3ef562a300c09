//! Edits of a notebook. They apply to the text of its cells, in the lines that `read` shows.

use std::path::Path;

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, with_lf};
use toolrack_api::{ErrorCode, Result, bail};
use toolrack_documents::notebook;
use toolrack_documents::notebook::{CellChange, Notebook};

use super::{Operation, Replacement, apply_operations, replace};

const OUTSIDE_A_CELL: &str = "an edit must stay within the text of one cell, without its [cell] heading and its \
                              outputs; operations with cell insert, delete or retype whole cells";
const NOTEBOOK_HINT: &str =
    "\nIt is a notebook: give a cell's text as read shows it, or pass encoding to edit its JSON.";

/// The notebook that the file at `path` holds, if it does.
pub(crate) fn notebook_in<'a>(path: &Path, document: &'a Document) -> Option<Notebook<'a>> {
    if !notebook::may_be_notebook(path, document.text().as_bytes()) {
        return None;
    }
    Notebook::parse(document.text()).ok()
}

/// What replacing `old` by `new` does to the cells, and how it matched.
pub(crate) fn replace_in_cells(
    notebook: &Notebook,
    old: &str,
    new: &str,
    replace_all: bool,
    name: &str,
) -> Result<(Vec<CellChange>, Replacement)> {
    let view = notebook.view();
    let old = with_lf(old);
    let new = with_lf(new);

    let replacement = match replace(&view.sources_only, &old, &new, replace_all, name) {
        Ok(replacement) => replacement,
        Err(mut error) if error.code == ErrorCode::NoMatch => {
            let is_in_heading_or_output = view.text.contains(&*old);
            if is_in_heading_or_output {
                bail!(NoMatch, "{OUTSIDE_A_CELL}");
            }
            error.message.push_str(NOTEBOOK_HINT);
            return Err(error);
        }
        Err(error) => return Err(error),
    };

    let Some(changes) = notebook.changes_from(&view, &replacement.splices) else {
        bail!(NoMatch, "{OUTSIDE_A_CELL}");
    };
    Ok((changes, replacement))
}

/// What operations on lines, or on whole cells, do to the cells.
pub(crate) fn operate_on_cells(notebook: &Notebook, operations: &[Operation]) -> Result<Vec<CellChange>> {
    let mut changes = Vec::new();
    let mut line_operations = Vec::new();
    for (index, operation) in operations.iter().enumerate() {
        let change = operation.cell_change().map_err(|error| error.within(format_args!("operations[{index}]")))?;
        match change {
            Some(change) => changes.push(change),
            None => line_operations.push(operation.clone()),
        }
    }

    let view = notebook.view();
    let splices = apply_operations(&view.sources_only, &line_operations)?;
    let Some(line_changes) = notebook.changes_from(&view, &splices) else {
        bail!(InvalidArguments, "{OUTSIDE_A_CELL}");
    };
    changes.extend(line_changes);
    Ok(changes)
}

/// Fails if `changes` would turn a valid notebook into an invalid one.
pub(crate) fn keep_notebooks_valid(changes: &mut Changes) -> Result<()> {
    for replaced in changes.replaced_files(notebook::has_notebook_name) {
        let before = text_or_empty(&replaced.before);
        let after = text_or_empty(&replaced.after);
        if let Some(damage) = notebook::damage(&before, &after) {
            bail!(
                InvalidArguments,
                "{} would no longer be a valid notebook ({damage}); change its cells with edit",
                replaced.shown
            );
        }
    }
    Ok(())
}

fn text_or_empty(bytes: &[u8]) -> String {
    match Document::parse(bytes, None) {
        Ok(document) => document.text().to_owned(),
        Err(_) => String::new(),
    }
}
