//! Which files a search looks at.

use std::path::Path;
use std::sync::Arc;

use toolrack_api::fs::{Files, Found, Walk};
use toolrack_api::{Context, Place, Result};
use toolrack_index::{Candidates, GramQuery, Index, Search, Settings};

use super::filter::{Filter, split_literal};

/// The files that one call searches.
pub(crate) struct Tree {
    pub base: Place,
    pub filter: Filter,
    pub walk: Walk,
    index: Arc<Index>,
    settings: Settings,
}

impl Tree {
    pub fn new(cx: &Context, path: Option<&str>, filter: Filter, no_ignore: bool) -> Result<Self> {
        let base = cx.resolve_or_workspace(path)?;
        let mut settings = *cx.settings::<Settings>();
        settings.index &= cx.rack().may_index();
        Ok(Self { base, filter, walk: Walk { no_ignore, ..Walk::default() }, index: cx.rack().state(), settings })
    }

    /// For a glob that may itself say where to look: from the root, from home, or from a parent folder.
    pub fn of_glob(cx: &Context, path: Option<&str>, pattern: &str, no_ignore: bool) -> Result<Self> {
        let (folder, rest) = split_literal(pattern);
        let is_absolute = toolrack_api::fs::is_anchored(folder);
        if !is_absolute && !folder.split('/').any(|part| part == "..") {
            return Self::new(cx, path, Filter::globs(&[pattern.into()])?, no_ignore);
        }
        let folder = path.filter(|_| !is_absolute).map_or(folder.to_owned(), |path| format!("{path}/{folder}"));
        Self::new(cx, Some(&folder), Filter::globs(&[format!("./{rest}")])?, no_ignore)
    }

    pub fn files(&self, files: &Files) -> Result<Vec<Found>> {
        self.candidates(files, &GramQuery::NOTHING).map(|all| all.found)
    }

    /// Like `files`, less some of those that lack the `need`.
    pub fn candidates(&self, files: &Files, need: &GramQuery) -> Result<Candidates> {
        let from_workspace =
            self.base.path().strip_prefix(files.scope().roots().base()).ok().filter(|base| *base != Path::new(""));
        let wanted = &|relative: &Path, kind| self.filter.accepts(relative, kind, from_workspace);
        self.index.walk(
            files,
            self.settings,
            &Search { base: &self.base, walk: self.walk, wanted, endings: &self.filter.endings(), need },
        )
    }

    /// Where the search looked, for a result that found nothing.
    pub fn describe(&self) -> String {
        let named =
            if self.filter.described.is_empty() { String::new() } else { format!(" named {}", self.filter.described) };
        let ignored = if self.walk.no_ignore { "" } else { "git-ignored (no_ignore takes them) and " };
        format!("files{named} in {}; {ignored}denied files were left out", self.base)
    }
}
