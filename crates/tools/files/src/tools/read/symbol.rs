//! Reading one symbol of a source file.

use std::ops::RangeInclusive;

use toolrack_api::fs::Files;
use toolrack_api::fs::text::{Document, Format};
use toolrack_api::{Place, Result, bail};
use toolrack_syntax::{LANGUAGE_NAMES, Language, MAX_SOURCE_BYTES, Outline};

const MAX_OTHERS: usize = 6;

/// Where a symbol is.
pub(super) struct Located {
    /// With the comments above it.
    pub lines: RangeInclusive<usize>,
    /// Its name, and where else the file has it.
    pub remark: String,
}

pub(super) fn locate(place: &Place, query: &str, format: Option<Format>, files: &Files) -> Result<Located> {
    let Some(language) = Language::of(place.path()) else {
        bail!(Unsupported, "symbol works in {LANGUAGE_NAMES}; in {place}, grep for the name and read by lines");
    };
    let bytes = files.read(place, MAX_SOURCE_BYTES)?;
    let document = Document::parse(&bytes, format).map_err(|error| error.within(place))?;
    let outline = Outline::of(language, document.text()).map_err(|error| error.within(place))?;
    let choice = outline.choose(query, place.path()).map_err(|error| error.within(place))?;

    let mut remark = choice.symbol.full_name();
    if !choice.others.is_empty() {
        let others = choice.others.iter().take(MAX_OTHERS);
        let others: Vec<String> = others.map(|other| format!("{} {}", other.span(), other.signature)).collect();
        remark += &format!("; also {}", others.join(", "));
    }
    if outline.unparsed_line.is_some_and(|line| choice.lines.contains(&line)) {
        remark += "; it has a syntax error, so it may go on below";
    }
    let first_line = outline.start_of_preamble(document.text(), *choice.lines.start());
    Ok(Located { lines: first_line..=*choice.lines.end(), remark })
}
