//! Turning the hunks of one file into splices, or into the text of a new file.

use toolrack_api::fs::text::{Document, Splice};
use toolrack_api::{Cancel, Result, bail};

use super::hunk::HunkLine;
use super::locate::{Locator, Placement};
use super::{Hunk, without_cr};
use crate::editing::{LineEdit, Lines};

/// What a file's hunks do to it.
pub(crate) struct Applied {
    pub splices: Vec<Splice>,
    /// Some hunk matched only with other whitespace.
    pub matched_loosely: bool,
    /// Some hunk was given the indentation of the file.
    pub reindented: bool,
}

struct PlacedHunk<'a> {
    hunk: &'a Hunk,
    placement: Placement<'a>,
}

/// The contents of a file that `hunks` create.
pub(crate) fn new_file(hunks: &[Hunk]) -> Result<String> {
    if !hunks.iter().all(Hunk::only_adds) {
        bail!(InvalidArguments, "every line of a new file must start with +");
    }

    let mut text = String::new();
    for line in hunks.iter().flat_map(Hunk::new_lines) {
        text.push_str(line);
        text.push('\n');
    }
    if hunks.last().is_some_and(|hunk| hunk.final_newline == Some(false)) {
        text.pop();
    }
    Ok(text)
}

/// A model never sees a BOM. A patch that has one on its old side alone came from a diff program, and means it.
pub(crate) fn drops_bom(hunks: &[Hunk]) -> bool {
    let Some(first) = hunks.first() else { return false };
    let has_bom = |line: &str| line.starts_with('\u{feff}');
    first.old_lines().next().is_some_and(has_bom) && !first.new_lines().next().is_some_and(has_bom)
}

pub(crate) fn apply(document: &Document, hunks: &[Hunk], cancel: &Cancel) -> Result<Applied> {
    let file = Lines::new(document.text());
    let mut locator = Locator::new(&file);
    let mut placed = Vec::new();
    let mut final_newline = None;
    for (index, hunk) in hunks.iter().enumerate() {
        cancel.check()?;
        let placement = locator.place(hunk).map_err(|error| error.within(format_args!("hunk {}", index + 1)))?;
        if locator.is_at_end() && hunk.final_newline.is_some() {
            final_newline = hunk.final_newline;
        }
        placed.push(PlacedHunk { hunk, placement });
    }

    let verbatim = gives_line_endings(document, &file, &placed);
    let mut edits: Vec<LineEdit> = placed.iter().flat_map(|hunk| hunk.line_edits(document, verbatim)).collect();
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    for [first, second] in edits.array_windows() {
        if second.lines.start < first.lines.end {
            bail!(NoMatch, "two hunks change line {}; merge them into one", second.lines.start + 1);
        }
    }

    let mut splices = file.splices(edits, final_newline);
    for splice in &mut splices {
        splice.verbatim = verbatim;
    }
    let matched_loosely = placed.iter().any(|hunk| !hunk.placement.is_exact);
    let reindented = placed.iter().any(PlacedHunk::is_reindented);
    Ok(Applied { splices, matched_loosely, reindented })
}

/// A patch that has CRs, exactly where the file does, came from a diff program and means the endings that it gives.
fn gives_line_endings(document: &Document, file: &Lines, placed: &[PlacedHunk]) -> bool {
    placed.iter().any(PlacedHunk::has_cr) && placed.iter().all(|hunk| hunk.has_same_endings(document, file))
}

impl PlacedHunk<'_> {
    fn is_reindented(&self) -> bool {
        self.placement.reindent.as_ref().is_some_and(|reindent| reindent.changes_anything())
    }

    fn has_cr(&self) -> bool {
        self.hunk.lines.iter().any(|line| line.text.ends_with('\r'))
    }

    /// Whether each of its old lines ends in a CR just if the file's line does.
    fn has_same_endings(&self, document: &Document, file: &Lines) -> bool {
        self.hunk.old_lines().zip(self.placement.line..).all(|(sent, number)| {
            let stored = document.as_stored(file.start(number)..file.start(number + 1));
            sent.ends_with('\r') == stored.trim_end_matches('\n').ends_with('\r')
        })
    }

    /// One edit for each run of - and + lines. Context lines are never rewritten.
    fn line_edits(&self, document: &Document, verbatim: bool) -> Vec<LineEdit> {
        let mut edits = Vec::new();
        let mut start = self.placement.line;
        for run in self.hunk.lines.chunk_by(|a, b| a.is_context() == b.is_context()) {
            let end = start + run.iter().filter(|line| line.is_old()).count();
            let is_change = run.first().is_some_and(|line| !line.is_context());
            if is_change {
                let text = self.added_text(run, start, document, verbatim);
                edits.push(LineEdit { lines: start..end, text });
            }
            start = end;
        }
        edits
    }

    /// The + lines of `run`, fitted to their place at line `start`.
    fn added_text(&self, run: &[HunkLine], start: usize, document: &Document, verbatim: bool) -> String {
        let mut text = String::new();
        for added in run.iter().filter(|line| line.is_new()) {
            let mut line = added.text.as_str();
            if !verbatim {
                line = without_cr(line);
            }
            let starts_file = start == 0 && text.is_empty();
            if starts_file {
                line = document.without_bom(line);
            }
            match &self.placement.reindent {
                Some(reindent) => text.push_str(&reindent.apply(line)),
                None => text.push_str(line),
            }
            text.push('\n');
        }
        text
    }
}
