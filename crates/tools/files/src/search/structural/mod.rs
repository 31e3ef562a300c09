//! A pattern that is code, matched against syntax trees by ast-grep.

mod pattern;
mod template;
mod tokens;

use std::path::Path;

use ast_grep_core::matcher::MatcherExt;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, NodeMatch, Pattern};
use ast_grep_language::SupportLang::{self, Go, JavaScript, Python, Rust, Tsx, TypeScript};
use toolrack_api::fs::text::with_lf;
use toolrack_api::{Result, bail, clip};
use toolrack_index::GramQuery;

use super::rewrite::Rewritten;
use pattern::{compile, is_program, parse, with_all_named};
use template::Template;
use tokens::Wording;

const LANGUAGES: [(SupportLang, &[&str]); 6] = [
    (Rust, &["rs"]),
    (Python, &["py", "pyi"]),
    (JavaScript, &["js", "jsx", "mjs", "cjs"]),
    (TypeScript, &["ts", "mts", "cts"]),
    (Tsx, &["tsx"]),
    (Go, &["go"]),
];
const MAX_PATTERN_BYTES: usize = 8 << 10;
const MAX_FILE_BYTES: usize = 4 << 20;

type Parsed = AstGrep<StrDoc<SupportLang>>;
type Node<'a> = ast_grep_core::Node<'a, StrDoc<SupportLang>>;
type Match<'a> = NodeMatch<'a, StrDoc<SupportLang>>;

fn captured<'a>(found: &Match<'a>, name: &str) -> Vec<Node<'a>> {
    found.get_env().get_match(name).map_or_else(|| found.get_env().get_multiple_matches(name), |one| vec![one.clone()])
}

/// The pattern in one language.
struct Reading {
    language: SupportLang,
    endings: &'static [&'static str],
    patterns: Vec<(Pattern, Wording)>,
}

impl Reading {
    /// `None` if the text cannot hold a match.
    fn parse(&self, text: &str) -> Result<Option<Parsed>> {
        match self.patterns.iter().any(|(pattern, _)| text.contains(&*pattern.fixed_string())) {
            false => Ok(None),
            true if text.len() > MAX_FILE_BYTES => bail!(TooLarge, "an ast pattern takes files of up to 4 MiB"),
            true => parse(text, self.language).map(Some),
        }
    }

    /// By their starts, each before those inside it.
    fn matches<'a>(&'a self, parsed: &'a Parsed) -> Vec<(&'a Wording, Match<'a>)> {
        let first = |node: Node<'a>| {
            self.patterns.iter().find_map(|(it, wording)| Some((wording, it.match_node(node.clone())?)))
        };
        parsed.root().dfs().filter_map(first).collect()
    }
}

pub(crate) struct Structural {
    readings: Vec<Reading>,
    template: Template,
}

impl Structural {
    pub fn new(pattern: &str, replacement: &str) -> Result<Self> {
        if pattern.len() > MAX_PATTERN_BYTES {
            bail!(TooLarge, "an ast pattern has at most 8 KiB");
        }
        if pattern.contains('$') && with_all_named(replacement) != replacement {
            bail!(InvalidArguments, "$_ and $$$ keep nothing for the replacement; name them in both, as $A or $$$ARGS");
        }
        let code = with_all_named(&with_lf(pattern.trim()));
        let template = Template::new(&with_lf(replacement), &code);
        let read = |&(language, endings)| Reading { language, endings, patterns: compile(&code, language) };
        let (mut readings, mut lacked) = (LANGUAGES.iter().map(read).collect::<Vec<_>>(), None);
        // Where a variable reads as something else, its text would be lost.
        let mut has_all = |(pattern, _): &(Pattern, Wording)| {
            let missing = template.variables().find(|name| !pattern.defined_vars().contains(name));
            lacked = lacked.or(missing);
            missing.is_none()
        };
        readings.iter_mut().for_each(|reading| reading.patterns.retain(&mut has_all));
        readings.retain(|reading| !reading.patterns.is_empty());
        match (readings.is_empty(), lacked) {
            (false, _) => Ok(Self { readings, template }),
            (_, Some(name)) => {
                bail!(InvalidArguments, "replacement uses ${}, but pattern has no such variable", clip(name, 80))
            }
            _ => bail!(
                InvalidArguments,
                "pattern must be one whole expression, statement or item of Rust, Python, JavaScript, TypeScript or Go, \
                 such as f($A, $$$REST)"
            ),
        }
    }

    pub fn need(&self) -> GramQuery {
        let words: Vec<_> = self.readings.iter().flat_map(|it| &it.patterns).map(|(it, _)| it.fixed_string()).collect();
        GramQuery::any_of(words.iter().map(AsRef::as_ref))
    }

    pub fn languages(&self) -> String {
        self.readings.iter().map(|reading| reading.language.to_string()).collect::<Vec<_>>().join(", ")
    }

    fn reading_for(&self, path: &Path) -> Option<&Reading> {
        let ending = path.extension()?.to_str()?;
        self.readings.iter().find(|reading| reading.endings.contains(&ending))
    }

    pub fn applies_to(&self, path: &Path) -> bool {
        self.reading_for(path).is_some()
    }

    pub fn find(&self, path: &Path, text: &str) -> Result<Vec<usize>> {
        let Some(reading) = self.reading_for(path) else { return Ok(Vec::new()) };
        Ok(reading.parse(text)?.iter().flat_map(|it| reading.matches(it)).map(|(_, it)| it.range().start).collect())
    }

    pub fn rewrite(&self, path: &Path, text: &str) -> Result<Rewritten> {
        let Some(reading) = self.reading_for(path) else { return Ok(Rewritten::default()) };
        let Some(parsed) = reading.parse(text)? else { return Ok(Rewritten::default()) };
        let (exact, others): (Vec<_>, Vec<_>) =
            reading.matches(&parsed).into_iter().partition(|(wording, it)| wording.is_all_of(it));
        let exact: Vec<_> = exact.into_iter().map(|(_, found)| found).collect();
        let (splices, mut new, mut done) = (self.template.splices(0..text.len(), &exact, text)?, String::new(), 0);
        for splice in &splices {
            new.extend([&text[done..splice.range.start], &splice.text]);
            done = splice.range.end;
        }
        if is_program(&parsed) && !is_program(&parse(&(new + &text[done..]), reading.language)?) {
            let example = splices.first().map(|splice| clip(&splice.text, 200)).unwrap_or_default();
            bail!(
                InvalidArguments,
                "the result would not be valid {}; the first replacement is {example:?}",
                reading.language
            );
        }
        let left = others.iter().map(|(_, found)| found.start_pos().line() + 1).collect();
        Ok(Rewritten { count: exact.len(), splices, left })
    }
}
