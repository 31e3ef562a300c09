//! Recognising a consistent change of indentation, and carrying it over to new lines.

use std::collections::HashMap;

use super::{Lines, is_blank};

/// The width of a tab, and of one level of indentation, when nothing says otherwise.
const USUAL_WIDTH: i64 = 4;
/// This many lines are enough to tell how a file is indented.
const SAMPLED_LINES: usize = 2000;
/// The widest level of indentation that is recognised.
const MAX_STEP: usize = 8;

/// The spaces and tabs that start a line.
pub(crate) fn indent_of(line: &str) -> &str {
    let content = line.trim_start_matches([' ', '\t']);
    &line[..line.len() - content.len()]
}

/// The column that `indent` reaches.
fn columns(indent: &str, tab_width: i64) -> i64 {
    let mut column = 0;
    for byte in indent.bytes() {
        if byte == b'\t' {
            column += tab_width - column % tab_width;
        } else {
            column += 1;
        }
    }
    column
}

/// Turns indentation as a model sent it into the file's.
pub(crate) struct Reindent<'a> {
    /// The file's indentation for each one that the matched lines were sent with.
    known: HashMap<&'a str, &'a str>,
    /// For any other indentation. `None` if what was sent is the file's already.
    mapping: Option<Mapping>,
    uses_tabs: bool,
}

impl<'a> Reindent<'a> {
    /// Compares the sent lines `old` with the lines that they matched, which start at `first_line` of `file`.
    ///
    /// `None` unless one rule explains them all and suits the lines of `new` too.
    pub fn learn(file: &Lines<'a>, first_line: usize, old: &[&'a str], new: &[&str]) -> Option<Self> {
        let mut pairs = Vec::new();
        for (&sent, number) in old.iter().zip(first_line..) {
            if !is_blank(sent) {
                pairs.push(IndentPair { sent: indent_of(sent), file: indent_of(file.line(number)) });
            }
        }
        if pairs.iter().all(|pair| pair.sent == pair.file) {
            return Some(Self { known: HashMap::new(), mapping: None, uses_tabs: false });
        }

        let style = FileStyle::of(file);
        let matched_has_tabs = pairs.iter().any(|pair| pair.file.contains('\t'));
        let matched_is_unindented = pairs.iter().all(|pair| pair.file.is_empty());
        let uses_tabs = matched_has_tabs || (matched_is_unindented && style.uses_tabs);

        let new_indents: Vec<&str> = new.iter().filter(|line| !is_blank(line)).map(|line| indent_of(line)).collect();
        let steps = Scale { file: style.step, sent: sent_step(&pairs, &new_indents) };
        let mapping =
            if uses_tabs { Mapping::shifted(&pairs, steps.sent)? } else { Mapping::for_spaces(&pairs, steps)? };

        let passes_left_margin = new_indents.iter().any(|indent| mapping.file_column(indent) < 0);
        if passes_left_margin {
            return None;
        }
        let known = pairs.iter().map(|pair| (pair.sent, pair.file)).collect();
        Some(Self { known, mapping: Some(mapping), uses_tabs })
    }

    pub fn changes_anything(&self) -> bool {
        self.mapping.is_some()
    }

    /// A sent line, indented as the file would have it.
    pub fn apply(&self, line: &str) -> String {
        let Some(mapping) = self.mapping else { return line.into() };
        if is_blank(line) {
            return line.into();
        }

        let (sent, content) = line.split_at(indent_of(line).len());
        if let Some(known) = self.known.get(sent) {
            return format!("{known}{content}");
        }

        let column = usize::try_from(mapping.file_column(sent)).unwrap_or(0);
        let tab_width = mapping.tab_width as usize;
        let tabs = if self.uses_tabs { column / tab_width } else { 0 };
        let spaces = column - tabs * tab_width;
        format!("{}{}{content}", "\t".repeat(tabs), " ".repeat(spaces))
    }
}

/// The indentation of one matched line, as it was sent and as the file has it.
struct IndentPair<'a> {
    sent: &'a str,
    file: &'a str,
}

/// The width of one level in the sent text: the widest that divides all of its indentations.
fn sent_step(pairs: &[IndentPair], new_indents: &[&str]) -> i64 {
    let mut widths: Vec<i64> = pairs.iter().map(|pair| columns(pair.sent, USUAL_WIDTH)).collect();
    widths.extend(new_indents.iter().map(|indent| columns(indent, USUAL_WIDTH)));

    let divides_all = |step: &i64| widths.iter().all(|width| width % step == 0);
    [4, 3, 2].into_iter().find(divides_all).unwrap_or(USUAL_WIDTH)
}

/// So many columns in the file stand for so many that were sent.
#[derive(Clone, Copy)]
struct Scale {
    file: i64,
    sent: i64,
}

impl Scale {
    const SAME: Self = Self { file: 1, sent: 1 };
    const DOUBLE: Self = Self { file: 2, sent: 1 };
    const HALF: Self = Self { file: 1, sent: 2 };
}

/// The file's column is the sent column times `scale`, plus `shift`.
#[derive(Clone, Copy)]
struct Mapping {
    tab_width: i64,
    scale: Scale,
    shift: i64,
}

impl Mapping {
    fn file_column(&self, sent: &str) -> i64 {
        columns(sent, self.tab_width) * self.scale.file / self.scale.sent + self.shift
    }

    /// Takes the shift from the first pair. `None` if another pair disagrees.
    fn fitting(pairs: &[IndentPair], tab_width: i64, scale: Scale) -> Option<Self> {
        let first = pairs.first()?;
        let unshifted = Self { tab_width, scale, shift: 0 };
        let shift = columns(first.file, tab_width) - unshifted.file_column(first.sent);

        let mapping = Self { tab_width, scale, shift };
        let fits_all = pairs.iter().all(|pair| mapping.file_column(pair.sent) == columns(pair.file, tab_width));
        fits_all.then_some(mapping)
    }

    /// A mapping that only shifts, under the first width of a tab that makes it fit.
    fn shifted(pairs: &[IndentPair], likeliest_tab_width: i64) -> Option<Self> {
        let tab_widths = [likeliest_tab_width, 4, 8, 2, 3];
        tab_widths.into_iter().find_map(|tab_width| Self::fitting(pairs, tab_width, Scale::SAME))
    }

    /// Tries the simplest explanations first: only another width of a level, only a shift, and then both.
    fn for_spaces(pairs: &[IndentPair], steps: Scale) -> Option<Self> {
        if let Some(scaled) = Self::fitting(pairs, USUAL_WIDTH, steps)
            && scaled.shift == 0
        {
            return Some(scaled);
        }
        if let Some(shifted) = Self::shifted(pairs, steps.file) {
            return Some(shifted);
        }
        [steps, Scale::DOUBLE, Scale::HALF].into_iter().find_map(|scale| Self::fitting(pairs, USUAL_WIDTH, scale))
    }
}

/// How a file is mostly indented.
struct FileStyle {
    uses_tabs: bool,
    /// The usual width of one level, in spaces.
    step: i64,
}

impl FileStyle {
    fn of(file: &Lines) -> Self {
        let mut tab_lines = 0;
        let mut space_lines = 0;
        // How often a line is deeper than the one before by each number of spaces.
        let mut step_counts = [0; MAX_STEP + 1];
        let mut previous_width = 0;

        for line in file.iter().take(SAMPLED_LINES) {
            if is_blank(line) {
                continue;
            }
            let indent = indent_of(line);
            if indent.contains('\t') {
                tab_lines += 1;
                continue;
            }
            if indent.len() > 1 {
                space_lines += 1;
            }
            if let Some(count) = step_counts.get_mut(indent.len().saturating_sub(previous_width)) {
                *count += 1;
            }
            previous_width = indent.len();
        }

        // In a tie, the later one wins.
        let step = [8, 3, 2, 4].into_iter().max_by_key(|&step| step_counts[step as usize]);
        Self { uses_tabs: tab_lines > space_lines, step: step.unwrap_or(USUAL_WIDTH) }
    }
}
