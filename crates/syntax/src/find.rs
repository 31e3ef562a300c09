//! Finding symbols by a name as a model writes it: `total`, `Cart.total`, `shop::Cart::total` or `def total()`.

use std::ops::RangeInclusive;
use std::path::Path;

use toolrack_api::{Error, Result, bail, clip, error, nearest};

use crate::{Outline, Symbol, SymbolKind};

const MAX_LISTED: usize = 12;
const MAX_SUGGESTIONS: usize = 3;
/// A name that is less like the wanted one is no suggestion.
const MIN_LIKENESS: f64 = 0.5;
/// They start a path in some language, and name nothing.
const PATH_WORDS: [&str; 4] = ["crate", "self", "super", "this"];

/// The one symbol that a name means.
pub struct Choice<'a> {
    /// The symbol.
    pub symbol: &'a Symbol,
    /// Its lines, with those of the overloads beside it.
    pub lines: RangeInclusive<usize>,
    /// Others that fit the name less well, or that have it too.
    pub others: Vec<&'a Symbol>,
}

/// The names in a query, the outermost first.
fn parts_of(query: &str) -> Vec<&str> {
    let before_arguments = query.split('(').next().unwrap_or_default().trim();
    // What comes before a space is a keyword, as in `class Cart`.
    let path = before_arguments.rsplit(' ').next().unwrap_or_default();
    let mut parts = Vec::new();
    for part in path.split(['.', ':', '/', '#']) {
        let before_generics = if part.starts_with("operator") { part } else { part.split('<').next().unwrap_or(part) };
        if !before_generics.is_empty() {
            parts.push(before_generics);
        }
    }
    parts
}

/// `total`, for `Cart.total`.
pub fn last_part(query: &str) -> &str {
    parts_of(query).pop().unwrap_or_default()
}

/// How well a symbol fits a query. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The query has all its containers.
    Whole,
    Part,
}

fn fit(symbol: &Symbol, query: &str, wanted: &[&str], file: &Path) -> Option<Fit> {
    if symbol.kind == SymbolKind::Heading {
        return fit_of_heading(symbol, query);
    }
    if symbol.name != query && !symbol.name.ends_with(wanted.last()?) {
        return None;
    }
    let mut own: Vec<&str> = symbol.containers.iter().flat_map(|container| parts_of(container)).collect();
    own.extend(parts_of(&symbol.name));
    if own == wanted || symbol.full_name() == query {
        return Some(Fit::Whole);
    }
    if own.ends_with(wanted) {
        return Some(Fit::Part);
    }

    // The query may also name the module, which is the file and its folders.
    let modules = wanted.strip_suffix(&own[..])?;
    let is_in_path = |module: &&str| file.with_extension("").iter().any(|name| name == *module);
    modules.iter().all(|module| PATH_WORDS.contains(module) || is_in_path(module)).then_some(Fit::Whole)
}

/// A heading is named by its title in any case, after those above it if need be: `Install > Linux`.
fn fit_of_heading(symbol: &Symbol, query: &str) -> Option<Fit> {
    let plain = |text: &str| text.replace('`', "").to_lowercase();
    let wanted = plain(query.trim_start_matches('#').trim());
    if plain(&symbol.name) == wanted {
        return Some(Fit::Whole);
    }
    let parent = symbol.containers.last()?;
    let is_named = |separator: &&str| plain(&format!("{parent}{separator}{}", symbol.name)) == wanted;
    [" > ", ".", "/"].iter().any(is_named).then_some(Fit::Whole)
}

/// Of several with one name, that which really defines it has the lowest number.
fn rank(symbol: &Symbol) -> usize {
    match symbol.kind {
        SymbolKind::Impl | SymbolKind::Declaration => 2,
        SymbolKind::Variable => 1,
        _ => 0,
    }
}

impl Outline {
    /// All that fit `query`, the best first. `file` is the text's path.
    pub fn find(&self, query: &str, file: &Path) -> Vec<&Symbol> {
        self.fitting(query, file).into_iter().map(|(_, symbol)| symbol).collect()
    }

    fn fitting(&self, query: &str, file: &Path) -> Vec<(Fit, &Symbol)> {
        let query = query.trim();
        let wanted = parts_of(query);
        let mut found = Vec::new();
        for symbol in &self.symbols {
            if let Some(fit) = fit(symbol, query, &wanted, file) {
                found.push((fit, symbol));
            }
        }
        found.sort_by_key(|(fit, symbol)| (*fit, symbol.is_local, rank(symbol)));
        found
    }

    /// The symbol that `query` means. Fails if there is none, or if several of different names fit equally well.
    pub fn choose(&self, query: &str, file: &Path) -> Result<Choice<'_>> {
        let found = self.fitting(query, file);
        let Some(&(best_fit, best)) = found.first() else { return Err(self.not_found(query)) };

        let is_rival = |&(fit, other): &(Fit, &Symbol)| {
            fit == best_fit && other.is_local == best.is_local && other.containers != best.containers
        };
        if found.iter().any(is_rival) {
            let names: Vec<String> = found.iter().take(MAX_LISTED).map(|(_, symbol)| describe(symbol)).collect();
            bail!(Ambiguous, "{} could be {}; give one of these as symbol", clip(query, 80), names.join(", "));
        }

        let lines = self.lines_with_overloads(best);
        let mut others: Vec<&Symbol> = found.iter().map(|(_, symbol)| *symbol).collect();
        others.retain(|other| !lines.contains(&other.name_line));
        Ok(Choice { symbol: best, lines, others })
    }

    /// Its own lines, and those of the symbols of its name that stand right before and after it.
    fn lines_with_overloads(&self, symbol: &Symbol) -> RangeInclusive<usize> {
        let peers: Vec<&Symbol> = self.symbols.iter().filter(|other| other.depth <= symbol.depth).collect();
        let is_overload = |a: &&Symbol, b: &&Symbol| {
            let is_callable = |one: &Symbol| matches!(one.kind, SymbolKind::Function | SymbolKind::Declaration);
            a.name == b.name && a.containers == b.containers && is_callable(a) && is_callable(b)
        };
        for run in peers.chunk_by(is_overload) {
            if let (Some(first), Some(last)) = (run.first(), run.last())
                && run.iter().any(|other| std::ptr::eq(*other, symbol))
            {
                return *first.lines.start()..=*last.lines.end();
            }
        }
        symbol.lines.clone()
    }

    /// The error for a name that no symbol has, with the nearest ones.
    pub fn not_found(&self, query: &str) -> Error {
        let wanted = if self.language == crate::Language::Markdown { query } else { last_part(query) };
        let mut suggestions = Vec::new();
        for (name, likeness) in nearest::ranked(wanted, self.symbols.iter().map(|symbol| symbol.name.as_str())) {
            if likeness < MIN_LIKENESS || suggestions.len() >= MAX_SUGGESTIONS {
                break;
            }
            for symbol in self.symbols.iter().filter(|symbol| symbol.name == name).take(MAX_SUGGESTIONS) {
                if !suggestions.contains(&symbol.full_name()) {
                    suggestions.push(symbol.full_name());
                }
            }
        }

        let mut message = format!("it defines no {}", clip(query, 80));
        if let Some(line) = self.unparsed_line {
            message += &format!(" that could be parsed (line {line} has a syntax error)");
        }
        if suggestions.is_empty() {
            return error!(NotFound, "{message}; code with action outline lists what it defines");
        }
        error!(NotFound, "{message}. Did you mean {}?", suggestions.join(" or "))
    }
}

fn describe(symbol: &Symbol) -> String {
    let name = match symbol.containers.last() {
        Some(parent) if symbol.kind == SymbolKind::Heading => format!("{parent} > {}", symbol.name),
        _ => symbol.full_name(),
    };
    format!("{name} (line {})", symbol.name_line)
}
