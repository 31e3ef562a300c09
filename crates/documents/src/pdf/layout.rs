//! From words with places to lines in reading order: columns of prose one after the other, and tables row by row.

use std::collections::BTreeMap;
use std::ops::Range;

use toolrack_extract::notation::{is_power, power};

use super::direction;
use super::tables::{columns_of, is_grid, table_line, table_rows};
use super::words::{WORD_GAP, Word};

// These are in parts of the font's size.
/// A wider gap may part two columns.
const COLUMN_GAP: f64 = 0.85;
/// How far the baselines of one line may differ, as those of a power and its base do.
const BASELINE_TOLERANCE: f64 = 0.65;
/// A line of prose is at least this wide, which few cells of a table are.
const MIN_PROSE_WIDTH: f64 = 9.0;

const MIN_PROSE_WORDS: usize = 4;
const MIN_PROSE_LETTERS: usize = 8;
/// The scripts from here on have no spaces between their words.
const FIRST_IDEOGRAPH: char = '\u{2e80}';
const MIN_COLUMN_LINES: usize = 3;
/// How often a column is split again.
const MAX_DEPTH: usize = 4;
const MAX_GUTTERS_TRIED: usize = 40;

/// Words on one line with only spaces between them, from left to right.
pub(super) struct Phrase {
    pub words: Vec<Word>,
    pub span: Range<f64>,
    pub size: f64,
}

pub(super) type Row = Vec<Phrase>;

pub(super) fn lines_of(words: Vec<Word>) -> Vec<String> {
    let mut by_angle: BTreeMap<i32, Vec<Word>> = BTreeMap::new();
    for word in words {
        by_angle.entry(word.angle).or_default().push(word);
    }
    let mut groups: Vec<Vec<Word>> = by_angle.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));

    let mut lines = Vec::new();
    for group in groups {
        add_in_order(rows_of(group), 0, &mut lines);
    }
    lines
}

/// From top to bottom.
fn rows_of(mut words: Vec<Word>) -> Vec<Row> {
    words.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut rows = Vec::new();
    let mut row: Vec<Word> = Vec::new();
    // Those of the row's largest word.
    let (mut baseline, mut size) = (0.0, 0.0);
    for word in words {
        // Text of one size that is half a line lower is another line, as in a cell beside a wrapped one.
        let is_same_size = (word.size - size).abs() < size * 0.1;
        // The words come from top to bottom, so a power comes before its base, and an index after it.
        let tolerance = if is_same_size { size * 0.4 } else { word.size * BASELINE_TOLERANCE };
        if !row.is_empty() && word.baseline - baseline > tolerance {
            rows.push(phrases_of(std::mem::take(&mut row)));
        }
        if row.is_empty() || word.size > size * 1.1 {
            (baseline, size) = (word.baseline, word.size);
        }
        row.push(word);
    }
    if !row.is_empty() {
        rows.push(phrases_of(row));
    }
    rows
}

fn phrases_of(mut words: Vec<Word>) -> Row {
    words.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut row: Row = Vec::new();
    for word in words {
        match row.last_mut() {
            Some(phrase) if phrase.goes_on_with(&word) => {
                phrase.span.end = phrase.span.end.max(word.right);
                phrase.size = word.size;
                phrase.words.push(word);
            }
            _ => row.push(Phrase { span: word.left..word.right, size: word.size, words: vec![word] }),
        }
    }
    row
}

impl Phrase {
    fn goes_on_with(&self, word: &Word) -> bool {
        word.left - self.span.end < self.size.max(word.size) * COLUMN_GAP && !self.is_ruled_off_from(word)
    }

    pub fn is_ruled_off_from(&self, word: &Word) -> bool {
        let touches = word.left - self.span.end < word.size * WORD_GAP;
        !touches && word.rule_before.is_some_and(|rule| rule > self.span.end)
    }

    pub fn is_number(&self) -> bool {
        self.words.len() == 1 && self.words[0].text.contains(char::is_numeric)
    }

    /// A number, perhaps with spaces in it or a unit.
    pub fn is_amount(&self) -> bool {
        let other_words = self.words.iter().filter(|word| !word.text.contains(char::is_numeric)).count();
        other_words <= 1 && other_words < self.words.len()
    }

    fn is_prose(&self) -> bool {
        let letters = || self.words.iter().flat_map(|word| word.text.chars()).filter(|letter| letter.is_alphabetic());
        let has_words = self.words.len() >= MIN_PROSE_WORDS || letters().any(|letter| letter >= FIRST_IDEOGRAPH);
        self.span.end - self.span.start >= self.size * MIN_PROSE_WIDTH
            && has_words
            && letters().count() >= MIN_PROSE_LETTERS
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut previous: Option<&Word> = None;
        for word in &self.words {
            match previous {
                Some(previous) => text.push_str(&with_separator(previous, word)),
                None => text.push_str(&word.text),
            }
            previous = Some(word);
        }
        direction::as_read(text)
    }
}

/// The word, after what sets it apart from the one before.
fn with_separator(previous: &Word, word: &Word) -> String {
    let size = previous.size.max(word.size);
    let gap = (word.left - previous.right) / size;
    let shift = (previous.baseline - word.baseline) / size;
    let are_digits = previous.text.ends_with(char::is_numeric)
        && word.text.trim_start_matches(['-', '−']).starts_with(char::is_numeric);
    let lies_over_it = gap < -0.5 && word.text.starts_with(char::is_alphanumeric);
    let is_apart = gap > WORD_GAP || lies_over_it || (word.follows_space && gap > 0.03);
    let is_raised = shift > 0.15 && word.size < previous.size;

    if !is_apart && is_raised && is_power(&previous.text, &word.text) {
        power(&word.text)
    } else if is_apart || (are_digits && shift.abs() > 0.15) {
        format!(" {}", word.text)
    } else {
        word.text.clone()
    }
}

/// Adds the lines of these rows. Where prose runs down both sides of a gutter, one side comes before the other.
fn add_in_order(rows: Vec<Row>, depth: usize, lines: &mut Vec<String>) {
    let Some(gutter) = find_gutter(&rows).filter(|_| depth < MAX_DEPTH) else { return add_rows(&rows, lines) };

    // A row that crosses the gutter, such as a title, ends the columns above it.
    let mut bands: Vec<Vec<Row>> = Vec::new();
    for row in rows {
        match bands.last_mut() {
            Some(band) if crosses(&band[0], gutter) == crosses(&row, gutter) => band.push(row),
            _ => bands.push(vec![row]),
        }
    }
    for band in bands {
        if crosses(&band[0], gutter) {
            add_in_order(band, depth + 1, lines);
        } else if prose_on_both_sides(&band, gutter) == 0 {
            add_rows(&band, lines);
        } else {
            let words = band.into_iter().flatten().flat_map(|phrase| phrase.words);
            let (mut first, mut second): (Vec<Word>, Vec<Word>) = words.partition(|word| word.left < gutter);
            if direction::is_mostly_right_to_left(&first.iter().map(|word| word.text.as_str()).collect::<String>()) {
                std::mem::swap(&mut first, &mut second);
            }
            add_in_order(rows_of(first), depth + 1, lines);
            add_in_order(rows_of(second), depth + 1, lines);
        }
    }
}

fn crosses(row: &Row, gutter: f64) -> bool {
    row.iter().any(|phrase| phrase.span.contains(&gutter))
}

/// It lies just left of where many lines of prose start.
fn find_gutter(rows: &[Row]) -> Option<f64> {
    let mut starts: BTreeMap<i64, usize> = BTreeMap::new();
    for phrase in rows.iter().flatten().filter(|phrase| phrase.is_prose()) {
        *starts.entry((phrase.span.start - phrase.size * 0.4).floor() as i64).or_default() += 1;
    }
    let mut starts: Vec<(i64, usize)> = starts.into_iter().collect();
    starts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));

    let mut best = None;
    let mut most_lines = 0;
    for (start, _) in starts.into_iter().take(MAX_GUTTERS_TRIED) {
        let gutter = start as f64;
        let bands = rows.split(|row| crosses(row, gutter));
        let lines: usize = bands.map(|band| prose_on_both_sides(band, gutter)).sum();
        if lines > most_lines {
            (best, most_lines) = (Some(gutter), lines);
        }
    }
    best
}

/// How many lines of prose the poorer side has, or 0 if the rows look like a table.
fn prose_on_both_sides(band: &[Row], gutter: f64) -> usize {
    let mut fewest = usize::MAX;
    for is_left in [true, false] {
        let side = || band.iter().flatten().filter(|phrase| (phrase.span.start < gutter) == is_left);
        let prose = side().filter(|phrase| phrase.is_prose()).count();
        // A long column may have a table or a formula in it.
        let is_enough = prose * 3 >= side().count() * 2 || (prose >= 10 && prose * 3 >= side().count());
        if prose < MIN_COLUMN_LINES || !is_enough {
            return 0;
        }
        fewest = fewest.min(prose);
    }
    if is_grid(band) { 0 } else { fewest }
}

fn add_rows(mut rows: &[Row], lines: &mut Vec<String>) {
    for kinds in table_rows(rows).chunk_by(|above, below| above == below) {
        let (run, rest) = rows.split_at(kinds.len());
        rows = rest;
        if kinds[0] {
            let columns = columns_of(run);
            lines.extend(run.iter().map(|row| table_line(row, &columns)));
            continue;
        }
        for row in run {
            let mut texts: Vec<String> = row.iter().map(Phrase::text).collect();
            if direction::is_mostly_right_to_left(&texts.concat()) {
                texts.reverse();
            }
            add_prose(texts.join(" "), lines);
        }
    }
}

/// A word that was broken at the end of the line before is made whole there.
fn add_prose(mut line: String, lines: &mut Vec<String>) {
    if let Some(above) = lines.last_mut()
        && above.strip_suffix('-').is_some_and(|start| start.ends_with(char::is_lowercase))
        && line.starts_with(char::is_lowercase)
    {
        above.pop();
        let (end_of_word, rest) = line.split_once(' ').unwrap_or((&line, ""));
        above.push_str(end_of_word);
        line = rest.into();
    }
    if !line.is_empty() {
        lines.push(line);
    }
}
