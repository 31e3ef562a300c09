//! Finding the place of each hunk. Text decides; line numbers only choose among places that fit.

use std::cell::OnceCell;

use toolrack_api::{Result, bail, error};

use super::anchors::{anchor_above, block_at, last_anchor_line, named_by_git};
use super::{Hunk, without_cr};
use crate::editing::{LineIndex, Lines, Reindent, describe_nearest};
use crate::wording::line_numbers;

const MAX_CANDIDATES: usize = 10_000;
/// A line number is often off by this much.
const NEAR_LINES: usize = 1;

/// What a match may differ in.
#[derive(Clone, Copy, PartialEq)]
enum Tolerance {
    Exact,
    TrailingSpace,
    Indentation,
}

/// The strictest first.
const TOLERANCES: [Tolerance; 3] = [Tolerance::Exact, Tolerance::TrailingSpace, Tolerance::Indentation];

/// Where a hunk goes.
pub(super) struct Placement<'a> {
    /// The line that its old text starts at, from 0.
    pub line: usize,
    /// For its added lines, if it matched only with other indentation.
    pub reindent: Option<Reindent<'a>>,
    pub is_exact: bool,
}

impl Placement<'_> {
    fn exact(line: usize) -> Self {
        Self { line, reindent: None, is_exact: true }
    }
}

/// Places the hunks of one file, in their order. Each one helps to place the next.
pub(super) struct Locator<'a> {
    file: &'a Lines<'a>,
    // Built on first use, since most hunks are just where their headers say.
    exact_index: OnceCell<LineIndex>,
    end_trimmed_index: OnceCell<LineIndex>,
    trimmed_index: OnceCell<LineIndex>,
    /// The line after the previous hunk.
    cursor: usize,
    /// How far the previous hunk was from where its header said.
    drift: isize,
}

impl<'a> Locator<'a> {
    pub fn new(file: &'a Lines<'a>) -> Self {
        Self {
            file,
            exact_index: OnceCell::new(),
            end_trimmed_index: OnceCell::new(),
            trimmed_index: OnceCell::new(),
            cursor: 0,
            drift: 0,
        }
    }

    /// Whether the hunk that was placed last reaches the end of the file.
    pub fn is_at_end(&self) -> bool {
        self.cursor == self.file.len()
    }

    pub fn place(&mut self, hunk: &'a Hunk) -> Result<Placement<'a>> {
        let mut old: Vec<&str> = hunk.old_lines().map(without_cr).collect();
        let Some(first) = old.first_mut() else {
            self.cursor = self.place_insertion(hunk)?;
            return Ok(Placement::exact(self.cursor));
        };
        *first = first.trim_start_matches('\u{feff}');

        let placement = self.place_by_text(hunk, &old)?;
        if let Some(stated) = stated_line(hunk) {
            self.drift = placement.line.cast_signed() - stated.cast_signed();
        }
        self.cursor = placement.line + old.len();
        Ok(placement)
    }

    /// For a hunk that has no old text to go by.
    fn place_insertion(&self, hunk: &Hunk) -> Result<usize> {
        let end = self.file.len();
        if end == 0 || hunk.at_end {
            return Ok(end);
        }
        if let Some(after) = hunk.start {
            if after > end {
                bail!(NoMatch, "it adds after line {after}, but the file ends at {end}; give it context lines");
            }
            return Ok(after.saturating_add_signed(self.drift).min(end));
        }
        if hunk.anchors.is_empty() {
            return Ok(end);
        }
        match last_anchor_line(self.file, &hunk.anchors, self.cursor) {
            Some(anchor) => Ok(anchor + 1),
            None => bail!(NoMatch, "its @@ line is not in the file; give it context lines"),
        }
    }

    fn place_by_text(&self, hunk: &Hunk, old: &[&'a str]) -> Result<Placement<'a>> {
        if let Some(expected) = self.expected_line(hunk, old)
            && self.fits_exactly_at(expected, old)
        {
            return Ok(Placement::exact(expected));
        }

        let new: Vec<&str> = hunk.new_lines().map(without_cr).collect();
        let (line, tolerance) = self.find(hunk, old, &new)?;
        let reindent = match tolerance {
            Tolerance::Indentation => Reindent::learn(self.file, line, old, &new),
            Tolerance::Exact | Tolerance::TrailingSpace => None,
        };
        Ok(Placement { line, reindent, is_exact: tolerance == Tolerance::Exact })
    }

    /// Where the hunk says that it is, allowing for how far the previous one was off.
    fn expected_line(&self, hunk: &Hunk, old: &[&str]) -> Option<usize> {
        if hunk.at_end {
            return self.file.len().checked_sub(old.len());
        }
        Some(stated_line(hunk)?.saturating_add_signed(self.drift))
    }

    fn find(&self, hunk: &Hunk, old: &[&str], new: &[&str]) -> Result<(usize, Tolerance)> {
        let search = Search { locator: self, hunk, old, new };
        let Some(anywhere) = search.strictest(|_| true) else {
            bail!(NoMatch, "its context and - lines are not in the file. {}", describe_nearest(self.file, old));
        };
        let ends_file = hunk.at_end && anywhere.lines == [self.file.len().saturating_sub(old.len())];
        if ends_file {
            return Ok((anywhere.lines[0], anywhere.tolerance));
        }
        if let Some(stated) = stated_line(hunk) {
            let fits = search.by_line(stated.saturating_add_signed(self.drift), anywhere)?;
            return Ok((self.choose(hunk, &fits)?, fits.tolerance));
        }
        match last_anchor_line(self.file, &hunk.anchors, self.cursor) {
            Some(anchor) => search.by_anchor(anchor, anywhere),
            None => Ok((self.choose(hunk, &anywhere)?, anywhere.tolerance)),
        }
    }

    fn fits_exactly_at(&self, line: usize, old: &[&str]) -> bool {
        if line.saturating_add(old.len()) > self.file.len() {
            return false;
        }
        old.iter().zip(line..).all(|(&text, number)| text == self.file.line(number))
    }

    fn index(&self, tolerance: Tolerance) -> &LineIndex {
        match tolerance {
            Tolerance::Exact => self.exact_index.get_or_init(|| LineIndex::new(self.file, |line| line)),
            Tolerance::TrailingSpace => self.end_trimmed_index.get_or_init(|| LineIndex::new(self.file, str::trim_end)),
            Tolerance::Indentation => self.trimmed_index.get_or_init(|| LineIndex::new(self.file, str::trim)),
        }
    }

    /// Goes by the header's line number, or else by the previous hunk.
    fn choose(&self, hunk: &Hunk, fits: &Fits) -> Result<usize> {
        if !fits.is_complete {
            bail!(Ambiguous, "it fits at {MAX_CANDIDATES} places or more; add context lines, or the exact line number");
        }

        let mut candidates = fits.lines.clone();
        if let Some(stated) = stated_line(hunk) {
            let expected = stated.saturating_add_signed(self.drift);
            let least_distance = candidates.iter().map(|line| line.abs_diff(expected)).min();
            candidates.retain(|line| Some(line.abs_diff(expected)) == least_distance);
        } else if candidates.iter().any(|&line| line >= self.cursor) {
            candidates.retain(|&line| line >= self.cursor);
        }

        if let [only] = candidates[..] {
            return Ok(only);
        }
        let lines = line_numbers(candidates);
        bail!(Ambiguous, "it fits at lines {lines}; add context lines, or line numbers to its @@ line")
    }
}

/// The places at which a hunk fits with one tolerance. There is at least one.
struct Fits {
    lines: Vec<usize>,
    tolerance: Tolerance,
    /// Otherwise there were too many, and these are the first.
    is_complete: bool,
}

/// Weighs where a hunk's header points against how well its text fits.
struct Search<'a> {
    locator: &'a Locator<'a>,
    hunk: &'a Hunk,
    old: &'a [&'a str],
    new: &'a [&'a str],
}

impl Search<'_> {
    fn strictest(&self, is_wanted: impl Fn(usize) -> bool) -> Option<Fits> {
        let file = self.locator.file;
        for tolerance in TOLERANCES {
            let runs = self.locator.index(tolerance).whole_runs(self.old);
            let mut lines: Vec<usize> = runs.filter(|&line| is_wanted(line)).take(MAX_CANDIDATES).collect();
            let is_complete = lines.len() < MAX_CANDIDATES;
            if tolerance == Tolerance::Indentation {
                lines.retain(|&line| Reindent::learn(file, line, self.old, self.new).is_some());
            }
            let ends_file = |line: &usize| line + self.old.len() == file.len();
            if self.hunk.at_end && lines.iter().any(ends_file) {
                lines.retain(ends_file);
            }
            if !lines.is_empty() {
                return Some(Fits { lines, tolerance, is_complete });
            }
        }
        None
    }

    /// The hunk may start above the anchor, as long as it reaches that or its decorators.
    fn in_block_of(&self, anchor: usize) -> Option<Fits> {
        let block = block_at(self.locator.file, anchor);
        self.strictest(|line| line + self.old.len() > block.start && line < block.end)
    }

    fn by_line(&self, expected: usize, anywhere: Fits) -> Result<Fits> {
        if anywhere.lines.iter().any(|line| line.abs_diff(expected) <= NEAR_LINES) && anywhere.lines.len() == 1 {
            return Ok(anywhere);
        }
        if let Some(there) = self.strictest(|line| line == expected) {
            return unless_in_doubt(there, &anywhere);
        }
        self.require_name_to_agree(expected, &anywhere)?;
        Ok(anywhere)
    }

    /// The header's number is wrong, and the nearest place is taken. But not if the header's name points to another.
    fn require_name_to_agree(&self, expected: usize, fits: &Fits) -> Result<()> {
        let Some(name) = self.hunk.anchors.last() else { return Ok(()) };
        let name = [name.as_str()];
        let named: Vec<usize> = self.locator.index(Tolerance::Indentation).whole_runs(&name).take(2).collect();
        let [anchor] = named[..] else { return Ok(()) };

        let region = named_by_git(self.locator.file, anchor);
        if let Some(nearest) = fits.lines.iter().min_by_key(|line| line.abs_diff(expected))
            && !region.contains(nearest)
            && let Some(other) = fits.lines.iter().find(|line| region.contains(line))
        {
            let (nearest, other) = (nearest + 1, other + 1);
            bail!(
                Ambiguous,
                "its number points to line {nearest}, and its name to line {other}; give the right number"
            );
        }
        Ok(())
    }

    fn by_anchor(&self, anchor: usize, anywhere: Fits) -> Result<(usize, Tolerance)> {
        let Locator { file, cursor, .. } = *self.locator;
        let after = self.strictest(|line| line >= anchor);
        // Several hunks in one function each name it.
        let in_same_function = || self.in_block_of(anchor_above(file, self.hunk.anchors.last()?, cursor)?);
        let fits = match (self.in_block_of(anchor), after) {
            (Some(inside), Some(after)) => unless_in_doubt(inside, &after)?,
            (Some(inside), None) => inside,
            (None, after) => in_same_function().or(after).ok_or_else(|| {
                let lines = line_numbers(anywhere.lines);
                error!(NoMatch, "it fits only above its @@ line, at {lines}; name the function that it is in")
            })?,
        };
        let first_from = |start: usize| fits.lines.iter().find(|&&line| line >= start);
        Ok((*first_from(anchor).or(first_from(cursor)).unwrap_or(&fits.lines[0]), fits.tolerance))
    }
}

/// If only other indentation lets it fit where its header points, and it fits better elsewhere, either may be meant.
fn unless_in_doubt(pointed_at: Fits, elsewhere: &Fits) -> Result<Fits> {
    if pointed_at.tolerance == Tolerance::Indentation && elsewhere.tolerance != Tolerance::Indentation {
        let (there, other) = (line_numbers(pointed_at.lines), line_numbers(elsewhere.lines.clone()));
        bail!(
            Ambiguous,
            "it fits at line {other}, and with other indentation at {there}, where its @@ line points; add context"
        );
    }
    Ok(pointed_at)
}

/// The line that the header gives for the old text, from 0.
fn stated_line(hunk: &Hunk) -> Option<usize> {
    hunk.start.map(|start| start.saturating_sub(1))
}
