//! A regex and its replacement, applied to decoded text so that it works in any encoding.

use regex::{Captures, Regex, RegexBuilder};
use toolrack_api::fs::text::{Splice, with_lf};
use toolrack_api::{Result, bail};
use toolrack_index::GramQuery;

use super::bad_regex;

const MAX_MATCHES_IN_A_FILE: usize = 2_000_000;

/// A piece of the replacement.
enum Part {
    Text(String),
    Group(usize),
}

pub(crate) struct Textual {
    regex: Regex,
    template: Vec<Part>,
}

impl Textual {
    /// The replacement expands `$1`, `${name}` and `$$`.
    pub fn regex(pattern: &str, replacement: &str) -> Result<Self> {
        if super::ends_with_crlf(pattern) {
            bail!(
                InvalidArguments,
                "every line ends in \\n here. grep finds a CRLF, and write with line_endings converts it"
            );
        }
        let regex = compile(&with_lf(pattern))?;
        let template = parse_template(&regex, &with_lf(replacement))?;
        Ok(Self { regex, template })
    }

    /// Both texts stand for themselves.
    pub fn literal(pattern: &str, replacement: &str) -> Result<Self> {
        let regex = compile(&regex::escape(&with_lf(pattern)))?;
        let template = vec![Part::Text(with_lf(replacement).into())];
        Ok(Self { regex, template })
    }

    pub fn index_query(&self) -> GramQuery {
        GramQuery::of_regex(self.regex.as_str(), false)
    }

    /// Whether the replacement has sed's `\1` for a group that the pattern has. It is written as it is.
    pub fn has_sed_reference(&self) -> bool {
        let has_groups = self.regex.captures_len() > 1;
        has_groups && self.template.iter().any(|part| matches!(part, Part::Text(text) if text.contains("\\1")))
    }

    /// Where each match starts.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> {
        let starts = self.regex.find_iter(text).map(|found| found.start());
        starts.filter(|&start| !is_past_last_line(text, start))
    }

    pub fn splices(&self, text: &str) -> Result<Vec<Splice>> {
        let mut splices = Vec::new();
        for groups in self.regex.captures_iter(text) {
            let Some(whole) = groups.get(0) else { continue };
            if is_past_last_line(text, whole.start()) {
                continue;
            }
            if splices.len() == MAX_MATCHES_IN_A_FILE {
                bail!(TooLarge, "pattern matches more than {MAX_MATCHES_IN_A_FILE} times; narrow it");
            }
            splices.push(Splice::new(whole.range(), self.expand(&groups)));
        }
        Ok(splices)
    }

    fn expand(&self, groups: &Captures) -> String {
        let mut expanded = String::new();
        for part in &self.template {
            match part {
                Part::Text(text) => expanded.push_str(text),
                Part::Group(number) => {
                    if let Some(group) = groups.get(*number) {
                        expanded.push_str(group.as_str());
                    }
                }
            }
        }
        expanded
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    if pattern.is_empty() {
        bail!(InvalidArguments, "pattern is empty");
    }
    let regex = RegexBuilder::new(pattern).multi_line(true).build();
    regex.map_err(|error| bad_regex(error, "set pattern_type to literal"))
}

/// A final newline ends the last line and begins no other, so `^` does not match after it.
fn is_past_last_line(text: &str, offset: usize) -> bool {
    offset >= text.len() && (text.is_empty() || text.ends_with('\n'))
}

/// The regex crate reads `$1_new` as an unknown group, and writes nothing for it. That would delete text in silence.
fn parse_template(regex: &Regex, replacement: &str) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut rest = replacement;
    while let Some((before, after_dollar)) = rest.split_once('$') {
        parts.push(Part::Text(before.into()));

        let (name, after_name) = split_group_name(after_dollar);
        if let Some(number) = group_number(regex, name) {
            parts.push(Part::Group(number));
            rest = after_name;
        } else if name.is_empty() {
            parts.push(Part::Text("$".into()));
            rest = after_dollar.strip_prefix('$').unwrap_or(after_dollar);
        } else {
            bail!(
                InvalidArguments,
                "replacement uses ${name}, but pattern has no such group; write $$ for a dollar sign"
            );
        }
    }
    parts.push(Part::Text(rest.into()));
    Ok(parts)
}

/// Splits what follows a `$` into the group's name or number, which may be empty, and the rest.
fn split_group_name(text: &str) -> (&str, &str) {
    if let Some(after_brace) = text.strip_prefix('{')
        && let Some(name_and_rest) = after_brace.split_once('}')
    {
        return name_and_rest;
    }
    let end = if text.starts_with(|c: char| c.is_ascii_digit()) {
        text.find(|c: char| !c.is_ascii_digit())
    } else {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
    };
    text.split_at(end.unwrap_or(text.len()))
}

fn group_number(regex: &Regex, name: &str) -> Option<usize> {
    match name.parse::<usize>() {
        Ok(number) if number < regex.captures_len() => Some(number),
        _ => regex.capture_names().position(|known| known == Some(name)),
    }
}
