//! Choosing files by their names.

use std::path::{Path, PathBuf};

use toolrack_api::fs::{Ending, Kind};
use toolrack_api::{Result, clip};

use super::globs::{Globs, WILDCARDS};

/// A test on the names of files.
#[derive(Default)]
pub(crate) struct Filter {
    include: Globs,
    exclude: Globs,
    /// The folders that the one glob starts with; no others need be entered.
    within: Option<PathBuf>,
    regex: Option<regex::Regex>,
    pub described: String,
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

    pub fn endings(&self) -> Vec<Ending> {
        self.include.endings()
    }

    pub fn accepts(&self, relative: &Path, kind: Kind, base: Option<&Path>) -> bool {
        if self.exclude.matches(relative, base) {
            return false;
        }
        if kind == Kind::Directory {
            let leads_there = |within: &Path, path: &Path| path.starts_with(within) || within.starts_with(path);
            return self.within.as_ref().filter(|within| !within.as_os_str().is_empty()).is_none_or(|within| {
                leads_there(within, relative) || base.is_some_and(|base| leads_there(within, &base.join(relative)))
            });
        }
        match &self.regex {
            Some(regex) if regex.as_str().contains('/') => regex.is_match(&toolrack_api::fs::slashed(relative)),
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
pub(super) fn split_literal(pattern: &str) -> (&str, &str) {
    let literal = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1))
}
