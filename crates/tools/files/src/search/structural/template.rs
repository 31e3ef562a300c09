//! Writing the replacement of a match, laid out to fit its place.

use std::ops::Range;

use ast_grep_language::SupportLang::{Python, Rust};
use toolrack_api::fs::text::Splice;
use toolrack_api::{Result, bail};

use super::{Match, Node, captured};

const MAX_NEW_BYTES: usize = 64 << 20;
/// An indentation is looked for no further back.
const MAX_LINE_BYTES: usize = 4096;

pub(super) struct Template {
    start: String,
    /// Each variable, with the text after it.
    parts: Vec<(String, String)>,
    pattern_has_semicolon: bool,
}

/// The white space that starts the last line of `text`.
fn last_indent(text: &str) -> &str {
    let text = &text[text.floor_char_boundary(text.len().saturating_sub(MAX_LINE_BYTES))..];
    let line = &text[text.rfind('\n').map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn span(nodes: &[Node]) -> Option<Range<usize>> {
    Some(nodes.first()?.range().start..nodes.last()?.range().end)
}

impl Template {
    /// `$NAME` and `$$$NAME` are variables. Any other dollar sign is text, as it is in the languages.
    pub fn new(mut rest: &str, pattern: &str) -> Self {
        let (mut texts, mut names) = (vec![String::new()], Vec::new());
        while let Some(at) = rest.find('$') {
            let after = rest[at..].trim_start_matches('$');
            let length = after.find(|c| !matches!(c, 'A'..='Z' | '0'..='9' | '_')).unwrap_or(after.len());
            let is_followed = after[length..].starts_with(char::is_alphanumeric);
            let name = Some(after[..length].trim_end_matches(|c| c == '_' && is_followed));
            let name = name.filter(|name| name.starts_with(char::is_alphabetic));
            let text = &rest[..if name.is_some() { at } else { rest.len() - after.len() }];
            texts.last_mut().into_iter().for_each(|last| last.push_str(text));
            texts.extend(name.map(|_| String::new()));
            names.extend(name.map(String::from));
            rest = &after[name.map_or(0, str::len)..];
        }
        texts.last_mut().into_iter().for_each(|last| last.push_str(rest));
        let (start, pattern_has_semicolon) = (texts.remove(0), pattern.ends_with(';'));
        Self { start, parts: names.into_iter().zip(texts).collect(), pattern_has_semicolon }
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|(name, _)| &**name)
    }

    /// For the outermost `matches` within `range`. Those inside their variables are replaced too, as in `f(f(1))`.
    pub fn splices(&self, range: Range<usize>, matches: &[Match], text: &str) -> Result<Vec<Splice>> {
        let (mut splices, mut done, mut bytes) = (Vec::new(), range.start, 0);
        let first = matches.partition_point(|found| found.range().start < range.start);
        for (at, found) in matches.iter().enumerate().skip(first).take_while(|(_, it)| it.range().start < range.end) {
            if found.range().start >= done && found.range().end <= range.end {
                let mut new = self.expand(found, &matches[at + 1..], text)?;
                new.extend(self.end_mark(found, new.trim_end()));
                (done, bytes) = (found.range().end, bytes + new.len());
                splices.push(Splice::new(found.range(), new));
            }
            if bytes > MAX_NEW_BYTES {
                bail!(TooLarge, "the replacements would be over 64 MiB");
            }
        }
        Ok(splices)
    }

    /// The mark that ends a statement or an arm stays, although the replacement may not spell it.
    fn end_mark(&self, found: &Match, new: &str) -> Option<char> {
        let mark = found.text().chars().next_back().filter(|mark| [';', ','].contains(mark))?;
        let is_meant_to_go = if mark == ',' {
            // It is a tuple's own.
            *found.lang() == Python
        } else {
            // Only in Rust does it change what a block or an item is.
            let is_last = found.next().is_some_and(|next| next.text() == "}");
            self.pattern_has_semicolon && *found.lang() == Rust && (is_last || new.ends_with('}'))
        };
        (!is_meant_to_go && !new.is_empty() && !new.ends_with(mark)).then_some(mark)
    }

    fn expand(&self, found: &Match, later: &[Match], text: &str) -> Result<String> {
        let line_start = format!("\n{}", last_indent(&text[..found.range().start]));
        let mut new = format!("{line_start}{}", self.start.replace('\n', &line_start));
        for (name, after) in &self.parts {
            let (nodes, mut after) = (captured(found, name), after.as_str());
            match span(&nodes) {
                Some(range) => {
                    let (before, rest) = (&text[..range.start], &text[range.end..]);
                    let (lead, trail) =
                        (&before[before.trim_end().len()..], &rest[..rest.len() - rest.trim_start().len()]);
                    // A list that stands on lines of its own between its brackets stays so.
                    let is_set_apart = lead.contains('\n') && new.ends_with(['(', '[', '{']);
                    new.push_str(if is_set_apart { lead } else { "" });
                    new += &self.moved(&nodes, range, last_indent(&new), later, text)?;
                    let is_comment = |node: &&Node| node.kind().contains("comment");
                    let last_code = nodes.iter().rfind(|node| !is_comment(node));
                    after = after
                        .strip_prefix(',')
                        .filter(|_| last_code.is_some_and(|it| it.text() == ","))
                        .unwrap_or(after);
                    if is_set_apart && after.starts_with([')', ']', '}']) {
                        new.push_str(trail);
                    } else if nodes.last().is_some_and(|it| is_comment(&it))
                        && !new.ends_with("*/")
                        && !after.starts_with('\n')
                    {
                        new.push_str(&line_start);
                    }
                }
                None if after.starts_with(',') => after = after[1..].trim_start_matches(' '),
                None if after.starts_with([')', ']']) => {
                    new.truncate(new.trim_end_matches(' ').strip_suffix(',').map_or(new.len(), str::len))
                }
                None => {}
            }
            new.push_str(&after.replace('\n', &line_start));
        }
        Ok(new.strip_prefix(&line_start).unwrap_or(&new).into())
    }

    /// A variable's text with its lines at a new depth, but for those inside a string.
    fn moved(&self, nodes: &[Node], range: Range<usize>, indent: &str, later: &[Match], text: &str) -> Result<String> {
        let (from, to) = (format!("\n{}", last_indent(&text[..range.start])), format!("\n{indent}"));
        let is_long_string = |node: &Node| node.kind().contains("string") && node.text().contains('\n');
        let all = nodes.iter().filter(|_| from != to).flat_map(Node::dfs);
        let strings: Vec<_> = all.filter(is_long_string).map(|node| node.range()).collect();
        let shifted = |piece: &str, place: Range<usize>| {
            let is_in_string = strings.iter().any(|string| string.start < place.end && place.start < string.end);
            if is_in_string { piece.to_owned() } else { piece.replace(&from, &to) }
        };
        let source = |part: Range<usize>| {
            let starts = text[part.clone()].match_indices('\n').map(|(at, _)| part.start + at);
            let cuts: Vec<_> = [part.start].into_iter().chain(starts).chain([part.end]).collect();
            cuts.windows(2).map(|line| shifted(&text[line[0]..line[1]], line[0]..line[0] + 1)).collect::<String>()
        };
        let (mut moved, mut done) = (String::new(), range.start);
        for splice in self.splices(range.clone(), later, text)? {
            moved += &(source(done..splice.range.start) + &shifted(&splice.text, splice.range.clone()));
            done = splice.range.end;
        }
        Ok(moved + &source(done..range.end))
    }
}
