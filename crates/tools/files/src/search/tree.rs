//! Which files a search looks at.

use std::path::Path;
use std::sync::Arc;

use toolrack_api::fs::{Files, Found, Walk, is_anchored};
use toolrack_api::{Context, Place, Result};
use toolrack_index::{Candidates, GramQuery, Index, Search, Settings};

use super::filter::Filter;
use super::globs::split_literal_folders;

/// The files that one call searches.
pub(crate) struct Tree {
    /// The folder, or single file, to search.
    pub base: Place,
    pub walk: Walk,
    filter: Filter,
    index: Arc<Index>,
    settings: Settings,
}

impl Tree {
    /// It leaves out what git ignores, unless `walk` is changed to say otherwise.
    pub fn new(cx: &Context, path: Option<&str>, filter: Filter) -> Result<Self> {
        let base = cx.resolve_or_workspace(path)?;

        let mut settings = *cx.settings::<Settings>();
        if cx.view().option("no_index").is_some() {
            settings.index = false;
        }
        Ok(Self { base, walk: Walk::default(), filter, index: cx.shared_state(), settings })
    }

    /// For a glob that may itself say where to look: from the root, from home, or from a parent folder.
    pub fn of_glob(cx: &Context, path: Option<&str>, pattern: &str) -> Result<Self> {
        let (folder, rest) = split_literal_folders(pattern);
        let is_absolute = is_anchored(folder);
        let goes_up = folder.split('/').any(|part| part == "..");
        if !is_absolute && !goes_up {
            return Self::new(cx, path, Filter::globs(&[pattern.into()])?);
        }

        let base = match path {
            Some(path) if !is_absolute => format!("{path}/{folder}"),
            _ => folder.to_owned(),
        };
        let filter = Filter::globs(&[format!("./{rest}")])?;
        Self::new(cx, Some(&base), filter)
    }

    /// Sorted by path.
    pub fn files(&self, files: &Files) -> Result<Vec<Found>> {
        Ok(self.candidates(files, &GramQuery::NOTHING)?.found)
    }

    /// Like `files`, less those that the index knows cannot satisfy `query`.
    pub fn candidates(&self, files: &Files, query: &GramQuery) -> Result<Candidates> {
        let base_in_workspace = self.base_in_workspace(files);
        let search = Search {
            base: &self.base,
            walk: self.walk,
            wanted: &|relative: &Path, kind| self.filter.accepts(relative, kind, base_in_workspace),
            endings: &self.filter.endings(),
            need: query,
        };
        self.index.walk(files, self.settings, &search)
    }

    /// The path from the workspace to `base`, if that lies strictly below it.
    fn base_in_workspace(&self, files: &Files) -> Option<&Path> {
        let workspace = files.scope().roots().base();
        let relative = self.base.path().strip_prefix(workspace).ok()?;
        if relative == Path::new("") { None } else { Some(relative) }
    }

    /// Where the search looked, for a result that found nothing.
    pub fn describe(&self) -> String {
        let patterns = &self.filter.description;
        let named = if patterns.is_empty() { String::new() } else { format!(" named {patterns}") };
        let ignored = if self.walk.no_ignore { "" } else { "git-ignored (no_ignore takes them) and " };
        format!("files{named} in {}; {ignored}denied files were left out", self.base)
    }
}
