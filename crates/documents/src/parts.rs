//! Which pages, sheets or cells are wanted, and how many one call reads.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use toolrack_types::{Result, bail, error};

/// After this much, no further part is begun, so that a long document gives its start rather than a timeout.
const ENOUGH_TIME: Duration = Duration::from_secs(3);
pub(crate) const ENOUGH_BYTES: usize = 8 << 20;

/// Numbers from 1. The default is all.
#[derive(Debug, Clone, Default)]
pub struct Parts(Vec<RangeInclusive<usize>>);

/// As [`Parts::parse`] takes it.
impl std::fmt::Display for Parts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|range| write!(f, "{}-{},", range.start(), range.end()))
    }
}

impl Parts {
    /// From text such as `3`, `2-5,9` or `40-`.
    pub fn parse(text: &str) -> Result<Self> {
        let number = |text: &str, open| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(number(first, 1)?..=number(last, usize::MAX)?).filter(|range| *range.start() > 0 && !range.is_empty())
        };
        let ranges = text.split(',').filter(|text| !text.trim().is_empty()).take(1000).map(range);
        let wrong = || error!(InvalidArguments, "pages counts from 1, as in \"3\", \"2-5,9\" or \"40-\"");
        ranges.collect::<Option<_>>().map(Self).ok_or_else(wrong)
    }

    pub(crate) fn has(&self, number: usize) -> bool {
        self.0.is_empty() || self.0.iter().any(|range| range.contains(&number))
    }

    /// Fails if a part is wanted that a document with `count` of them lacks.
    pub(crate) fn check(&self, unit: &str, count: usize) -> Result<()> {
        if self.0.iter().any(|range| *range.start() > count) {
            bail!(InvalidArguments, "it has {count} {unit}s; pages must lie within them");
        }
        Ok(())
    }

    /// Joins what `read` gives for each wanted one of `count` parts, after a line with that count.
    pub(crate) fn gather(&self, unit: &str, count: usize, mut read: impl FnMut(usize) -> String) -> Result<String> {
        self.check(unit, count)?;
        let (started, mut text) = (Instant::now(), String::new());
        for number in (1..=count).filter(|&number| self.has(number)) {
            if !text.is_empty() && (started.elapsed() > ENOUGH_TIME || text.len() > ENOUGH_BYTES) {
                text.push_str(&format!("[stopped before {unit} {number}; read with pages=\"{number}-\" goes on]"));
                break;
            }
            text.push_str(&format!("[{unit} {number}]{}\n", read(number).trim_end()));
        }
        Ok(format!("[{unit}s: {count}]\n{text}"))
    }
}
