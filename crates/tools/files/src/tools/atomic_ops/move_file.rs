//! The action move: it moves a file or folder, and then lists what may still refer to its old path.

use std::ffi::OsStr;

use toolrack_api::fs::Files;
use toolrack_api::{Place, Result};

use super::AtomicResult;
use crate::search::{LineSearch, Page, Query, Tree, render};
use crate::tools::common::outcome;
use crate::tools::grep::{GrepResult, OutputMode, PreparedGrep};
use crate::tools::transfer::Transfer;

const MAX_REFERENCES: usize = 50;

pub(crate) struct PreparedMove {
    pub(super) transfer: Transfer,
    /// Where to look for references.
    pub(super) tree: Tree,
    pub(super) dry_run: bool,
}

impl PreparedMove {
    pub(super) fn run(self, files: &Files) -> Result<AtomicResult> {
        let Self { transfer, tree, dry_run } = self;
        let ((), change_id) = files.change_unless(dry_run, |changes| transfer.stage(changes))?;

        let Transfer { source, destination, .. } = &transfer;
        let heading = format!("Move {source} to {destination}: {}", outcome(change_id.as_deref(), dry_run));
        let mut result = AtomicResult {
            files: vec![destination.to_string()],
            count: 1,
            change_id,
            references: None,
            lines: vec![heading],
        };

        match find_references(tree, source, files) {
            Ok(found) => add_references(found, &mut result),
            // The move has landed, so a search that fails must not make the call an error.
            Err(error) => result.lines.push(format!("References were not searched: {}", error.message)),
        }
        Ok(result)
    }
}

/// Lines that name the file, or that import something of its stem.
fn find_references(tree: Tree, source: &Place, files: &Files) -> Result<GrepResult> {
    let name = escaped(source.path().file_name());
    let stem = escaped(source.path().file_stem());

    let whole_name = format!(r"(^|\W){name}(\W|$)");
    let import_of_stem = format!(r"\b(import|from|require|use|mod|include|using)\b.*\W{stem}(\W|$)");
    let quoted_path_to_stem = format!(r"/{stem}['\x22]");
    let pattern = format!("{whole_name}|{import_of_stem}|{quoted_path_to_stem}");

    let search = LineSearch::new(Query { pattern: &pattern, ..Query::default() })?;
    let page = Page::new(None, MAX_REFERENCES);
    PreparedGrep { trees: vec![tree], search, mode: OutputMode::Matches, page, most_in_a_file: usize::MAX }.run(files)
}

fn escaped(name: Option<&OsStr>) -> String {
    regex::escape(&name.unwrap_or_default().to_string_lossy())
}

fn add_references(found: GrepResult, result: &mut AtomicResult) {
    let references = found.matches.unwrap_or_default();
    let introduction = if found.paging.truncated {
        "The first lines that may still refer to it:"
    } else if references.is_empty() {
        "Nothing refers to it."
    } else {
        "These lines may still refer to it:"
    };

    result.lines.push(introduction.into());
    result.lines.extend(render(&references).lines().map(String::from));
    result.references = Some(references);
}
