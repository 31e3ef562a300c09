//! Writing the replacement of a match, laid out to fit its place.

use std::ops::Range;

use ast_grep_language::SupportLang::{Python, Rust};
use toolrack_api::fs::text::Splice;
use toolrack_api::{Result, bail};

use super::grouping::{is_operation, marked};
use super::syntax::{Match, Node, captured};
use crate::editing::indent_of;

const MAX_NEW_BYTES: usize = 64 << 20;
/// An indentation is looked for no further back.
const MAX_LINE_BYTES: usize = 4096;

/// A replacement, split at its variables.
pub(super) struct Template {
    /// The text before the first variable.
    prefix: String,
    parts: Vec<Part>,
    pattern_has_semicolon: bool,
}

struct Part {
    variable: String,
    text_after: String,
}

impl Template {
    /// `$NAME` and `$$$NAME` are variables. Any other dollar sign is text, as it is in the languages.
    pub fn new(replacement: &str, pattern: &str) -> Self {
        let pattern_has_semicolon = pattern.ends_with(';');
        let mut template = Self { prefix: String::new(), parts: Vec::new(), pattern_has_semicolon };

        let mut rest = replacement;
        while let Some(dollar) = rest.find('$') {
            let (before, from_dollars) = rest.split_at(dollar);
            let after_dollars = from_dollars.trim_start_matches('$');
            template.push_text(before);

            if let Some(name) = variable_name(after_dollars) {
                template.parts.push(Part { variable: name.into(), text_after: String::new() });
                rest = &after_dollars[name.len()..];
            } else {
                let dollars = &from_dollars[..from_dollars.len() - after_dollars.len()];
                template.push_text(dollars);
                rest = after_dollars;
            }
        }
        template.push_text(rest);
        template
    }

    fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(part) => part.text_after.push_str(text),
            None => self.prefix.push_str(text),
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.variable.as_str())
    }

    /// For the outermost `matches` within `range`. Those inside their variables are replaced too, as in `f(f(1))`.
    pub fn splices(&self, range: Range<usize>, matches: &[Match], source: &str) -> Result<Vec<Splice>> {
        let mut splices = Vec::new();
        let mut replaced_up_to = range.start;
        let mut new_bytes = 0;

        let first = matches.partition_point(|found| found.range().start < range.start);
        for (index, found) in matches.iter().enumerate().skip(first) {
            let place = found.range();
            if place.start >= range.end {
                break;
            }
            if place.start < replaced_up_to || place.end > range.end {
                continue;
            }

            let mut text = self.expand(found, &matches[index + 1..], source)?;
            if let Some(terminator) = self.missing_terminator(found, text.trim_end()) {
                text.push(terminator);
            }
            new_bytes += text.len();
            if new_bytes > MAX_NEW_BYTES {
                bail!(TooLarge, "the replacements would be over 64 MiB");
            }

            replaced_up_to = place.end;
            splices.push(Splice::new(place, marked(text)));
        }
        Ok(splices)
    }

    /// The `;` or `,` that ends a statement or an arm stays, although the replacement may not spell it.
    fn missing_terminator(&self, found: &Match, new: &str) -> Option<char> {
        let terminator = found.text().chars().next_back()?;
        let is_dropped_on_purpose = match terminator {
            // In Python the comma is a tuple's own.
            ',' => *found.lang() == Python,
            // Only in Rust does a semicolon change what a block or an item is.
            ';' => {
                let ends_block = found.next().is_some_and(|next| next.text() == "}");
                self.pattern_has_semicolon && *found.lang() == Rust && (ends_block || new.ends_with('}'))
            }
            _ => return None,
        };
        if is_dropped_on_purpose || new.is_empty() || new.ends_with(terminator) {
            return None;
        }
        Some(terminator)
    }

    /// The replacement of one match. `later` are the matches after it, some of which may lie inside it.
    fn expand(&self, found: &Match, later: &[Match], source: &str) -> Result<String> {
        let mut writer = ReplacementWriter::at(found.range().start, source);
        writer.push_template_text(&self.prefix);

        for part in &self.parts {
            let mut text_after = part.text_after.as_str();
            let nodes = captured(found, &part.variable);
            match Capture::of(&nodes, source) {
                Some(capture) => {
                    // A list that ends in a comma must not get a second.
                    if capture.ends_in_comma() {
                        text_after = text_after.strip_prefix(',').unwrap_or(text_after);
                    }
                    let inner_splices = self.splices(capture.range.clone(), later, source)?;
                    writer.push_capture(&capture, &inner_splices, text_after);
                }
                // An empty list takes one comma with it: the one after it, or else the one before.
                None => {
                    if let Some(after_comma) = text_after.strip_prefix(',') {
                        text_after = after_comma.trim_start_matches(' ');
                    } else if text_after.starts_with([')', ']']) {
                        writer.drop_trailing_comma();
                    }
                }
            }
            writer.push_template_text(text_after);
        }
        Ok(writer.finish())
    }
}

/// The name of the variable that `text` starts with, given that dollar signs come before it.
fn variable_name(text: &str) -> Option<&str> {
    let length = text.find(|c| !matches!(c, 'A'..='Z' | '0'..='9' | '_')).unwrap_or(text.len());
    let (mut name, rest) = text.split_at(length);
    // In `$A_new`, the underscore belongs to the text.
    if rest.starts_with(char::is_alphanumeric) {
        name = name.trim_end_matches('_');
    }
    name.starts_with(char::is_alphabetic).then_some(name)
}

/// A newline, and the white space that starts the last line of `text`.
fn line_break_like(text: &str) -> String {
    let tail = &text[text.floor_char_boundary(text.len().saturating_sub(MAX_LINE_BYTES))..];
    let last_line = tail.rsplit('\n').next().unwrap_or(tail);
    format!("\n{}", indent_of(last_line))
}

/// Builds the replacement of one match, at the indentation of the match.
struct ReplacementWriter {
    /// Until `finish`, it starts with `line_break`, so that its first line has an indentation like any other.
    text: String,
    line_break: String,
}

impl ReplacementWriter {
    fn at(offset: usize, source: &str) -> Self {
        let line_break = line_break_like(&source[..offset]);
        Self { text: line_break.clone(), line_break }
    }

    fn push_template_text(&mut self, text: &str) {
        self.text.push_str(&text.replace('\n', &self.line_break));
    }

    /// `text_after` is what the template will put after the capture.
    fn push_capture(&mut self, capture: &Capture, inner_splices: &[Splice], text_after: &str) {
        // A list that stands on lines of its own between its brackets stays so.
        let space_before = capture.space_before();
        let is_on_own_lines = space_before.contains('\n') && self.text.ends_with(['(', '[', '{']);
        if is_on_own_lines {
            self.text.push_str(space_before);
        }

        let mut moved = capture.reindented(inner_splices, line_break_like(&self.text));
        if matches!(capture.nodes, [only] if is_operation(&only.kind())) {
            moved = marked(moved);
        }
        self.text.push_str(&moved);

        let ends_in_line_comment = capture.ends_in_comment() && !self.text.ends_with("*/");
        if is_on_own_lines && text_after.starts_with([')', ']', '}']) {
            self.text.push_str(capture.space_after());
        } else if ends_in_line_comment && !text_after.starts_with('\n') {
            // Otherwise the comment would swallow what follows.
            self.text.push_str(&self.line_break);
        }
    }

    fn drop_trailing_comma(&mut self) {
        if let Some(before_comma) = self.text.trim_end_matches(' ').strip_suffix(',') {
            self.text.truncate(before_comma.len());
        }
    }

    fn finish(self) -> String {
        self.text.strip_prefix(&self.line_break).unwrap_or(&self.text).to_owned()
    }
}

/// The code that a variable stands for in one match.
struct Capture<'a, 'tree> {
    nodes: &'a [Node<'tree>],
    range: Range<usize>,
    /// The whole file.
    source: &'a str,
}

impl<'a, 'tree> Capture<'a, 'tree> {
    /// `None` for an empty list.
    fn of(nodes: &'a [Node<'tree>], source: &'a str) -> Option<Self> {
        let start = nodes.first()?.range().start;
        let end = nodes.last()?.range().end;
        Some(Self { nodes, range: start..end, source })
    }

    fn space_before(&self) -> &'a str {
        let before = &self.source[..self.range.start];
        &before[before.trim_end().len()..]
    }

    fn space_after(&self) -> &'a str {
        let after = &self.source[self.range.end..];
        &after[..after.len() - after.trim_start().len()]
    }

    /// Comments after the comma do not count.
    fn ends_in_comma(&self) -> bool {
        let last_code = self.nodes.iter().rfind(|node| !is_comment(node));
        last_code.is_some_and(|node| node.text() == ",")
    }

    fn ends_in_comment(&self) -> bool {
        self.nodes.last().is_some_and(is_comment)
    }

    /// Its text with `splices` applied, and with its lines at the depth of `new_break`, but for those inside a string.
    fn reindented(&self, splices: &[Splice], new_break: String) -> String {
        let old_break = line_break_like(&self.source[..self.range.start]);
        let strings = if old_break == new_break { Vec::new() } else { self.multiline_strings() };
        let mut shifted = ShiftedText { text: String::new(), old_break, new_break, strings };

        let mut copied_up_to = self.range.start;
        for splice in splices {
            shifted.push_source(self.source, copied_up_to..splice.range.start);
            shifted.push(&splice.text, splice.range.clone());
            copied_up_to = splice.range.end;
        }
        shifted.push_source(self.source, copied_up_to..self.range.end);
        shifted.text
    }

    fn multiline_strings(&self) -> Vec<Range<usize>> {
        let is_multiline_string = |node: &Node| node.kind().contains("string") && node.text().contains('\n');
        self.nodes.iter().flat_map(Node::dfs).filter(is_multiline_string).map(|node| node.range()).collect()
    }
}

fn is_comment(node: &Node) -> bool {
    node.kind().contains("comment")
}

/// Collects text, and moves its lines from one depth to another on the way.
struct ShiftedText {
    text: String,
    /// A newline and the old indentation.
    old_break: String,
    new_break: String,
    /// Where the file has strings, whose lines must stay as they are.
    strings: Vec<Range<usize>>,
}

impl ShiftedText {
    /// Adds a piece that belongs at `place` in the file.
    fn push(&mut self, piece: &str, place: Range<usize>) {
        let is_in_string = self.strings.iter().any(|string| string.start < place.end && place.start < string.end);
        if is_in_string {
            self.text.push_str(piece);
        } else {
            self.text.push_str(&piece.replace(&self.old_break, &self.new_break));
        }
    }

    /// Adds a part of the file, line by line. A line is in a string if the newline before it is.
    fn push_source(&mut self, source: &str, part: Range<usize>) {
        let mut start = part.start;
        for (offset, _) in source[part.clone()].match_indices('\n') {
            let newline = part.start + offset;
            self.push(&source[start..newline], start..start + 1);
            start = newline;
        }
        self.push(&source[start..part.end], start..start + 1);
    }
}
