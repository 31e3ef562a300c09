//! From `path`, `symbol` and `line` to one identifier in one file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Error, Place, Result, bail, clip, error};
use toolrack_syntax::{Language, Outline, Symbol, SymbolKind, is_name_character, last_part};

use crate::parallel::map_all;
use crate::search::Finder;
use crate::source::Source;

const MAX_LISTED: usize = 12;

/// How a call points at something.
#[derive(Clone)]
pub(crate) struct Address {
    /// A file, or a folder in which to look for `symbol`.
    pub place: Place,
    pub symbol: Option<String>,
    pub line: Option<usize>,
    /// From 1. Other agents' tools give it in place of `symbol`.
    pub column: Option<usize>,
}

/// One identifier.
#[derive(Clone)]
pub(crate) struct Target {
    pub source: Arc<Source>,
    pub range: Range<usize>,
    /// What it defines, if the outline has that.
    pub symbol: Option<Symbol>,
    /// The call's `symbol`, if that says what the name is in, and only a server can tell whether that is so.
    pub unconfirmed: Option<String>,
}

impl Target {
    fn of_symbol(source: &Arc<Source>, symbol: &Symbol) -> Self {
        Self {
            source: source.clone(),
            range: symbol.name_range.clone(),
            symbol: Some(symbol.clone()),
            unconfirmed: None,
        }
    }

    /// The symbol whose name starts at this offset.
    pub fn defined_at(source: Source, offset: usize) -> Option<Self> {
        let outline = source.outline().ok()?;
        let symbol = outline.symbols.iter().find(|symbol| symbol.name_range.start == offset)?;
        Some(Self::of_symbol(&Arc::new(source), symbol))
    }

    /// False if it is a symbol that `query` does not mean.
    pub fn is_defined_as(&self, query: &str) -> bool {
        let (Some(_), Ok(outline)) = (&self.symbol, self.source.outline()) else { return true };
        outline.find(query, &self.source.path).iter().any(|symbol| symbol.name_range == self.range)
    }

    /// With the word that it is reached through, as in `cart.total`.
    fn as_written(&self) -> &str {
        let before = &self.source.text[..self.range.start];
        let Some(owner) = before.strip_suffix('.').or(before.strip_suffix("->")) else { return self.name() };
        let start = owner.trim_end_matches(['(', ')']).trim_end_matches(is_name_character).len();
        &self.source.text[start..self.range.end]
    }

    pub fn name(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    pub fn line(&self) -> usize {
        self.source.line_of(self.range.start)
    }

    /// `Cart.total (shop.py:2)`.
    pub fn label(&self) -> String {
        let name = self.symbol.as_ref().map_or_else(|| clip(self.as_written(), 80).into(), Symbol::full_name);
        format!("{name} ({}:{})", self.source.shown, self.line())
    }

    /// Whether it is reached through something else, as in `cart.total`.
    fn is_member(&self) -> bool {
        let before = &self.source.text[..self.range.start];
        before.ends_with('.') || before.ends_with("->")
    }

    fn is_member_of_self(&self) -> bool {
        ["self.", "this.", "this->", "cls."].iter().any(|owner| self.as_written().starts_with(owner))
    }

    /// As `n` does in `g(n=1)` and `{ n: 1 }`, where it is no variable of the function.
    fn looks_like_keyword(&self) -> bool {
        let before = self.source.text[..self.range.start].trim_end();
        let after = self.source.text[self.range.end..].trim_start_matches(' ');
        let is_keyword = before.ends_with(['(', ',']) && after.starts_with('=') && !after.starts_with("==");
        is_keyword || (before.ends_with(['{', ',']) && after.starts_with(':') && !after.starts_with(":="))
    }

    /// The line on which its own scope has `name` already.
    pub fn line_of_namesake(&self, name: &str) -> Option<usize> {
        let outline = self.source.outline().ok()?;
        if let Some(own) = &self.symbol {
            let is_rival =
                |other: &&Symbol| other.name == name && other.containers == own.containers && other.kind == own.kind;
            return Some(outline.symbols.iter().find(is_rival)?.name_line);
        }
        let function = outline.symbol_at(self.line()).filter(|symbol| symbol.kind == SymbolKind::Function)?;
        if self.is_member() || self.looks_like_keyword() {
            return None;
        }
        let lines_with = |name: &str| {
            let uses = self.source.uses_of(name).ok()?.into_iter().map(|range| Self { range, ..self.clone() });
            let variables = uses.filter(|one| !one.is_member() && !one.looks_like_keyword());
            let lines: Vec<usize> =
                variables.map(|one| one.line()).filter(|line| function.lines.contains(line)).collect();
            Some(*lines.first()?..=*lines.last()?)
        };
        // Those of two loops, one after the other, do not meet.
        let (own, other) = (lines_with(self.name())?, lines_with(name)?);
        (own.start() <= other.end() && other.start() <= own.end()).then_some(*other.start())
    }
}

/// The symbols that have a name, in all files.
pub(crate) struct Definitions {
    /// The likeliest first.
    pub targets: Vec<Target>,
    /// How many files mention the name and were not looked into.
    pub left_out: usize,
}

/// `kin` narrows it to the languages that can use each other's names.
pub(crate) fn definitions_by_name(
    query: &str,
    base: &Place,
    kin: Option<Language>,
    finder: &Finder,
    files: &Files,
) -> Result<Definitions> {
    let is_wanted = |path: &Path| {
        Language::of(path).is_some_and(|own| own != Language::Markdown && kin.is_none_or(|kin| kin.is_kin_of(own)))
    };
    let name = last_part(query);
    if name.is_empty() {
        bail!(InvalidArguments, "symbol is a name, such as Cart.total");
    }
    let mentions = finder.mentions(files, base, &is_wanted, &[name])?;
    let mut sources: Vec<Arc<Source>> = mentions.sources.into_iter().map(Arc::new).collect();
    // What it is in must be named in the file, or by its path.
    if let Some(outer) = Some(last_part(outer_part(query))).filter(|outer| !outer.is_empty()) {
        let is_keyword = ["crate", "self", "super", "this"].contains(&outer);
        sources.retain(|source| {
            is_keyword || source.text.contains(outer) || source.path.to_string_lossy().contains(outer)
        });
    }

    let by_file = map_all(&sources, files.cancel(), |source| {
        let outline = source.outline().ok()?;
        let found = outline.find(query, &source.path);
        Some(found.into_iter().map(|symbol| Target::of_symbol(source, symbol)).collect::<Vec<_>>())
    })?;
    let left_out = mentions.left_out + sources.len() - by_file.len();
    let mut targets: Vec<Target> = by_file.into_iter().flatten().collect();
    targets.sort_by_key(unlikeliness);
    Ok(Definitions { targets, left_out })
}

/// `Cart.`, for `Cart.total`.
fn outer_part(query: &str) -> &str {
    let path = query.split('(').next().unwrap_or_default();
    path.rsplit_once(last_part(query)).map_or("", |(outer, _)| outer.rsplit(' ').next().unwrap_or_default())
}

/// Of several symbols with one name, a person means one with the lowest of these.
fn unlikeliness(target: &Target) -> (bool, bool) {
    let Some(symbol) = &target.symbol else { return (true, true) };
    (symbol.is_local, matches!(symbol.kind, SymbolKind::Impl | SymbolKind::Declaration))
}

impl Address {
    pub fn is_folder(&self) -> bool {
        self.place.kind() == Some(Kind::Directory)
    }

    /// All that it may mean. There is at least one, and all are in one file.
    pub async fn find_all(self, cx: &Context) -> Result<Vec<Target>> {
        let finder = Finder::of(cx);
        let targets = cx.with_files(move |files| self.targets(&finder, files)).await?;
        if targets.iter().any(|target| target.source.path != targets[0].source.path) {
            return Err(ambiguity(&targets));
        }
        Ok(targets)
    }

    /// Fails unless it means just one thing.
    pub async fn find_one(self, cx: &Context) -> Result<Target> {
        let is_by_line = self.symbol.is_none();
        let mut targets = self.find_all(cx).await?;
        // A line that defines something stands for that.
        if is_by_line && targets.first().is_some_and(|first| first.symbol.is_some()) {
            targets.truncate(1);
        }
        if targets.len() > 1 {
            return Err(ambiguity(&targets));
        }
        match targets.pop() {
            Some(target) => Ok(target),
            None => bail!(NotFound, "there is no name there"),
        }
    }

    fn targets(&self, finder: &Finder, files: &Files) -> Result<Vec<Target>> {
        if self.is_folder() {
            let Some(query) = &self.symbol else { bail!(InvalidArguments, "give symbol, or a file as path with line") };
            return best_definitions(query, &self.place, None, finder, files);
        }

        let source = Arc::new(Source::read(files, &self.place)?);
        let outline = if Language::of(&source.path).is_some() { Some(source.outline()?) } else { None };
        let file = InFile { source, outline };
        let query = match (&self.symbol, self.line) {
            (symbol, Some(line)) => return file.on_line(symbol.as_deref(), line, self.column),
            (Some(query), None) => query,
            (None, None) => bail!(InvalidArguments, "give symbol, such as Cart.total, or line"),
        };
        let found = file.by_name(query)?;
        if !found.is_empty() {
            return Ok(found);
        }

        // A model often names the file in which it has seen a use.
        let root = files.scope().root_of(&file.source.path).unwrap_or(files.scope().roots().base());
        let root = files.scope().place(root.into(), Some(Kind::Directory));
        let is_used_here = !file.source.uses_of(last_part(query))?.is_empty();
        match &file.outline {
            Some(outline) if !is_used_here => Err(outline.not_found(query).within(&self.place)),
            _ => best_definitions(query, &root, Language::of(&file.source.path), finder, files),
        }
    }
}

fn ambiguity(targets: &[Target]) -> Error {
    let labels: Vec<String> = targets.iter().take(MAX_LISTED).map(Target::label).collect();
    error!(Ambiguous, "it could be {}; give the path, symbol and line of one", labels.join(", "))
}

fn best_definitions(
    query: &str,
    base: &Place,
    kin: Option<Language>,
    finder: &Finder,
    files: &Files,
) -> Result<Vec<Target>> {
    let mut targets = definitions_by_name(query, base, kin, finder, files)?.targets;
    let Some(best) = targets.first().map(unlikeliness) else {
        bail!(NotFound, "nothing in {base} defines {}; give the path and line of a use, or try grep", clip(query, 80));
    };
    targets.retain(|target| unlikeliness(target) == best);
    // Overloads are one thing.
    targets.dedup_by_key(|target| (target.source.path.clone(), target.symbol.as_ref().map(Symbol::full_name)));
    Ok(targets)
}

struct InFile {
    source: Arc<Source>,
    outline: Option<Outline>,
}

impl InFile {
    fn target_at(&self, range: Range<usize>) -> Target {
        let mut symbols = self.outline.iter().flat_map(|outline| &outline.symbols);
        let symbol = symbols.find(|symbol| symbol.name_range == range).cloned();
        Target { source: self.source.clone(), range, symbol, unconfirmed: None }
    }

    fn is_written_as(&self, range: &Range<usize>, query: &str) -> bool {
        self.source.text[..range.end].ends_with(query.trim_end_matches("()"))
    }

    fn on_line(&self, query: Option<&str>, line: usize, column: Option<usize>) -> Result<Vec<Target>> {
        let source = &self.source;
        if !(1..=source.line_count()).contains(&line) {
            bail!(InvalidArguments, "{} has lines 1 to {}", source.shown, source.line_count());
        }
        let names = source.names(source.line_range(line))?;
        let mut targets: Vec<Target> = names.into_iter().take(1000).map(|range| self.target_at(range)).collect();

        if let Some(column) = column {
            let line_start = source.line_range(line).start;
            let column_of = |offset: usize| source.text[line_start..offset].chars().count() + 1;
            let is_there =
                |target: &&Target| (column_of(target.range.start)..=column_of(target.range.end)).contains(&column);
            if let Some(target) = targets.iter().find(is_there).filter(|_| query.is_none()) {
                return Ok(vec![target.clone()]);
            }
        }
        let Some(query) = query else {
            targets.sort_by_key(|target| target.symbol.is_none());
            let mut seen = Vec::new();
            targets.retain(|target| {
                let is_new = !seen.contains(&target.name().to_owned());
                seen.push(target.name().to_owned());
                is_new
            });
            if targets.is_empty() {
                bail!(NotFound, "line {line} of {} has no name: {}", source.shown, source.shown_line(line));
            }
            return Ok(targets);
        };

        // In `self.rate = rate`, `rate` means the second and `self.rate` the first.
        let name = last_part(query);
        targets.retain(|target| target.name() == name);
        let is_meant_symbol = |target: &Target| target.symbol.is_some() && target.is_defined_as(query);
        let unlikeliness = |target: &Target| {
            (!is_meant_symbol(target), !self.is_written_as(&target.range, query), target.is_member() == (name == query))
        };
        let best = targets.iter().map(unlikeliness).min();
        targets.retain(|target| Some(unlikeliness(target)) == best);
        // In `a.run(); b.run()` they may be two things.
        targets.sort_by(|a, b| a.as_written().cmp(b.as_written()));
        targets.dedup_by(|a, b| a.as_written() == b.as_written());
        for target in targets.iter_mut().filter(|target| !self.is_written_as(&target.range, query)) {
            target.unconfirmed = Some(query.into());
        }
        if targets.is_empty() {
            let around = self.outline.iter().flat_map(|outline| outline.find(query, &source.path));
            targets.extend(
                around.filter(|symbol| symbol.lines.contains(&line)).map(|symbol| Target::of_symbol(source, symbol)),
            );
        }
        if targets.is_empty() {
            let uses = source.uses_of(name)?;
            let lines: Vec<String> =
                uses.iter().take(MAX_LISTED).map(|found| source.line_of(found.start).to_string()).collect();
            let lines = if lines.is_empty() { "none".into() } else { lines.join(", ") };
            bail!(NotFound, "line {line} of {} has no {}; the lines that do: {lines}", source.shown, clip(name, 80));
        }
        Ok(targets)
    }

    /// What the file defines under this name, or else its uses. It is empty if another file must be meant.
    fn by_name(&self, query: &str) -> Result<Vec<Target>> {
        let source = &self.source;
        let name = last_part(query);
        let mut uses = source.uses_of(name)?;

        if let Some(outline) = &self.outline {
            if !outline.find(query, &source.path).is_empty() {
                let choice = outline.choose(query, &source.path).map_err(|error| error.within(&source.shown))?;
                return Ok(vec![Target::of_symbol(source, choice.symbol)]);
            }
            // `Cart.total.rate` is a name inside a symbol.
            if !outline.find(outer_part(query), &source.path).is_empty() {
                let choice =
                    outline.choose(outer_part(query), &source.path).map_err(|error| error.within(&source.shown))?;
                if let Some(own) = self.own_name_of(choice.symbol, &uses) {
                    return Ok(vec![own]);
                }
            }
        }
        uses.retain(|found| self.is_written_as(found, query));
        Ok(self.distinct(uses, name == query))
    }

    /// The first of `uses` that is a variable of this function, or a member of this class. Others only have that name.
    fn own_name_of(&self, container: &Symbol, uses: &[Range<usize>]) -> Option<Target> {
        let inside = uses.iter().filter(|found| container.lines.contains(&self.source.line_of(found.start)));
        let inside: Vec<Target> = inside.map(|found| self.target_at(found.clone())).collect();
        let mut variables =
            inside.iter().filter(|target| container.kind == SymbolKind::Function && !target.is_member());
        // A parameter with a default looks like a keyword too.
        let variable = variables.clone().find(|target| !target.looks_like_keyword()).or_else(|| variables.next());
        variable.or_else(|| inside.iter().find(|target| target.is_member_of_self())).cloned()
    }

    /// The first use, and each later one that may well be of another thing with the same name.
    fn distinct(&self, uses: Vec<Range<usize>>, is_bare_name: bool) -> Vec<Target> {
        let function_at = |target: &Target| {
            let symbol = self.outline.as_ref()?.symbol_at(target.line())?;
            (symbol.kind == SymbolKind::Function).then(|| symbol.lines.clone())
        };
        let mut targets: Vec<Target> = Vec::new();
        for range in uses {
            let target = Target { source: self.source.clone(), range, symbol: None, unconfirmed: None };
            let covers = |earlier: &Target| {
                let is_in_scope = function_at(earlier).is_none_or(|lines| lines.contains(&target.line()));
                is_in_scope && !(is_bare_name && (earlier.is_member() || target.is_member()))
            };
            if targets.len() <= MAX_LISTED && !targets.iter().any(covers) {
                targets.push(target);
            }
        }
        targets
    }
}
