//! A file list and an n-gram index that follow the workspace, so that a search need neither walk nor read all of it.
//!
//! [`Index::walk`] gives what a plain walk would, less the files that cannot hold a [`GramQuery`]. Each call first takes in
//! all pending file-system events. A file that has changed counts as a candidate until a background thread has read it
//! again. Where events cannot be trusted, the plain walk is made.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has events that can be drained"))]

mod grams;
#[cfg(target_os = "linux")]
mod live;
#[cfg(not(target_os = "linux"))]
#[path = "unwatched.rs"]
mod live;
mod query;
mod store;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use toolrack_fs::{Ending, Files, Found, Kind, Place, Walk};
use toolrack_types::Result;

pub use query::GramQuery;

/// `[search]`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Whether there may be an index at all.
    pub index: bool,
    /// A search that meets this many entries starts it.
    pub index_min_files: usize,
    /// Files beyond this much of n-grams are only listed.
    pub index_max_mib: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { index: true, index_min_files: 2000, index_max_mib: 192 }
    }
}

/// What to look for.
pub struct Search<'a> {
    /// Where.
    pub base: &'a Place,
    /// How.
    pub walk: Walk,
    /// As for [`Files::walk`].
    pub wanted: &'a (dyn Fn(&Path, Kind) -> bool + Sync),
    /// If there are any, `wanted` accepts only files that end in one.
    pub endings: &'a [Ending],
    /// What a file must hold.
    pub need: &'a GramQuery,
}

/// The outcome of a walk.
pub struct Candidates {
    /// Those that may hold what is needed, sorted by path.
    pub found: Vec<Found>,
    /// How many there are with those that cannot.
    pub total: usize,
    _then: Option<Start>,
}

/// Starts the index when it is dropped, so that the search that called for one has the machine to itself.
struct Start(Arc<live::Shared>, Files, Settings);

impl Drop for Start {
    fn drop(&mut self) {
        self.0.start(&self.1, self.2);
    }
}

/// One workspace's index. It costs nothing until a search has met many files.
#[derive(Default)]
pub struct Index(Arc<live::Shared>);

impl Index {
    /// Like [`Files::walk`].
    pub fn walk(&self, files: &Files, settings: Settings, search: &Search) -> Result<Candidates> {
        let Search { base, walk, wanted, .. } = *search;
        let workspace = files.scope().roots().workspace.as_ref().filter(|root| base.path().starts_with(root));
        let applies = settings.index && !walk.no_ignore && workspace.is_some();
        if !settings.index {
            self.0.give_up();
        }
        if applies
            && files.enter(base)?
            && let Some(candidates) = self.0.find(files, search)
        {
            return Ok(candidates);
        }
        let (found, met) = files.walk(base, walk, wanted)?;
        let _then =
            (applies && met >= settings.index_min_files).then(|| Start(self.0.clone(), files.clone(), settings));
        Ok(Candidates { total: found.len(), found, _then })
    }

    /// Whether the list is there and every file on it has been read.
    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }
}
