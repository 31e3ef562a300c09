//! A regex and its replacement, applied to decoded text so that it works in any encoding.

use regex::{Captures, Regex, RegexBuilder};
use toolrack_api::fs::text::{Splice, with_lf};
use toolrack_api::{Result, bail};
use toolrack_index::GramQuery;

const MAX_MATCHES_IN_A_FILE: usize = 2_000_000;

enum Part {
    Text(String),
    Group(usize),
}

pub(crate) struct Textual {
    regex: Regex,
    template: Vec<Part>,
}

impl Textual {
    /// Only a regex's replacement expands `$1`, `${name}` and `$$`.
    pub fn new(pattern: &str, replacement: &str, literal: bool) -> Result<Self> {
        if pattern.is_empty() {
            bail!(InvalidArguments, "pattern is empty");
        }
        let (pattern, replacement) = (with_lf(pattern), with_lf(replacement));
        let pattern = if literal { regex::escape(&pattern) } else { pattern.into() };
        let regex = RegexBuilder::new(&pattern).multi_line(true).build();
        let regex = regex.map_err(|error| super::bad_regex(error, "set pattern_type to literal"))?;
        let template = if literal { vec![Part::Text(replacement.into())] } else { template(&regex, &replacement)? };
        Ok(Self { regex, template })
    }

    pub fn need(&self) -> GramQuery {
        GramQuery::of_regex(self.regex.as_str(), false)
    }

    /// Whether the replacement has sed's `\1` for a group that the pattern has. It is written as it is.
    pub fn has_sed_reference(&self) -> bool {
        self.regex.captures_len() > 1
            && self.template.iter().any(|part| matches!(part, Part::Text(text) if text.contains("\\1")))
    }

    /// A final newline ends the last line and begins no other, so `^` does not match after it.
    fn is_real(text: &str, start: usize) -> bool {
        start < text.len() || !(text.is_empty() || text.ends_with('\n'))
    }

    /// Where each match starts.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> {
        self.regex.find_iter(text).map(|found| found.start()).filter(|&start| Self::is_real(text, start))
    }

    pub fn splices(&self, text: &str) -> Result<Vec<Splice>> {
        let splice = |groups: Captures| {
            let whole = groups.get(0).filter(|whole| Self::is_real(text, whole.start()))?;
            let expanded = self.template.iter().map(|part| match part {
                Part::Text(text) => text.as_str(),
                Part::Group(number) => groups.get(*number).map_or("", |group| group.as_str()),
            });
            Some(Splice::new(whole.range(), expanded.collect::<String>()))
        };
        let splices: Vec<_> =
            self.regex.captures_iter(text).filter_map(splice).take(MAX_MATCHES_IN_A_FILE + 1).collect();
        if splices.len() > MAX_MATCHES_IN_A_FILE {
            bail!(TooLarge, "pattern matches more than {MAX_MATCHES_IN_A_FILE} times; narrow it");
        }
        Ok(splices)
    }
}

/// The regex crate reads `$1_new` as an unknown group, and writes nothing for it. That would delete text in silence.
fn template(regex: &Regex, replacement: &str) -> Result<Vec<Part>> {
    let (mut parts, mut rest) = (Vec::new(), replacement);
    while let Some((before, after)) = rest.split_once('$') {
        parts.push(Part::Text(before.into()));
        let run = |within: fn(char) -> bool| after.split_at(after.find(|c| !within(c)).unwrap_or(after.len()));
        let (name, tail) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some(braced) => braced,
            None if after.starts_with(|c: char| c.is_ascii_digit()) => run(|c| c.is_ascii_digit()),
            None => run(|c| c.is_ascii_alphanumeric() || c == '_'),
        };
        let number = name.parse().ok().filter(|number| *number < regex.captures_len());
        rest = match number.or_else(|| regex.capture_names().position(|known| known == Some(name))) {
            Some(number) => {
                parts.push(Part::Group(number));
                tail
            }
            None if name.is_empty() => {
                parts.push(Part::Text("$".into()));
                after.strip_prefix('$').unwrap_or(after)
            }
            None => bail!(
                InvalidArguments,
                "replacement uses ${name}, but pattern has no such group; write $$ for a dollar sign"
            ),
        };
    }
    parts.push(Part::Text(rest.into()));
    Ok(parts)
}
