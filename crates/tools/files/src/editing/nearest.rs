//! Showing a model where the text that it sent comes closest to the file, and how it differs.

use std::collections::{BTreeMap, HashMap};

use toolrack_api::clip;
use toolrack_api::fs::text::common_ends;

use super::Lines;

/// Bounds on the work for a large file.
const MAX_COMPARED_LINES: usize = 50_000;
const COMPARED_BYTES: usize = 160;
const SHOWN_BYTES: usize = 240;

fn likeness(a: &str, b: &str) -> f64 {
    let (a, b) = (clip(a.trim(), COMPARED_BYTES), clip(b.trim(), COMPARED_BYTES));
    let (prefix, suffix) = common_ends(&a, &b);
    strsim::sorensen_dice(&a, &b).max((prefix + suffix) as f64 / a.len().max(b.len()).max(1) as f64)
}

/// The line of the file that the first of `wanted` lines up with best.
fn best_start(file: &Lines, wanted: &[&str]) -> Option<usize> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, line) in wanted.iter().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        places.entry(line.trim()).or_default().push(at);
    }
    // Each equal line votes for an alignment, a long one more than a brace.
    let mut votes: BTreeMap<usize, usize> = BTreeMap::new();
    for (number, line) in file.iter().map(str::trim).enumerate() {
        for at in places.get(line).into_iter().flatten().take(4) {
            *votes.entry(number.saturating_sub(*at)).or_default() += line.len().min(40);
        }
    }
    let mut starts: Vec<_> = votes.into_iter().collect();
    starts.sort_by_key(|(_, votes)| std::cmp::Reverse(*votes));
    let (at, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    let alike = file.iter().take(MAX_COMPARED_LINES).map(|line| likeness(line, longest)).enumerate();
    let alike =
        alike.filter(|(_, likeness)| *likeness > 0.3).reduce(|best, next| if next.1 > best.1 { next } else { best });
    let candidates =
        starts.iter().take(20).map(|(start, _)| *start).chain(alike.map(|(line, _)| line.saturating_sub(at)));
    let score = |start: usize| {
        wanted.iter().take(200).zip(start..).map(|(line, at)| likeness(file.line(at), line)).sum::<f64>()
    };
    candidates
        .map(|start| (start, score(start)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map(|(start, _)| start)
}

/// The part of a line around where it starts to differ from `other`.
fn excerpt(line: &str, other: &str) -> String {
    let from = line.floor_char_boundary(common_ends(line, other).0.saturating_sub(SHOWN_BYTES / 2));
    format!("{}{}", if from > 0 { "…" } else { "" }, clip(&line[from..], SHOWN_BYTES))
}

/// One or more sentences on the nearest text.
pub(crate) fn nearest(file: &Lines, wanted: &[&str]) -> String {
    let is_numbered =
        |line: &&str| line.trim_start().split_once('\t').is_some_and(|(number, _)| number.parse::<u64>().is_ok());
    if !wanted.is_empty() && wanted.iter().all(is_numbered) && !is_numbered(&file.line(0)) {
        return "Leave out the line numbers that read adds.".into();
    }
    let Some(start) = best_start(file, wanted) else {
        return format!("Nothing in its {} is similar; read it again.", super::counted(file.len(), "line"));
    };
    let differing =
        |differs: fn(&str, &str) -> bool| (0..wanted.len()).find(|&at| differs(file.line(start + at), wanted[at]));
    let in_content = differing(|file, sent| file.trim() != sent.trim());
    let at = in_content.or_else(|| differing(|file, sent| file.trim_end() != sent.trim_end())).unwrap_or(0);
    let (last, how) =
        ((start + wanted.len()).min(file.len()), if in_content.is_some() { "" } else { " in indentation" });
    let place = match last - start {
        0 | 1 if at == 0 => format!("line {}, which differs{how}", start + 1),
        _ => format!("lines {}-{last}, which differ{how} at line {}", start + 1, start + at + 1),
    };
    let actual = if start + at < file.len() {
        excerpt(file.line(start + at), wanted[at])
    } else {
        "(the file has ended)".into()
    };
    format!("Closest is {place}:\n  file:  {actual}\n  yours: {}", excerpt(wanted[at], file.line(start + at)))
}
