//! A pattern that is code, matched against syntax trees by ast-grep.

use std::ops::Range;
use std::path::Path;

use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, Language, NodeMatch, Pattern};
use ast_grep_language::SupportLang::{self, Go, JavaScript, Python, Rust, Tsx, TypeScript};
use toolrack_core::{Result, bail, clip, error};
use toolrack_host::text::{Splice, with_lf};
use toolrack_index::Need;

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
/// Comparing two subtrees recurses.
const MAX_DEPTH: usize = 400;
const MAX_NEW_BYTES: usize = 64 << 20;

type Parsed = AstGrep<StrDoc<SupportLang>>;
type Match<'a> = NodeMatch<'a, StrDoc<SupportLang>>;

fn parse(text: &str, language: SupportLang) -> Result<Parsed> {
    let parsed = Parsed::try_new(text, language).map_err(|cause| error!(Failed, "it cannot be parsed: {cause}"))?;
    let (mut cursor, mut depth) = (parsed.root().get_inner_node().walk(), 0);
    'nodes: while depth <= MAX_DEPTH {
        if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                break 'nodes;
            }
            depth -= 1;
        }
    }
    drop(cursor);
    if depth > MAX_DEPTH {
        bail!(TooLarge, "the code is nested more than {MAX_DEPTH} deep");
    }
    Ok(parsed)
}

/// `None` unless `code` is one piece of the language.
fn compile(code: &str, language: SupportLang) -> Option<Pattern> {
    let code = language.pre_process_pattern(code);
    // Outside a function, Go's grammar takes a call for a type's conversion.
    let in_function = (language == Go).then(|| format!("func _() {{\n{code}\n}}")).and_then(|whole| {
        let parsed = parse(&whole, Go).ok().filter(|parsed| !parsed.root().get_inner_node().has_error())?;
        let call =
            parsed.root().dfs().find(|node| node.kind() == "call_expression").filter(|call| call.text() == code)?;
        Pattern::contextual(&whole, &call.kind(), Go).ok()
    });
    let is_sound = |parsed: &Parsed| {
        !parsed.root().dfs().any(|node| node.is_error() && node.parent().is_none_or(|it| it.parent().is_none()))
    };
    in_function.or_else(|| {
        parse(&code, language).ok().filter(is_sound)?;
        Pattern::try_new(&code, language).ok().filter(|pattern| !pattern.has_error())
    })
}

enum Part {
    Text(String),
    Variable(String),
}

/// `$NAME` and `$$$NAME` are variables. Any other dollar sign is text, as it is in the languages.
fn template(mut replacement: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some(at) = replacement.find('$') {
        let after = replacement[at..].trim_start_matches('$');
        let (name, rest) =
            after.split_at(after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len()));
        let length = name.find(|c: char| !matches!(c, 'A'..='Z' | '0'..='9' | '_')).unwrap_or(name.len());
        let (name, is_variable) = (
            name[..length].trim_end_matches(|c| c == '_' && length < name.len()),
            name.starts_with(|c: char| c.is_ascii_uppercase()),
        );
        if is_variable {
            parts.extend([Part::Text(replacement[..at].into()), Part::Variable(name.into())]);
            replacement = &after[name.len()..];
        } else {
            parts.push(Part::Text(replacement[..replacement.len() - rest.len()].into()));
            replacement = rest;
        }
    }
    parts.push(Part::Text(replacement.into()));
    parts
}

/// The white space that starts the last line of `text`.
fn last_indent(text: &str) -> &str {
    let line = &text[text.rfind('\n').map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub(crate) struct Structural {
    /// For each language that the pattern is code of.
    patterns: Vec<(SupportLang, &'static [&'static str], Pattern)>,
    template: Vec<Part>,
}

impl Structural {
    pub fn new(pattern: &str, replacement: &str) -> Result<Self> {
        let (pattern, template) = (with_lf(pattern.trim()), template(&with_lf(replacement)));
        if pattern.len() > MAX_PATTERN_BYTES {
            bail!(TooLarge, "an ast pattern has at most 8 KiB");
        }
        let compiled = |&(language, endings)| Some((language, endings, compile(&pattern, language)?));
        let patterns: Vec<_> = LANGUAGES.iter().filter_map(compiled).collect();
        if patterns.is_empty() {
            bail!(
                InvalidArguments,
                "pattern must be one whole expression, statement or item of Rust, Python, JavaScript, TypeScript or Go, \
                 such as f($A, $$$REST)"
            );
        }
        let mut all = Self { patterns, template };
        let names =
            || all.template.iter().filter_map(|part| if let Part::Variable(name) = part { Some(name) } else { None });
        let lacks = |pattern: &Pattern| names().find(|name| !pattern.defined_vars().contains(name.as_str()));
        if let Some(name) =
            lacks(&all.patterns[0].2).filter(|_| all.patterns.iter().all(|(.., it)| lacks(it).is_some()))
        {
            bail!(InvalidArguments, "replacement uses ${}, but pattern has no such variable", clip(name, 80));
        }
        // Where a variable reads as something else, its text would be lost.
        let sound: Vec<_> = all.patterns.iter().filter(|(.., pattern)| lacks(pattern).is_none()).cloned().collect();
        all.patterns = sound;
        Ok(all)
    }

    pub fn need(&self) -> Need {
        let words: Vec<_> = self.patterns.iter().map(|(.., pattern)| pattern.fixed_string()).collect();
        Need::any_of(words.iter().map(AsRef::as_ref))
    }

    pub fn languages(&self) -> String {
        self.patterns.iter().map(|(language, ..)| language.to_string()).collect::<Vec<_>>().join(", ")
    }

    fn pattern_for(&self, path: &Path) -> Option<(SupportLang, &Pattern)> {
        let ending = path.extension()?.to_str()?;
        let found = self.patterns.iter().find(|(_, endings, _)| endings.contains(&ending));
        found.map(|(language, _, pattern)| (*language, pattern))
    }

    pub fn applies_to(&self, path: &Path) -> bool {
        self.pattern_for(path).is_some()
    }

    /// `take` gets the matches by their starts, each before those inside it.
    fn with_matches<T>(&self, path: &Path, text: &str, take: impl FnOnce(&[Match]) -> Result<T>) -> Result<T> {
        match self.pattern_for(path).filter(|(_, pattern)| text.contains(&*pattern.fixed_string())) {
            None => take(&[]),
            Some(_) if text.len() > MAX_FILE_BYTES => bail!(TooLarge, "an ast pattern takes files of up to 4 MiB"),
            Some((language, pattern)) => take(&parse(text, language)?.root().find_all(pattern).collect::<Vec<_>>()),
        }
    }

    pub fn find(&self, path: &Path, text: &str) -> Result<Vec<usize>> {
        self.with_matches(path, text, |matches| Ok(matches.iter().map(|found| found.range().start).collect()))
    }

    /// The number of matches, and what replaces them.
    pub fn splices(&self, path: &Path, text: &str) -> Result<(usize, Vec<Splice>)> {
        self.with_matches(path, text, |matches| Ok((matches.len(), self.splices_in(0..text.len(), matches, text)?)))
    }

    /// For the outermost matches within `range`. Those inside their variables are replaced too, as in `f(f(1))`.
    fn splices_in(&self, range: Range<usize>, matches: &[Match], text: &str) -> Result<Vec<Splice>> {
        let (mut splices, mut done, mut bytes) = (Vec::new(), range.start, 0);
        let first = matches.partition_point(|found| found.range().start < range.start);
        for (at, found) in matches.iter().enumerate().skip(first).take_while(|(_, it)| it.range().start < range.end) {
            if found.range().start >= done && found.range().end <= range.end {
                let new = self.expand(found, &matches[at + 1..], text)?;
                (done, bytes) = (found.range().end, bytes + new.len());
                splices.push(Splice::new(found.range(), new));
            }
            if bytes > MAX_NEW_BYTES {
                bail!(TooLarge, "the replacements would be over 64 MiB");
            }
        }
        Ok(splices)
    }

    fn expand(&self, found: &Match, later: &[Match], text: &str) -> Result<String> {
        let before = |at: usize| &text[text.floor_char_boundary(at.saturating_sub(4096))..at];
        let indent = last_indent(before(found.range().start));
        let mut new = format!("\n{indent}");
        for part in &self.template {
            let name = match part {
                Part::Text(words) => {
                    new.push_str(&words.replace('\n', &format!("\n{indent}")));
                    continue;
                }
                Part::Variable(name) => name,
            };
            let nodes = found
                .get_env()
                .get_match(name)
                .map_or_else(|| found.get_env().get_multiple_matches(name), |one| vec![one.clone()]);
            let Some((first, last)) = nodes.first().zip(nodes.last()) else { continue };
            let (range, mut taken) = (first.range().start..last.range().end, String::new());
            let mut done = range.start;
            for splice in self.splices_in(range.clone(), later, text)? {
                taken.extend([&text[done..splice.range.start], &splice.text]);
                done = splice.range.end;
            }
            taken.push_str(&text[done..range.end]);
            // A block that moves to another depth takes its lines along, unless some are a string's.
            let is_long_string =
                |node: ast_grep_core::Node<_>| node.kind().contains("string") && node.text().contains('\n');
            if taken.contains('\n') && !nodes.iter().any(|node| node.dfs().any(is_long_string)) {
                taken = taken
                    .replace(&format!("\n{}", last_indent(before(range.start))), &format!("\n{}", last_indent(&new)));
            }
            new.push_str(&taken);
        }
        Ok(new.split_off(1 + indent.len()))
    }
}
