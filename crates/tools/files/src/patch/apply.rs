//! Finding the place of each hunk. Text decides; line numbers only choose among places that fit.

use std::cell::OnceCell;

use toolrack_api::fs::text::{Document, Splice};
use toolrack_api::{Cancel, Result, bail, error};

use super::{Hunk, Mark};
use crate::editing::{Index, LineEdit, Lines, Reindent, nearest, numbers};

/// Exact first, then forgiving trailing space, then indentation too.
const KEYS: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
const MAX_CANDIDATES: usize = 10_000;

/// The contents of a file that `hunks` create.
pub(crate) fn new_file(hunks: &[Hunk]) -> Result<String> {
    if !hunks.iter().all(Hunk::only_adds) {
        bail!(InvalidArguments, "every line of a new file must start with +");
    }
    let mut text: String =
        hunks.iter().flat_map(|hunk| hunk.side(Mark::Removed)).flat_map(|line| [line, "\n"]).collect();
    if hunks.last().is_some_and(|hunk| hunk.final_newline == Some(false)) {
        text.pop();
    }
    Ok(text)
}

/// A model never sees a BOM. A patch that has one on its old side alone came from a diff program, and means it.
pub(crate) fn drops_bom(hunks: &[Hunk]) -> bool {
    let has_bom = |without| {
        hunks.first().and_then(|hunk| hunk.side(without).next()).is_some_and(|line| line.starts_with('\u{feff}'))
    };
    has_bom(Mark::Added) && !has_bom(Mark::Removed)
}

/// A line of a hunk as the document's text would have it.
fn plain(line: &str) -> &str {
    line.strip_suffix('\r').unwrap_or(line)
}

struct Finder<'a> {
    file: &'a Lines<'a>,
    indexes: [OnceCell<Index>; 3],
    /// The line after the previous hunk.
    cursor: usize,
    /// How far the previous hunk was from where its header said.
    drift: isize,
}

struct Placed<'a> {
    line: usize,
    reindent: Option<Reindent<'a>>,
    exact: bool,
}

impl<'a> Finder<'a> {
    /// The line of the hunk's last anchor, if all of them are found in order.
    fn anchor(&self, hunk: &Hunk) -> Option<usize> {
        let find = |from: usize, anchor: &String| {
            let first = |fits: &dyn Fn(&str) -> bool| {
                (from..self.file.len()).chain(0..from).find(|&line| fits(self.file.line(line)))
            };
            first(&|line| line.trim() == anchor).or_else(|| first(&|line| line.contains(anchor)))
        };
        hunk.anchors.iter().try_fold(self.cursor, find).filter(|_| !hunk.anchors.is_empty())
    }

    fn place_insertion(&self, hunk: &Hunk) -> Result<usize> {
        let total = self.file.len();
        match (hunk.start, self.anchor(hunk)) {
            _ if total == 0 || hunk.at_end => Ok(total),
            (Some(after), _) if after <= total => Ok(after.saturating_add_signed(self.drift).min(total)),
            (Some(after), _) => {
                bail!(NoMatch, "it adds after line {after}, but the file ends at {total}; give it context lines")
            }
            (None, Some(anchor)) => Ok(anchor + 1),
            (None, None) if hunk.anchors.is_empty() => Ok(total),
            (None, None) => bail!(NoMatch, "its @@ line is not in the file; give it context lines"),
        }
    }

    fn place(&self, hunk: &Hunk, old: &[&'a str], new: &[&str]) -> Result<Placed<'a>> {
        let said = hunk.start.map(|start| start.saturating_sub(1));
        let fits_at = |line: usize| {
            line + old.len() <= self.file.len() && old.iter().zip(line..).all(|(old, at)| *old == self.file.line(at))
        };
        let ends_file = |line: usize| line + old.len() == self.file.len();
        if let Some(line) = said.filter(|&line| self.drift == 0 && fits_at(line) && (!hunk.at_end || ends_file(line))) {
            return Ok(Placed { line, reindent: None, exact: true });
        }
        for (tier, key) in KEYS.into_iter().enumerate() {
            let index = self.indexes[tier].get_or_init(|| Index::new(self.file, key));
            let reindent = |line: usize| {
                Reindent::learn(old.iter().copied().zip((line..).map(|at| self.file.line(at))), new, self.file)
            };
            let mut fitting: Vec<usize> =
                index.runs(old, 0).take(MAX_CANDIDATES).filter(|&line| tier < 2 || reindent(line).is_some()).collect();
            if hunk.at_end && fitting.iter().any(|&line| ends_file(line)) {
                fitting.retain(|&line| ends_file(line));
            }
            if !fitting.is_empty() {
                let line = self.choose(hunk, fitting)?;
                return Ok(Placed { line, reindent: reindent(line).filter(|_| tier == 2), exact: tier == 0 });
            }
        }
        bail!(NoMatch, "its context and - lines are not in the file. {}", nearest(self.file, old))
    }

    fn choose(&self, hunk: &Hunk, mut fitting: Vec<usize>) -> Result<usize> {
        if let Some(start) = hunk.start {
            let expected = start.saturating_sub(1).saturating_add_signed(self.drift);
            let least = fitting.iter().map(|line| line.abs_diff(expected)).min();
            fitting.retain(|line| Some(line.abs_diff(expected)) == least);
        } else if let Some(&line) = self.anchor(hunk).and_then(|anchor| fitting.iter().find(|&&line| line >= anchor)) {
            return Ok(line);
        } else if fitting.iter().any(|&line| line >= self.cursor) {
            fitting.retain(|&line| line >= self.cursor);
        }
        match fitting[..] {
            [only] => Ok(only),
            _ => bail!(
                Ambiguous,
                "it fits at lines {}; add context lines, or line numbers to its @@ line",
                numbers(fitting)
            ),
        }
    }
}

/// The splices for a file's hunks, and whether any matched only loosely.
pub(crate) fn apply(document: &Document, hunks: &[Hunk], cancel: &Cancel) -> Result<(Vec<Splice>, bool)> {
    let file = Lines::new(document.text());
    let mut finder = Finder { file: &file, indexes: Default::default(), cursor: 0, drift: 0 };
    let (mut placed, mut final_newline) = (Vec::new(), None);
    for (number, hunk) in hunks.iter().enumerate() {
        cancel.check()?;
        let [mut old, new] =
            [Mark::Added, Mark::Removed].map(|without| hunk.side(without).map(plain).collect::<Vec<_>>());
        if let Some(first) = old.first_mut() {
            *first = first.trim_start_matches('\u{feff}');
        }
        let place = match old.len() {
            0 => finder.place_insertion(hunk).map(|line| Placed { line, reindent: None, exact: true }),
            _ => finder.place(hunk, &old, &new),
        };
        let place = place.map_err(|error| error.within(format_args!("hunk {}", number + 1)))?;
        if let Some(start) = hunk.start.filter(|_| !old.is_empty()) {
            finder.drift = place.line.cast_signed() - start.saturating_sub(1).cast_signed();
        }
        finder.cursor = place.line + old.len();
        if finder.cursor == file.len() {
            final_newline = hunk.final_newline.or(final_newline);
        }
        placed.push(place);
    }

    let verbatim = says_endings(document, &file, hunks, &placed);
    let mut edits: Vec<LineEdit> =
        hunks.iter().zip(&placed).flat_map(|(hunk, place)| line_edits(document, hunk, place, verbatim)).collect();
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    if let Some(pair) = edits.windows(2).find(|pair| pair[1].lines.start < pair[0].lines.end) {
        return Err(error!(NoMatch, "two hunks change line {}; merge them into one", pair[1].lines.start + 1));
    }
    let splices = file.splices(edits, final_newline).into_iter().map(|splice| Splice { verbatim, ..splice }).collect();
    Ok((splices, placed.iter().any(|place| !place.exact)))
}

/// A patch that has CRs, exactly where the file does, came from a diff program and means the endings that it gives.
fn says_endings(document: &Document, file: &Lines, hunks: &[Hunk], placed: &[Placed]) -> bool {
    let agrees = |(sent, line): (&str, usize)| {
        let stored = document.as_stored(file.start(line)..file.start(line + 1));
        sent.ends_with('\r') == stored.trim_end_matches('\n').ends_with('\r')
    };
    hunks.iter().flat_map(|hunk| &hunk.lines).any(|(_, line)| line.ends_with('\r'))
        && hunks.iter().zip(placed).all(|(hunk, place)| hunk.side(Mark::Added).zip(place.line..).all(agrees))
}

/// One edit for each run of - and + lines. Context lines are never rewritten.
fn line_edits(document: &Document, hunk: &Hunk, place: &Placed, verbatim: bool) -> Vec<LineEdit> {
    let (mut edits, mut line) = (Vec::new(), place.line);
    for run in hunk.lines.chunk_by(|a, b| (a.0 == Mark::Same) == (b.0 == Mark::Same)) {
        let start = line;
        line += run.iter().filter(|(mark, _)| *mark != Mark::Added).count();
        if run[0].0 == Mark::Same {
            continue;
        }
        let mut text = String::new();
        for (_, added) in run.iter().filter(|(mark, _)| *mark == Mark::Added) {
            let added = if verbatim { added } else { plain(added) };
            let added = if start == 0 && text.is_empty() { document.without_bom(added) } else { added };
            text += &place.reindent.as_ref().map_or_else(|| added.to_owned(), |reindent| reindent.line(added));
            text.push('\n');
        }
        edits.push(LineEdit { lines: start..line, text });
    }
    edits
}
