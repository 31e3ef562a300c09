//! The action search.

use toolrack_api::fs::Files;
use toolrack_api::fs::text::Document;
use toolrack_api::{Place, Result, clip};

use super::matching::{TreeSearch, read_whole};
use super::{AtomicResult, SHOWN_BYTES};
use crate::editing::Lines;
use crate::search::Rewrite;

const SHOWN_LINE_BYTES: usize = 200;

pub(super) fn run(search: &TreeSearch, files: &Files) -> Result<AtomicResult> {
    let matching = search.matching_files(files)?;

    let mut result = AtomicResult::default();
    let mut listed_bytes = 0;
    for file in &matching.files {
        result.files.push(file.place.to_string());
        result.count += file.match_count;

        // Once the text is full, files are only counted.
        if listed_bytes > SHOWN_BYTES {
            continue;
        }
        for line in matching_lines(&search.rewrite, &file.place, files).unwrap_or_default() {
            listed_bytes += line.len();
            result.lines.push(line);
        }
    }

    let heading = search.heading("Found", &matching, &result);
    result.lines.insert(0, heading);
    Ok(result)
}

/// Each as `path:number:text`. `None` if the file can no longer be searched.
fn matching_lines(rewrite: &Rewrite, place: &Place, files: &Files) -> Option<Vec<String>> {
    let bytes = read_whole(files.open(place).ok()?)?;
    let document = Document::parse(&bytes, None).ok()?;
    let lines = Lines::new(document.text());

    // Bounds the work on a file with more matches than the text has bytes.
    let starts = rewrite.find(place.path(), lines.text).ok()?.take(SHOWN_BYTES);
    let mut numbers: Vec<usize> = starts.map(|start| lines.line_at(start)).collect();
    numbers.dedup();

    let show = |number: usize| format!("{place}:{}:{}", number + 1, clip(lines.line(number), SHOWN_LINE_BYTES));
    Some(numbers.into_iter().map(show).collect())
}
