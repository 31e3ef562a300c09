//! The denied and protected paths: gitignore patterns, anchored at every root.

use std::path::{Path, PathBuf};

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use toolrack_types::plain_pattern;

use crate::Folders;
use crate::sys::slashed;
use toolrack_types::{Result, error};

/// The stores in `credentials` are denied too.
pub(super) const DENIED: &[&str] = &[".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template"];

/// Whatever makes git run a program later, outside any sandbox.
pub(super) const PROTECTED: &[&str] = &[
    ".git/hooks",
    ".git/config",
    ".git/config.worktree",
    ".git/commondir",
    ".git/modules/**/hooks",
    ".git/modules/**/config",
    ".git/worktrees/*/config.worktree",
    ".git/worktrees/*/commondir",
];

/// The `[files]` settings.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PathRules {
    /// Patterns that no tool may read or write, added to the defaults.
    pub deny_paths: Vec<Pattern>,
    /// Patterns that may be read but not written, added to the defaults.
    pub protected_paths: Vec<Pattern>,
    /// More folders that may be read.
    pub read_roots: Vec<Folder>,
    /// More folders that may be read and written, like `--root`.
    pub roots: Vec<Folder>,
}

/// A well-formed gitignore pattern.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().strip_prefix('!') {
            Some(lifted) => Ok(Self(format!("!{}", plain_pattern(lifted)?))),
            None => plain_pattern(&text).map(Self),
        }
    }
}

/// An absolute folder, or one under `~/`. A relative one would mean something else in each workspace.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Folder(String);

impl TryFrom<String> for Folder {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if Path::new(&text).is_absolute() || Path::new(&text).starts_with("~") {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} must be an absolute path or start with ~/"))
        }
    }
}

impl Folder {
    /// The absolute path, unless it needs a home folder and there is none.
    pub fn expanded(&self, home: Option<&Path>) -> Option<PathBuf> {
        let path = Path::new(&self.0);
        Some(
            path.strip_prefix("~").map_or(Some(path.to_owned()), |rest| Some(home?.join(rest)))?.components().collect(),
        )
    }

    pub(crate) fn real(&self, home: Option<&Path>) -> Option<PathBuf> {
        super::real_path(&self.expanded(home)?).ok()
    }
}

#[derive(Debug)]
struct Line {
    text: String,
    lifts: bool,
    folders_only: bool,
}

/// Globs, each with the line that it came from.
#[derive(Debug)]
struct Globs(GlobSet, Vec<usize>);

impl Globs {
    fn new(globs: Vec<(String, usize)>) -> Result<Self> {
        let bad = |error| error!(InvalidArguments, "a path pattern in the settings is wrong: {error}");
        let mut set = GlobSetBuilder::new();
        for (glob, _) in &globs {
            let folds_case = cfg!(any(target_os = "macos", windows));
            set.add(GlobBuilder::new(glob).literal_separator(true).case_insensitive(folds_case).build().map_err(bad)?);
        }
        Ok(Self(set.build().map_err(bad)?, globs.into_iter().map(|(_, line)| line).collect()))
    }

    fn lines(&self, path: &Path) -> impl Iterator<Item = usize> {
        let candidate = Candidate::new(path);
        let hits =
            if self.0.is_match_candidate(&candidate) { self.0.matches_candidate(&candidate) } else { Vec::new() };
        hits.into_iter().map(|hit| self.1[hit])
    }
}

/// A compiled list, in which the last line that matches decides.
#[derive(Debug)]
pub struct PatternList {
    lines: Vec<Line>,
    /// Patterns without a slash. Matching only the name keeps a walk fast.
    names: Globs,
    paths: Globs,
    /// For each anchored pattern, the path before its first wildcard, and whether that is all of it.
    pub anchors: Vec<(PathBuf, bool)>,
}

/// The parts of `pattern` before the first that has a wildcard, and the rest.
fn split_at_wildcard(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(['*', '?', '[', '{', '\\']) else { return (pattern, "") };
    match pattern[..wildcard].rfind('/') {
        Some(slash) => (&pattern[..slash], &pattern[slash + 1..]),
        None => ("", pattern),
    }
}

fn glob_below(folder: &Path, rest: &str) -> String {
    let glob = format!("{}/{rest}", globset::escape(&slashed(folder)).trim_end_matches('/'));
    glob.trim_end_matches('/').to_owned()
}

/// The folders in which a pattern starts, and the pattern from there. `None` for a name, which matches at any depth.
fn starts<'a>(pattern: &'a str, roots: &[PathBuf], folders: &Folders) -> Option<(Vec<PathBuf>, &'a str)> {
    let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    Some(match first {
        "file_cache_dir" => (vec![folders.file_cache()], rest),
        "file_state_dir" => (vec![folders.file_state()], rest),
        _ if first == pattern => return None,
        "~" => (folders.user_home.iter().cloned().collect(), rest),
        "" => ([roots, &["/".into()]].concat(), rest),
        "." => (roots.to_vec(), rest),
        drive if Path::new(pattern).is_absolute() => (vec![format!("{drive}/").into()], rest),
        _ => (roots.to_vec(), pattern),
    })
}

/// Where `path` really is, if it exists and a link leads there. Dotfile managers make ~/.ssh one, for example.
fn behind_links(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().ok()?;
    crate::canonical(path).ok().filter(|real| real != path && !real.starts_with("/dev"))
}

/// The absolute pattern that `pattern` amounts to, if its start leads through a link.
pub(super) fn pattern_behind_links(pattern: &str, base: &Path, folders: &Folders) -> Option<String> {
    let (bases, rest) = starts(pattern.trim_end_matches('/'), &[base.to_owned()], folders)?;
    let (literal, wild) = split_at_wildcard(rest);
    Some(glob_below(&behind_links(&super::joined(bases.last()?, Path::new(literal)))?, wild))
}

impl PatternList {
    /// Compiles the patterns, which start at each of `roots`.
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>, roots: &[PathBuf], folders: &Folders) -> Result<Self> {
        let mut lines = Vec::new();
        let mut names = Vec::new();
        let mut paths = Vec::new();
        let mut anchors = Vec::new();
        for (number, text) in texts.enumerate() {
            let lifts = text.starts_with('!');
            lines.push(Line { text: text.to_owned(), lifts, folders_only: text.ends_with('/') });
            let body = text.strip_prefix('!').unwrap_or(text).trim_end_matches('/');
            if body.starts_with(".git/") {
                paths.push((format!("**/{body}"), number));
                continue;
            }
            let Some((bases, rest)) = starts(body, roots, folders) else {
                names.push((body.to_owned(), number));
                continue;
            };
            let (literal, wild) = split_at_wildcard(rest);
            for base in bases {
                let start = super::joined(&base, Path::new(literal));
                // A command could make a link in a root, and have it lift the rule wherever it points.
                let may_follow = !lifts || !roots.iter().any(|root| start.starts_with(root));
                let real = behind_links(&start).filter(|_| may_follow);
                for start in [start].into_iter().chain(real) {
                    paths.push((glob_below(&start, wild), number));
                    anchors.push((start, wild.is_empty()));
                }
            }
        }
        Ok(Self { lines, names: Globs::new(names)?, paths: Globs::new(paths)?, anchors })
    }

    fn deciding(&self, path: &Path, is_folder: bool, by_name: bool) -> Option<&Line> {
        let name = path.file_name().filter(|_| by_name);
        let named = name.into_iter().flat_map(|name| self.names.lines(Path::new(name)));
        let last =
            named.chain(self.paths.lines(path)).filter(|&line| is_folder || !self.lines[line].folders_only).max();
        last.map(|line| &self.lines[line])
    }

    /// Whether the entry itself matches, whatever its parents do.
    pub fn matches_entry(&self, path: &Path, is_folder: bool) -> bool {
        self.deciding(path, is_folder, true).is_some_and(|line| !line.lifts)
    }

    /// The pattern that covers `path` or a parent. Bare names count only below `root`.
    pub fn covering(&self, path: &Path, is_folder: bool, root: Option<&Path>) -> Option<&str> {
        let line = path.ancestors().enumerate().find_map(|(height, step)| {
            self.deciding(step, is_folder || height > 0, root.is_none_or(|root| !root.starts_with(step)))
        })?;
        (!line.lifts).then_some(&line.text)
    }
}
