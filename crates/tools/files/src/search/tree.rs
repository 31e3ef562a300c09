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
    pub filter: Filter,
    index: Arc<Index>,
    settings: Settings,
}

impl Tree {
    /// It leaves out what git ignores, unless `walk` is changed to say otherwise.
    pub fn new(cx: &Context, path: Option<&str>, filter: Filter) -> Result<Self> {
        Ok(Self::at(cx, cx.resolve_or_workspace(path)?, filter))
    }

    pub fn at(cx: &Context, base: Place, filter: Filter) -> Self {
        let mut settings = *cx.settings::<Settings>();
        if cx.view().option("no_index").is_some() {
            settings.index = false;
        }
        Self { base, walk: Walk::default(), filter, index: cx.shared_state(), settings }
    }

    /// For globs of which a single one may itself say where to look: from the root, from home, from a parent folder, or
    /// through a link, which a walk would not follow.
    pub fn of_globs(cx: &Context, path: Option<&str>, patterns: &[String], ignore_case: bool) -> Result<Self> {
        let mut included = patterns.iter().filter(|pattern| !pattern.starts_with('!'));
        let (folder, rest) = match (included.next(), included.next()) {
            (Some(only), None) => split_literal_folders(only),
            _ => ("", ""),
        };
        let base = match path.filter(|path| !path.is_empty()) {
            Some(path) if !is_anchored(folder) => format!("{path}/{folder}"),
            _ => folder.to_owned(),
        };
        let goes_up = folder.split('/').any(|part| part == "..");
        let is_linked = || cx.resolve(&base).is_ok_and(|place| place.written().is_some() && place.kind().is_some());
        if folder.is_empty() || !(is_anchored(folder) || goes_up || is_linked()) {
            return Self::new(cx, path, Filter::globs_in_case(patterns, ignore_case)?);
        }

        let mut patterns: Vec<String> = patterns.iter().filter(|pattern| pattern.starts_with('!')).cloned().collect();
        patterns.push(format!("./{rest}"));
        Self::new(cx, Some(&base), Filter::globs_in_case(&patterns, ignore_case)?)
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
