//! A pattern that is code, matched against syntax trees by ast-grep.
//!
//! The call names no language. The pattern is compiled for each language in which it is valid, and a file's extension
//! picks among those.

mod grouping;
mod optional;
mod pattern;
mod syntax;
mod template;
mod tokens;

use std::borrow::Cow;
use std::path::Path;

use ast_grep_core::matcher::MatcherExt;
use ast_grep_language::SupportLang::{self, Go, JavaScript, Python, Rust, Tsx, TypeScript};
use toolrack_api::fs::text::{Splice, with_lf};
use toolrack_api::{Result, bail, clip};
use toolrack_index::GramQuery;

use super::rewrite::Rewritten;
use pattern::{CompiledPattern, name_anonymous_variables};
use syntax::{Match, SyntaxTree, is_valid_program};
use template::Template;

/// Each with the extensions of its files.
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

// How much an error quotes.
const QUOTED_NAME_BYTES: usize = 80;
const QUOTED_REPLACEMENT_BYTES: usize = 200;

pub(crate) struct Structural {
    languages: Vec<LanguagePatterns>,
    template: Template,
}

impl Structural {
    pub fn new(pattern: &str, replacement: &str) -> Result<Self> {
        if pattern.len() > MAX_PATTERN_BYTES {
            bail!(TooLarge, "an ast pattern has at most 8 KiB");
        }
        let replacement_has_anonymous_variable = name_anonymous_variables(replacement) != replacement;
        if pattern.contains('$') && replacement_has_anonymous_variable {
            bail!(InvalidArguments, "$_ and $$$ keep nothing for the replacement; name them in both, as $A or $$$ARGS");
        }

        if replacement.contains(grouping::MARKS) {
            bail!(Unsupported, "replacement holds U+FDD0 or U+FDD1; write it as an escape");
        }

        let code = name_anonymous_variables(&with_lf(pattern.trim()));
        let template = Template::new(&with_lf(replacement), &code);
        let languages = compile_for_all_languages(&code, &template)?;
        Ok(Self { languages, template })
    }

    pub fn index_query(&self) -> GramQuery {
        let patterns = self.languages.iter().flat_map(|language| &language.patterns);
        let words: Vec<Cow<str>> = patterns.map(CompiledPattern::required_text).collect();
        GramQuery::any_of(words.iter().map(AsRef::as_ref))
    }

    pub fn language_names(&self) -> String {
        let names: Vec<String> = self.languages.iter().map(|patterns| patterns.language.to_string()).collect();
        names.join(", ")
    }

    fn patterns_for(&self, path: &Path) -> Option<&LanguagePatterns> {
        let extension = path.extension()?.to_str()?;
        self.languages.iter().find(|patterns| patterns.extensions.contains(&extension))
    }

    pub fn applies_to(&self, path: &Path) -> bool {
        self.patterns_for(path).is_some()
    }

    /// Where each match starts.
    pub fn find(&self, path: &Path, text: &str) -> Result<Vec<usize>> {
        let Some(patterns) = self.patterns_for(path) else { return Ok(Vec::new()) };
        let Some(tree) = patterns.parse_if_promising(text)? else { return Ok(Vec::new()) };
        let mut starts: Vec<usize> = patterns.matches(&tree).iter().map(|(_, found)| found.range().start).collect();
        starts.extend(patterns.starts_of_fuller_matches(&tree, text)?);
        starts.sort_unstable();
        Ok(starts)
    }

    pub fn rewrite(&self, path: &Path, text: &str) -> Result<Rewritten> {
        let Some(patterns) = self.patterns_for(path) else { return Ok(Rewritten::default()) };
        let Some(tree) = patterns.parse_if_promising(text)? else { return Ok(Rewritten::default()) };

        let mut exact = Vec::new();
        let mut skipped_lines = Vec::new();
        for (pattern, found) in patterns.matches(&tree) {
            if pattern.tokens.account_for(&found) {
                exact.push(found);
            } else {
                skipped_lines.push(found.start_pos().line() + 1);
            }
        }

        let mut line = 1;
        let mut counted_up_to = 0;
        for start in patterns.starts_of_fuller_matches(&tree, text)? {
            line += text[counted_up_to..start].matches('\n').count();
            counted_up_to = start;
            skipped_lines.push(line);
        }
        skipped_lines.sort_unstable();

        if exact.iter().any(|found| found.text().contains(grouping::MARKS)) {
            bail!(Unsupported, "a match holds U+FDD0 or U+FDD1; change it with edit");
        }
        let mut splices = self.template.splices(0..text.len(), &exact, text)?;
        grouping::resolve(text, &mut splices, patterns.language)?;
        if is_valid_program(&tree) {
            require_valid_result(text, &splices, patterns.language)?;
        }
        Ok(Rewritten { count: exact.len(), splices, skipped_lines })
    }
}

/// Fails unless `code` is a pattern in some language, with all the variables that `template` uses.
fn compile_for_all_languages(code: &str, template: &Template) -> Result<Vec<LanguagePatterns>> {
    let mut languages = Vec::new();
    let mut first_missing_variable = None;
    for (language, extensions) in LANGUAGES {
        let mut patterns = Vec::new();
        for pattern in pattern::compile(code, language) {
            // Where a variable reads as something else, its text would be lost.
            match template.variables().find(|name| !pattern.defines(name)) {
                Some(missing) => first_missing_variable = first_missing_variable.or(Some(missing)),
                None => patterns.push(pattern),
            }
        }
        if !patterns.is_empty() {
            languages.push(LanguagePatterns { language, extensions, patterns });
        }
    }

    if !languages.is_empty() {
        return Ok(languages);
    }
    if let Some(name) = first_missing_variable {
        let name = clip(name, QUOTED_NAME_BYTES);
        bail!(InvalidArguments, "replacement uses ${name}, but pattern has no such variable");
    }
    bail!(
        InvalidArguments,
        "pattern must be one whole expression, statement or item of Rust, Python, JavaScript, TypeScript or Go, \
         such as f($A, $$$REST)"
    )
}

fn require_valid_result(text: &str, splices: &[Splice], language: SupportLang) -> Result<()> {
    let mut result = String::new();
    let mut copied_up_to = 0;
    for splice in splices {
        result.push_str(&text[copied_up_to..splice.range.start]);
        result.push_str(&splice.text);
        copied_up_to = splice.range.end;
    }
    result.push_str(&text[copied_up_to..]);

    if is_valid_program(&syntax::parse(&result, language)?) {
        return Ok(());
    }
    let example = splices.first().map(|splice| clip(&splice.text, QUOTED_REPLACEMENT_BYTES)).unwrap_or_default();
    bail!(InvalidArguments, "the result would not be valid {language}; the first replacement is {example:?}")
}

/// All that the pattern can mean in one language.
struct LanguagePatterns {
    language: SupportLang,
    extensions: &'static [&'static str],
    patterns: Vec<CompiledPattern>,
}

impl LanguagePatterns {
    /// `None` if the text cannot hold a match, which spares parsing it.
    fn parse_if_promising(&self, text: &str) -> Result<Option<SyntaxTree>> {
        if !self.patterns.iter().any(|pattern| text.contains(&*pattern.required_text())) {
            return Ok(None);
        }
        if text.len() > MAX_FILE_BYTES {
            bail!(TooLarge, "an ast pattern takes files of up to 4 MiB");
        }
        syntax::parse(text, self.language).map(Some)
    }

    /// Where definitions start that match but for a part which the pattern leaves out. They are sorted.
    fn starts_of_fuller_matches(&self, tree: &SyntaxTree, text: &str) -> Result<Vec<usize>> {
        let left_out: Vec<&str> = self.patterns.iter().flat_map(|pattern| pattern.left_out.clone()).collect();
        if left_out.is_empty() {
            return Ok(Vec::new());
        }
        let Some(plainer) = optional::blanked(tree, text, &left_out) else { return Ok(Vec::new()) };

        let starts_in = |tree| self.matches(tree).iter().map(|(_, found)| found.range().start).collect::<Vec<_>>();
        let plainer_tree = syntax::parse(&plainer, self.language)?;
        let known = starts_in(tree);
        let mut starts = starts_in(&plainer_tree);
        starts.retain(|start| known.binary_search(start).is_err());
        Ok(starts)
    }

    /// Each match with the first pattern that fits it. They are sorted by their starts, each before those inside it.
    fn matches<'a>(&'a self, tree: &'a SyntaxTree) -> Vec<(&'a CompiledPattern, Match<'a>)> {
        let mut matches = Vec::new();
        for node in tree.root().dfs() {
            for pattern in &self.patterns {
                if let Some(found) = pattern.matcher.match_node(node.clone()) {
                    matches.push((pattern, found));
                    break;
                }
            }
        }
        matches
    }
}
