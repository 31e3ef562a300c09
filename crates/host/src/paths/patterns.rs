//! The denied and protected paths: gitignore patterns, anchored at every root.

use std::path::{Path, PathBuf};

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use crate::{Result, error};

pub(super) const DENIED: &[&str] =
    &[".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "~/.ssh", "~/.aws", "~/.gnupg"];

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
pub struct Pattern(pub(crate) String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match GlobBuilder::new(&text).build() {
            _ if text.trim_matches(['!', '/', ' ']).is_empty() => Err("a pattern cannot be empty".into()),
            Ok(_) => Ok(Self(text)),
            Err(error) => Err(error.to_string()),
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
    pub(crate) fn expanded(&self, home: Option<&Path>) -> Option<PathBuf> {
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
pub(crate) struct PatternList {
    lines: Vec<Line>,
    /// Patterns without a slash. Matching only the name keeps a walk fast.
    names: Globs,
    paths: Globs,
    /// For each anchored pattern, the path before its first wildcard, and whether that is all of it.
    pub anchors: Vec<(PathBuf, bool)>,
}

impl PatternList {
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>, roots: &[PathBuf], home: Option<&Path>) -> Result<Self> {
        let (mut lines, mut names, mut paths, mut anchors) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (number, text) in texts.enumerate() {
            let body = text.strip_prefix('!').unwrap_or(text).trim_end_matches('/');
            let mut add = |folder: &Path, rest: &str| {
                let literal: PathBuf =
                    rest.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect();
                anchors.push((super::joined(folder, &literal), literal == Path::new(rest)));
                let glob = format!("{}/{rest}", globset::escape(&crate::sys::slashed(folder)).trim_end_matches('/'));
                paths.push((glob.trim_end_matches('/').to_owned(), number));
            };
            if let Some(rest) = body.strip_prefix("~/") {
                home.into_iter().for_each(|home| add(home, rest));
                // Dotfile managers make ~/.ssh a link to somewhere else.
                home.and_then(|home| crate::canonical(home.join(rest)).ok())
                    .into_iter()
                    .for_each(|real| add(&real, ""));
            } else if let Some((drive, rest)) =
                body.split_at_checked(3).filter(|_| cfg!(windows) && Path::new(body).is_absolute())
            {
                add(Path::new(drive), &rest.replace('\\', "/"));
            } else if let Some(rest) = body.strip_prefix('/') {
                roots.iter().map(AsRef::as_ref).chain([Path::new("/")]).for_each(|root| add(root, rest));
            } else if body.starts_with(".git/") {
                paths.push((format!("**/{body}"), number));
            } else if body.contains('/') {
                roots.iter().for_each(|root| add(root, body.trim_start_matches("./")));
            } else {
                names.push((body.to_owned(), number));
            }
            lines.push(Line { text: text.to_owned(), lifts: text.starts_with('!'), folders_only: text.ends_with('/') });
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
