//! Which pages, sheets or cells are wanted, and how many one call reads.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use toolrack_types::{Result, bail};

use crate::Parsed;

// After this much, no further part is begun, so that a long document gives its start rather than a timeout.
const TIME_BUDGET: Duration = Duration::from_secs(3);
pub(crate) const BYTE_BUDGET: usize = 8 << 20;

/// Ranges after this many are ignored.
const MAX_RANGES: usize = 1000;

/// A choice of pages, sheets or cells, counted from 1. The default is all.
#[derive(Debug, Clone, Default)]
pub struct Parts {
    ranges: Vec<RangeInclusive<usize>>,
}

/// As [`Parts::parse`] takes it.
impl fmt::Display for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for range in &self.ranges {
            write!(f, "{}-{},", range.start(), range.end())?;
        }
        Ok(())
    }
}

impl Parts {
    /// From text such as `3`, `2-5,9` or `40-`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut ranges = Vec::new();
        for item in text.split(',').filter(|item| !item.trim().is_empty()).take(MAX_RANGES) {
            let Some(range) = parse_range(item) else {
                bail!(InvalidArguments, "pages counts from 1, as in \"3\", \"2-5,9\" or \"40-\"");
            };
            ranges.push(range);
        }
        Ok(Self { ranges })
    }

    /// The first that is wanted.
    pub fn first(&self) -> usize {
        self.ranges.iter().map(|range| *range.start()).min().unwrap_or(1)
    }

    pub(crate) fn contains(&self, number: usize) -> bool {
        self.ranges.is_empty() || self.ranges.iter().any(|range| range.contains(&number))
    }

    /// Fails if a part is wanted that a document with `count` of them lacks.
    pub(crate) fn check(&self, unit: &str, count: usize) -> Result<()> {
        if self.ranges.iter().any(|range| *range.start() > count) {
            let plural = if count == 1 { "" } else { "s" };
            bail!(InvalidArguments, "it has {count} {unit}{plural}; pages cannot go past that");
        }
        Ok(())
    }

    /// Joins what `read` gives for each wanted one of `count` parts, after a line with that count.
    pub(crate) fn read_each(&self, unit: &str, count: usize, mut read: impl FnMut(usize) -> String) -> Result<Parsed> {
        self.check(unit, count)?;

        let started = Instant::now();
        let mut text = String::new();
        let mut is_partial = false;
        for number in (1..=count).filter(|&number| self.contains(number)) {
            let is_over_budget = started.elapsed() > TIME_BUDGET || text.len() > BYTE_BUDGET;
            if is_over_budget && !text.is_empty() {
                text.push_str(&format!("[stopped before {unit} {number}; read with pages=\"{number}-\" goes on]"));
                is_partial = true;
                break;
            }
            text.push_str(&format!("[{unit} {number}]{}\n", read(number).trim_end()));
        }
        Ok(Parsed { text: format!("[{unit}s: {count}]\n{text}"), is_partial })
    }
}

/// `3`, `2-5`, `40-` or `-5`.
fn parse_range(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first = parse_bound(first, 1)?;
    let last = parse_bound(last, usize::MAX)?;
    if first == 0 || first > last {
        return None;
    }
    Some(first..=last)
}

fn parse_bound(text: &str, if_omitted: usize) -> Option<usize> {
    match text.trim() {
        "" => Some(if_omitted),
        number => number.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_is_partial_only_if_a_part_is_left_out() {
        let fill_budget = |_| "x".repeat(BYTE_BUDGET);
        assert!(!Parts::default().read_each("page", 1, fill_budget).unwrap().is_partial);
        assert!(Parts::default().read_each("page", 2, fill_budget).unwrap().is_partial);
    }
}
