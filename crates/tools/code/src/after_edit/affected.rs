//! Which files an edit may have broken.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use toolrack_api::Result;
use toolrack_api::fs::text::common_ends;
use toolrack_api::fs::{Files, Kind};
use toolrack_syntax::{Language, Outline, Symbol, SymbolKind, is_name_character};

use crate::search::Finder;
use crate::servers::Project;
use crate::source::Source;

/// How many files that use a changed definition are checked.
const MAX_USERS: usize = 20;
/// How many of the files that were last worked on are checked too.
const MAX_RECENT: usize = 6;
const MAX_NAMES: usize = 20;

/// The files to check, as they are now.
pub(super) struct Affected {
    pub sources: Vec<Source>,
    /// How many more use a definition whose signature has changed.
    pub unchecked: usize,
}

/// The names by which other files use what some edits have changed.
#[derive(Default)]
struct Names {
    /// Of definitions that are gone, or have another signature.
    redefined: Vec<String>,
    /// Of those that have changed further in, and any other word that is gone. They count only beside the module's name.
    touched: Vec<String>,
}

/// The edited files, those that use what has changed, and those that were last worked on.
pub(super) fn affected(
    before: &BTreeMap<PathBuf, String>,
    recent: Vec<PathBuf>,
    project: &Project,
    finder: &Finder,
    files: &Files,
) -> Result<Affected> {
    let mut sources = Vec::new();
    let mut names = Names::default();
    for (path, old_text) in before {
        let now = Source::read_if_there(files, path);
        match &now {
            Some(source) => names.add_edit(path, old_text, &source.text),
            None => {
                names.add_edit(path, old_text, "");
                names.redefined.extend(module_name(path).map(String::from));
            }
        }
        sources.extend(now);
    }

    let root = files.scope().place(project.root.clone(), Some(Kind::Directory));
    let users_of = |names: &[String]| -> Result<Vec<Source>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<&str> = names.iter().take(MAX_NAMES).map(String::as_str).collect();
        let mut users = finder.mentions(files, &root, &|path: &Path| project.serves(path), &names)?.sources;
        users.retain(|user| !before.contains_key(&user.path));
        Ok(users)
    };
    let modules: Vec<&str> = before.keys().filter_map(|path| module_name(path)).collect();
    let names_a_module = |user: &Source| modules.iter().any(|module| user.text.contains(module));

    let mut users = users_of(&names.redefined)?;
    // A file that names the module too is far more likely to mean the same thing.
    users.sort_by_cached_key(|user| !names_a_module(user));
    let unchecked = users.len().saturating_sub(MAX_USERS);
    if users.len() < MAX_USERS {
        for user in users_of(&names.touched)? {
            if users.len() < MAX_USERS && names_a_module(&user) && users.iter().all(|known| known.path != user.path) {
                users.push(user);
            }
        }
    }
    sources.extend(users.into_iter().take(MAX_USERS));

    let is_new = |path: &PathBuf| sources.iter().all(|source| source.path != *path);
    let others: Vec<PathBuf> = recent.into_iter().filter(is_new).take(MAX_RECENT).collect();
    sources.extend(others.iter().filter_map(|path| Source::read_if_there(files, path)));
    Ok(Affected { sources, unchecked })
}

/// The name by which other files import this one.
fn module_name(path: &Path) -> Option<&str> {
    match path.file_stem()?.to_str()? {
        "__init__" | "index" | "mod" => path.parent()?.file_name()?.to_str(),
        stem => Some(stem),
    }
}

/// A constructor is called by the name of its type.
fn name_in_use(symbol: &Symbol) -> String {
    let is_constructor = ["__init__", "constructor"].contains(&symbol.name.as_str());
    symbol.containers.last().filter(|_| is_constructor).unwrap_or(&symbol.name).clone()
}

impl Names {
    fn add_edit(&mut self, path: &Path, before: &str, after: &str) {
        let Some(language) = Language::of(path) else { return };
        let (Ok(old), Ok(new)) = (Outline::of(language, before), Outline::of(language, after)) else { return };
        self.add_redefined(&old.symbols, &new.symbols);
        self.add_touched(language, &old.symbols, before, after);
    }

    fn add_redefined(&mut self, old: &[Symbol], new: &[Symbol]) {
        let kept: HashSet<(String, &str)> =
            new.iter().map(|symbol| (symbol.full_name(), symbol.signature.as_str())).collect();
        for symbol in old.iter().filter(|symbol| !symbol.is_local) {
            if !kept.contains(&(symbol.full_name(), symbol.signature.as_str())) {
                self.redefined.push(name_in_use(symbol));
            }
        }

        // A new field, variant or required method can break those who build, match or implement its type.
        let had: HashSet<String> = old.iter().map(Symbol::full_name).collect();
        for symbol in new.iter().filter(|symbol| !symbol.is_local && !had.contains(&symbol.full_name())) {
            if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Declaration) {
                self.redefined.extend(symbol.containers.last().cloned());
            }
        }
        self.redefined.dedup();
    }

    fn add_touched(&mut self, language: Language, old: &[Symbol], before: &str, after: &str) {
        let (start, same_end) = common_ends(before, after);
        let end = before.len() - same_end;
        let line_at = |offset: usize| memchr::memchr_iter(b'\n', &before.as_bytes()[..offset]).count() + 1;
        let (first_line, last_line) = (line_at(start), line_at(end));

        // In the other languages, no type that a caller sees is inferred from a function's body.
        let infers_types = language == Language::Python || language.is_kin_of(Language::JavaScript);
        let is_in_body = |symbol: &Symbol| {
            let head = before.as_bytes().get(symbol.name_range.end..start).unwrap_or_default();
            symbol.kind == SymbolKind::Function && head.contains(&b'{') && last_line <= *symbol.lines.end()
        };
        if !infers_types && old.iter().any(is_in_body) {
            return;
        }

        let is_touched = |symbol: &&Symbol| *symbol.lines.start() <= last_line && first_line <= *symbol.lines.end();
        self.touched.extend(old.iter().filter(|symbol| !symbol.is_local).filter(is_touched).map(name_in_use));

        let words_left: HashSet<&str> = after.split(|c| !is_name_character(c)).collect();
        let changed_lines = before.lines().skip(first_line - 1).take(last_line - first_line + 1);
        for word in changed_lines.flat_map(|line| line.split(|c| !is_name_character(c))) {
            if word.starts_with(|c: char| !c.is_numeric()) && !words_left.contains(word) {
                self.touched.push(word.into());
            }
        }
        self.touched.dedup();
    }
}
