//! Showing a model where the text that it sent comes closest to the file, and how it differs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use toolrack_api::clip;
use toolrack_api::fs::text::common_ends;

use super::invisible::describe_invisible_difference;
use super::{Lines, is_blank};
use crate::wording::counted;

// Bounds on the work for a large file.
const MAX_COMPARED_LINES: usize = 50_000;
const MAX_COMPARED_BYTES: usize = 160;
const MAX_SCORED_STARTS: usize = 20;
const MAX_SCORED_LINES: usize = 200;
const MAX_VOTES_OF_A_LINE: usize = 4;

/// A vote weighs as much as its line has bytes, up to this.
const MAX_VOTE_WEIGHT: usize = 40;
/// Lines that are no more similar than this have nothing to do with each other.
const MIN_SIMILARITY: f64 = 0.3;
const SHOWN_BYTES: usize = 240;

/// One or more sentences on the text of `file` that is nearest to `wanted`.
pub(crate) fn describe_nearest(file: &Lines, wanted: &[&str]) -> String {
    let all_numbered = !wanted.is_empty() && wanted.iter().all(|line| has_line_number(line));
    if all_numbered && !has_line_number(file.line(0)) {
        return "Leave out the line numbers that read adds.".into();
    }
    let closest = best_start(file, wanted).map(|start| describe_difference(file, start, wanted));
    match (describe_invisible_difference(file.text, &wanted.join("\n")), closest) {
        (Some(invisible), Some(closest)) => format!("{invisible} {closest}"),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => format!("Nothing in its {} is similar; read it again.", counted(file.len(), "line")),
    }
}

/// Whether the line starts as those of `read` do, with a number and a tab.
fn has_line_number(line: &str) -> bool {
    match line.trim_start().split_once('\t') {
        Some((number, _)) => number.parse::<u64>().is_ok(),
        None => false,
    }
}

/// The line of the file that the first of `wanted` lines up with best.
fn best_start(file: &Lines, wanted: &[&str]) -> Option<usize> {
    let mut candidates = starts_by_equal_lines(file, wanted);
    if let Some(start) = start_by_longest_line(file, wanted) {
        candidates.push(start);
    }

    let mut best = None;
    let mut best_score = f64::NEG_INFINITY;
    for start in candidates {
        let score = alignment_score(file, start, wanted);
        if score > best_score {
            best = Some(start);
            best_score = score;
        }
    }
    best
}

/// Each equal line votes for an alignment, a long one more than a brace. Gives those with the most votes.
fn starts_by_equal_lines(file: &Lines, wanted: &[&str]) -> Vec<usize> {
    let mut wanted_indexes: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, line) in wanted.iter().enumerate() {
        if !is_blank(line) {
            wanted_indexes.entry(line.trim()).or_default().push(index);
        }
    }

    let mut votes: BTreeMap<usize, usize> = BTreeMap::new();
    for (number, line) in file.iter().map(str::trim).enumerate() {
        let Some(indexes) = wanted_indexes.get(line) else { continue };
        for &index in indexes.iter().take(MAX_VOTES_OF_A_LINE) {
            let start = number.saturating_sub(index);
            *votes.entry(start).or_default() += line.len().min(MAX_VOTE_WEIGHT);
        }
    }

    let mut ranked: Vec<(usize, usize)> = votes.into_iter().collect();
    ranked.sort_by_key(|&(_, votes)| Reverse(votes));
    ranked.into_iter().take(MAX_SCORED_STARTS).map(|(start, _)| start).collect()
}

/// The alignment that puts the longest of `wanted` on the line that is most like it. It works when no line is equal.
fn start_by_longest_line(file: &Lines, wanted: &[&str]) -> Option<usize> {
    let (index, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;

    let mut best = None;
    let mut best_similarity = MIN_SIMILARITY;
    for (number, line) in file.iter().take(MAX_COMPARED_LINES).enumerate() {
        let similarity = similarity(line, longest);
        if similarity > best_similarity {
            best = Some(number.saturating_sub(index));
            best_similarity = similarity;
        }
    }
    best
}

fn alignment_score(file: &Lines, start: usize, wanted: &[&str]) -> f64 {
    let scored = wanted.iter().take(MAX_SCORED_LINES);
    scored.zip(start..).map(|(line, number)| similarity(file.line(number), line)).sum()
}

/// From 0 to 1: by shared pairs of letters, or by the share of a common start and end, whichever is more.
fn similarity(a: &str, b: &str) -> f64 {
    let a = clip(a.trim(), MAX_COMPARED_BYTES);
    let b = clip(b.trim(), MAX_COMPARED_BYTES);

    let (prefix, suffix) = common_ends(&a, &b);
    let longer = a.len().max(b.len()).max(1);
    let common_share = (prefix + suffix) as f64 / longer as f64;
    strsim::sorensen_dice(&a, &b).max(common_share)
}

/// Shows the first line of `wanted` that differs from the file, when it is lined up at `start`.
fn describe_difference(file: &Lines, start: usize, wanted: &[&str]) -> String {
    let (index, how) = match first_difference(file, start, wanted, str::trim) {
        Some(index) => (index, ""),
        None => (first_difference(file, start, wanted, str::trim_end).unwrap_or(0), " in indentation"),
    };
    let differing = start + index;
    let end = (start + wanted.len()).min(file.len());

    let place = if index == 0 && end - start <= 1 {
        format!("line {}, which differs{how}", start + 1)
    } else {
        format!("lines {}-{end}, which differ{how} at line {}", start + 1, differing + 1)
    };

    let file_line = file.line(differing);
    let sent_line = wanted[index];
    let actual = if differing < file.len() { excerpt(file_line, sent_line) } else { "(the file has ended)".into() };
    let sent = excerpt(sent_line, file_line);
    format!("Closest is {place}:\n  file:  {actual}\n  yours: {sent}")
}

fn first_difference(file: &Lines, start: usize, wanted: &[&str], normalise: fn(&str) -> &str) -> Option<usize> {
    wanted.iter().zip(start..).position(|(sent, number)| normalise(file.line(number)) != normalise(sent))
}

/// The part of a line around where it starts to differ from `other`.
fn excerpt(line: &str, other: &str) -> String {
    let (common_prefix, _) = common_ends(line, other);
    let from = line.floor_char_boundary(common_prefix.saturating_sub(SHOWN_BYTES / 2));
    let ellipsis = if from > 0 { "…" } else { "" };
    format!("{ellipsis}{}", clip(&line[from..], SHOWN_BYTES))
}
