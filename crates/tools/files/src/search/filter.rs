//! Which files a search looks at.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use toolrack_core::{Context, Place, Result, clip, error};
use toolrack_host::{Files, Found, Kind, Walk};

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Globs: one without a slash matches a name at any depth, any other the path below the folder searched.
#[derive(Default)]
struct Globs {
    names: GlobSet,
    paths: GlobSet,
}

impl Globs {
    fn new(patterns: &[&str]) -> Result<Self> {
        let bad = |error: globset::Error| {
            error!(InvalidArguments, "{}; a glob looks like *.rs or src/**/*.{{ts,tsx}}", clip(&error.to_string(), 300))
        };
        let (mut names, mut paths) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for pattern in patterns {
            let by_name = Some(pattern.strip_prefix("**/").unwrap_or(pattern)).filter(|name| !name.contains('/'));
            let below = if pattern.ends_with('/') { "**" } else { "" };
            let text = by_name.map_or_else(
                || format!("{}{below}", pattern.trim_start_matches("./").trim_start_matches('/')),
                Into::into,
            );
            let glob = GlobBuilder::new(&text).literal_separator(true).build().map_err(bad)?;
            if by_name.is_some() { &mut names } else { &mut paths }.add(glob);
        }
        Ok(Self { names: names.build().map_err(bad)?, paths: paths.build().map_err(bad)? })
    }

    fn is_empty(&self) -> bool {
        self.names.is_empty() && self.paths.is_empty()
    }

    /// Models also write a glob from the workspace when they have named a folder in it.
    fn matches(&self, relative: &Path, base: Option<&Path>) -> bool {
        (!self.names.is_empty() && relative.file_name().is_some_and(|name| self.names.is_match(name)))
            || (!self.paths.is_empty()
                && (self.paths.is_match(relative) || base.is_some_and(|base| self.paths.is_match(base.join(relative)))))
    }
}

/// A test on the names of files.
#[derive(Default)]
pub(crate) struct Filter {
    include: Globs,
    exclude: Globs,
    /// The folders that the one glob starts with; no others need be entered.
    within: Option<PathBuf>,
    regex: Option<regex::Regex>,
    described: String,
}

impl Filter {
    /// A pattern that starts with `!` excludes.
    pub fn globs(patterns: &[String]) -> Result<Self> {
        let meant: Vec<String> = patterns.iter().flat_map(|pattern| readings(pattern.trim())).collect();
        let given = || meant.iter().map(String::as_str).filter(|pattern| !pattern.is_empty());
        let include: Vec<_> = given().filter(|pattern| !pattern.starts_with('!')).collect();
        let exclude: Vec<_> = given().filter_map(|pattern| pattern.strip_prefix('!')).collect();
        let within = if let [only] = include[..] {
            Some(split_literal(only.trim_start_matches("./").trim_start_matches('/')).0.into())
        } else {
            None
        };
        let described = clip(&patterns.join(" "), 200).into();
        Ok(Self { include: Globs::new(&include)?, exclude: Globs::new(&exclude)?, within, regex: None, described })
    }

    /// Matches the name, or the path if the pattern has a slash.
    pub fn regex(pattern: &str) -> Result<Self> {
        let regex = regex::Regex::new(pattern).map_err(|error| super::bad_regex(error, "leave out regex"))?;
        Ok(Self { regex: Some(regex), described: clip(pattern, 200).into(), ..Self::default() })
    }

    fn accepts(&self, relative: &Path, kind: Kind, base: Option<&Path>) -> bool {
        if self.exclude.matches(relative, base) {
            return false;
        }
        if kind == Kind::Directory {
            let leads_there = |within: &Path, path: &Path| path.starts_with(within) || within.starts_with(path);
            return self.within.as_ref().is_none_or(|within| {
                leads_there(within, relative) || base.is_some_and(|base| leads_there(within, &base.join(relative)))
            });
        }
        match &self.regex {
            Some(regex) if regex.as_str().contains('/') => regex.is_match(&relative.to_string_lossy()),
            Some(regex) => relative.file_name().is_some_and(|name| regex.is_match(&name.to_string_lossy())),
            None => self.include.is_empty() || self.include.matches(relative, base),
        }
    }
}

/// A pattern, and what else a model may mean by it: a list with commas, or a folder such as `[id]`.
fn readings(pattern: &str) -> Vec<String> {
    let listed = pattern
        .split(',')
        .filter(|_| pattern.contains(',') && !pattern.contains(['{', '[']))
        .map(|one| one.trim().to_owned());
    let bracketed =
        (pattern.contains('[') && !pattern.contains('\\')).then(|| pattern.replace('[', "\\[").replace(']', "\\]"));
    [pattern.to_owned()].into_iter().chain(listed).chain(bracketed).collect()
}

/// Splits a glob into the folders before its first wildcard, and the rest.
fn split_literal(pattern: &str) -> (&str, &str) {
    let literal = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1))
}

/// The files that one call searches.
pub(crate) struct Tree {
    pub base: Place,
    pub filter: Filter,
    pub walk: Walk,
}

impl Tree {
    pub fn new(cx: &Context, path: Option<&str>, filter: Filter, no_ignore: bool) -> Result<Self> {
        let base = cx.resolve(path.filter(|path| !path.is_empty()).unwrap_or("."))?;
        Ok(Self { base, filter, walk: Walk { no_ignore, ..Walk::default() } })
    }

    /// For a glob that may itself say where to look: from the root, from home, or from a parent folder.
    pub fn of_glob(cx: &Context, path: Option<&str>, pattern: &str, no_ignore: bool) -> Result<Self> {
        let (folder, rest) = split_literal(pattern);
        let is_absolute = ["/", "~/", "file://", "workspace_dir/", "file_cache_dir/", "file_state_dir/"]
            .iter()
            .any(|start| folder.starts_with(start));
        if !is_absolute && !folder.split('/').any(|part| part == "..") {
            return Self::new(cx, path, Filter::globs(&[pattern.into()])?, no_ignore);
        }
        let folder = path.filter(|_| !is_absolute).map_or(folder.to_owned(), |path| format!("{path}/{folder}"));
        Self::new(cx, Some(&folder), Filter::globs(&[format!("./{rest}")])?, no_ignore)
    }

    pub fn files(&self, files: &Files) -> Result<Vec<Found>> {
        let from_workspace =
            self.base.path().strip_prefix(files.scope().roots().base()).ok().filter(|base| *base != Path::new(""));
        files.walk(&self.base, self.walk, &|relative, kind| self.filter.accepts(relative, kind, from_workspace))
    }

    /// Where the search looked, for a result that found nothing.
    pub fn describe(&self) -> String {
        let named =
            if self.filter.described.is_empty() { String::new() } else { format!(" named {}", self.filter.described) };
        let ignored = if self.walk.no_ignore { "" } else { "git-ignored (no_ignore takes them) and " };
        format!("files{named} in {}; {ignored}denied files were left out", self.base)
    }
}
