//! A notebook as the lines that `read` shows and that `edit` works on.

use std::ops::Range;

use serde_json::Value;
use toolrack_fs::text::{Splice, with_lf};
use toolrack_types::Result;

use super::outputs::render_output;
use super::{CellChange, Notebook};
use crate::Parts;

/// Stands in `View::sources_only` for a line that is not a cell's text.
const OTHER_LINE: &str = "␞\n";

/// Each cell as a heading, its text and its outputs. Every line ends in LF.
#[derive(Default)]
pub struct View {
    /// All of it.
    pub text: String,
    /// The same lines, with a mark in place of each heading and output, so that no edit can match those.
    pub sources_only: String,
    cells: Vec<ShownCell>,
}

struct ShownCell {
    /// Where it is in `text`, with its heading and outputs.
    whole: Range<usize>,
    /// Where its text is in `sources_only`.
    source: Range<usize>,
}

impl View {
    fn add_other(&mut self, lines: &str) {
        for line in lines.trim_end().split('\n') {
            self.text.push_str(line);
            self.text.push('\n');
            self.sources_only.push_str(OTHER_LINE);
        }
    }

    /// The first line and the wanted cells, and the number that each of those lines has in the whole.
    pub fn only(&self, parts: &Parts) -> Result<(String, Vec<u64>)> {
        parts.check("cell", self.cells.len())?;
        let mut text = self.text.split_inclusive('\n').take(1).collect::<String>();
        let mut numbers = vec![1];
        let mut line_number = 1;
        for (number, cell) in (1..).zip(&self.cells) {
            for line in self.text[cell.whole.clone()].split_inclusive('\n') {
                line_number += 1;
                if parts.contains(number) {
                    text.push_str(line);
                    numbers.push(line_number);
                }
            }
        }
        Ok((text, numbers))
    }
}

impl Notebook<'_> {
    /// Its cells as lines.
    pub fn view(&self) -> View {
        let mut view = View::default();
        view.add_other(&format!("[cells: {}]", self.cells.len()));
        for (number, cell) in (1..).zip(&self.cells) {
            let start = view.text.len();
            view.add_other(&format!("[cell {number}] {}", cell.kind));

            let source_start = view.sources_only.len();
            let source = with_lf(cell.source.trim_end());
            if !source.is_empty() {
                view.text.extend([&*source, "\n"]);
                view.sources_only.extend([&*source, "\n"]);
            }
            let source = source_start..view.sources_only.len();

            if let Value::Array(outputs) = cell.value("outputs") {
                for output in &outputs {
                    view.add_other(&render_output(output));
                }
            }
            view.cells.push(ShownCell { whole: start..view.text.len(), source });
        }
        view
    }

    /// What splices of [`View::sources_only`], in order, do to the cells. `None` if one is not within a cell's text.
    pub fn changes_from(&self, view: &View, splices: &[Splice]) -> Option<Vec<CellChange>> {
        let mut changes = Vec::new();
        let mut splices = splices.iter().peekable();
        for (index, (cell, shown)) in self.cells.iter().zip(&view.cells).enumerate() {
            let mut edited = String::new();
            let mut done = shown.source.start;
            let mut is_edited = false;
            while let Some(splice) = splices.next_if(|splice| splice.range.end <= shown.source.end) {
                edited.push_str(view.sources_only.get(done..splice.range.start)?);
                edited.push_str(&splice.text);
                done = splice.range.end;
                is_edited = true;
            }
            if !is_edited {
                continue;
            }
            edited.push_str(&view.sources_only[done..shown.source.end]);

            let source = stored_form(&edited, &cell.source);
            changes.push(CellChange::Replace { index, source: Some(source), cell_type: None });
        }

        let all_were_used = splices.next().is_none();
        if all_were_used { Some(changes) } else { None }
    }
}

/// Undoes what the view did to a cell's text: it added a last LF, and left out the trailing space and the CRs.
fn stored_form(edited: &str, old_source: &str) -> String {
    let mut source = edited.strip_suffix('\n').unwrap_or(edited).to_owned();
    if old_source.contains("\r\n") {
        source = source.replace('\n', "\r\n");
    }
    if !source.is_empty() {
        let trailing_space = &old_source[old_source.trim_end().len()..];
        source.push_str(trailing_space);
    }
    source
}
