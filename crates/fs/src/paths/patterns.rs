//! Lists of gitignore patterns, anchored at every root, such as the denied and the protected paths.

use std::path::{Path, PathBuf};

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};

use super::joined;
use crate::Folders;
use crate::sys::slashed;
use toolrack_sandbox::is_within;
use toolrack_types::{Error, Result, error};

const IGNORES_CASE: bool = cfg!(any(target_os = "macos", windows));

/// A compiled list, in which the last line that matches decides.
#[derive(Debug)]
pub struct PatternList {
    lines: Vec<Line>,
    /// Patterns without a slash. Matching only the name keeps a walk fast.
    names: Globs,
    paths: Globs,
    anchors: Vec<Anchor>,
}

/// Where an anchored pattern starts.
#[derive(Debug)]
pub struct Anchor {
    /// The path before the pattern's first wildcard.
    pub path: PathBuf,
    /// The pattern has no wildcard, so it names just this path.
    pub is_exact: bool,
}

#[derive(Debug)]
struct Line {
    text: String,
    /// It starts with `!`, and lifts earlier lines.
    is_negated: bool,
    /// It ends with `/`.
    folders_only: bool,
    /// It is one of the defaults for env files.
    is_about_env_files: bool,
}

impl Line {
    fn applies_to(&self, is_folder: bool) -> bool {
        // A folder of just this name is a Python environment.
        let is_for_files_only = self.is_about_env_files && self.text == ".env";
        if is_folder { !is_for_files_only } else { !self.folders_only }
    }
}

impl PatternList {
    /// Compiles the patterns, which start at each of `roots`.
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>, roots: &[PathBuf], folders: &Folders) -> Result<Self> {
        let mut lines = Vec::new();
        let mut names = Vec::new();
        let mut paths = Vec::new();
        let mut anchors = Vec::new();

        for (line, text) in texts.enumerate() {
            let is_negated = text.starts_with('!');
            lines.push(Line {
                text: text.to_owned(),
                is_negated,
                folders_only: text.ends_with('/'),
                is_about_env_files: false,
            });

            let body = text.strip_prefix('!').unwrap_or(text).trim_end_matches('/');
            if body.starts_with(".git/") {
                // These hold in nested repositories too.
                paths.push(LineGlob { glob: format!("**/{body}"), line });
            } else if let Some(anchored) = Anchored::parse(body, roots, folders) {
                for start in anchored.starts_with_link_targets(is_negated, roots) {
                    paths.push(LineGlob { glob: glob_below(&start, anchored.wildcards), line });
                    anchors.push(Anchor { path: start, is_exact: anchored.wildcards.is_empty() });
                }
            } else {
                names.push(LineGlob { glob: body.to_owned(), line });
            }
        }
        Ok(Self { lines, names: Globs::new(&names)?, paths: Globs::new(&paths)?, anchors })
    }

    /// Says that the first `count` lines are the defaults for env files, for which two things differ from gitignore's rules.
    pub(super) fn mark_env_defaults(&mut self, count: usize) {
        for line in self.lines.iter_mut().take(count) {
            line.is_about_env_files = true;
        }
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn anchors(&self) -> &[Anchor] {
        &self.anchors
    }

    /// Whether the entry itself matches, whatever its parents do.
    pub fn matches_entry(&self, path: &Path, is_folder: bool) -> bool {
        self.deciding_line(path, is_folder, true).is_some_and(|index| !self.lines[index].is_negated)
    }

    /// The pattern that covers `path` or a parent. Bare names count only below `root`.
    pub fn covering(&self, path: &Path, is_folder: bool, root: Option<&Path>) -> Option<&str> {
        self.covering_line(path, is_folder, root).map(|line| self.lines[line].text.as_str())
    }

    /// Like `covering`, with the index of the pattern.
    pub(super) fn covering_line(&self, path: &Path, is_folder: bool, root: Option<&Path>) -> Option<usize> {
        for (height, ancestor) in path.ancestors().enumerate() {
            let is_root_or_above = root.is_some_and(|root| is_within(root, ancestor));
            let Some(index) = self.deciding_line(ancestor, is_folder || height > 0, !is_root_or_above) else {
                continue;
            };
            if !self.lines[index].is_negated {
                return Some(index);
            }
            // A template's name lifts only the default for env files, and not the denial of a folder that it is in.
            if !self.lines[index].is_about_env_files {
                return None;
            }
        }
        None
    }

    /// The index of the last line that matches the entry itself.
    fn deciding_line(&self, path: &Path, is_folder: bool, names_count: bool) -> Option<usize> {
        let applies = |&line: &usize| self.lines[line].applies_to(is_folder);

        let mut last = self.paths.matching_lines(path).filter(applies).max();
        if names_count && let Some(name) = path.file_name() {
            let last_by_name = self.names.matching_lines(Path::new(name)).filter(applies).max();
            last = last.max(last_by_name);
        }
        last
    }
}

/// A glob, and the index of the line that it came from.
struct LineGlob {
    glob: String,
    line: usize,
}

#[derive(Debug)]
struct Globs {
    set: GlobSet,
    /// For each glob in the set, the index of its line.
    lines: Vec<usize>,
}

impl Globs {
    fn new(globs: &[LineGlob]) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        let mut lines = Vec::new();
        for LineGlob { glob, line } in globs {
            let glob = GlobBuilder::new(glob).literal_separator(true).case_insensitive(IGNORES_CASE).build();
            set.add(glob.map_err(wrong_pattern)?);
            lines.push(*line);
        }
        Ok(Self { set: set.build().map_err(wrong_pattern)?, lines })
    }

    fn matching_lines(&self, path: &Path) -> impl Iterator<Item = usize> {
        let candidate = Candidate::new(path);
        // Few paths match at all, and that is quicker to ask than which globs do.
        let matches_any = self.set.is_match_candidate(&candidate);
        let hits = if matches_any { self.set.matches_candidate(&candidate) } else { Vec::new() };
        hits.into_iter().map(|hit| self.lines[hit])
    }
}

fn wrong_pattern(cause: globset::Error) -> Error {
    error!(InvalidArguments, "a path pattern in the settings is wrong: {cause}").with_source(cause)
}

/// A pattern with a slash, split before its first part that has a wildcard.
struct Anchored<'a> {
    /// The absolute paths that the parts before the split stand for.
    starts: Vec<PathBuf>,
    wildcards: &'a str,
}

impl<'a> Anchored<'a> {
    /// `None` for a bare name, which matches at any depth.
    fn parse(pattern: &'a str, roots: &[PathBuf], folders: &Folders) -> Option<Self> {
        let (first, mut rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let bases = match first {
            "file_cache_dir" => vec![folders.file_cache()],
            "file_state_dir" => vec![folders.file_state()],
            _ if first == pattern => return None,
            "~" => match &folders.user_home {
                Some(home) => vec![home.clone()],
                None => Vec::new(),
            },
            // A leading slash may mean a root, as in a gitignore file, or an absolute path.
            "" => [roots, &[PathBuf::from("/")]].concat(),
            "." => roots.to_vec(),
            drive if Path::new(pattern).is_absolute() => vec![PathBuf::from(format!("{drive}/"))],
            _ => {
                rest = pattern;
                roots.to_vec()
            }
        };

        let (literal, wildcards) = split_at_wildcard(rest);
        let starts = bases.iter().map(|base| joined(base, Path::new(literal))).collect();
        Some(Self { starts, wildcards })
    }

    /// Each start, followed by where it really is if a link leads elsewhere.
    fn starts_with_link_targets(&self, is_negated: bool, roots: &[PathBuf]) -> Vec<PathBuf> {
        let mut all = Vec::new();
        for start in &self.starts {
            all.push(start.clone());

            // A command could make a link in a root, and have it lift the rule wherever it points.
            let may_follow = !is_negated || !roots.iter().any(|root| start.starts_with(root));
            if may_follow && let Some(real) = behind_links(start) {
                all.push(real);
            }
        }
        all
    }
}

/// The parts of `pattern` before the first that has a wildcard, and the rest.
fn split_at_wildcard(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(['*', '?', '[', '{', '\\']) else { return (pattern, "") };
    match pattern[..wildcard].rfind('/') {
        Some(slash) => (&pattern[..slash], &pattern[slash + 1..]),
        None => ("", pattern),
    }
}

fn glob_below(folder: &Path, wildcards: &str) -> String {
    let folder = globset::escape(&slashed(folder));
    let glob = format!("{}/{wildcards}", folder.trim_end_matches('/'));
    glob.trim_end_matches('/').to_owned()
}

/// Where `path` really is, if it exists and a link leads there. Dotfile managers make ~/.ssh one, for example.
fn behind_links(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().ok()?;
    let real = crate::canonical(path).ok()?;
    if real == path || real.starts_with("/dev") {
        return None;
    }
    Some(real)
}

/// The absolute pattern that `pattern` amounts to, if its start leads through a link.
pub(super) fn pattern_behind_links(pattern: &str, base: &Path, folders: &Folders) -> Option<String> {
    let anchored = Anchored::parse(pattern.trim_end_matches('/'), &[base.to_owned()], folders)?;
    let real = behind_links(anchored.starts.last()?)?;
    Some(glob_below(&real, anchored.wildcards))
}
