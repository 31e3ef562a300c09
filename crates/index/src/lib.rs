//! A file list and an n-gram index that follow the workspace, so that a search need neither walk nor read all of it.
//!
//! [`Index::walk`] gives what a plain walk would, less the files that cannot match a [`GramQuery`]. The caller still
//! reads each of the [`Candidates`], so the index may keep too many files, but must never drop one that matches.
//!
//! # The model
//!
//! - A *gram* is a run of three or four bytes (`grams`). Each file has a *signature*, which is a Bloom filter of its
//!   grams (`signature`). The signatures are stored so that 64 are tested at once (`store`).
//! - A [`GramQuery`] holds the grams that a text must have for a pattern to match in it (`query`).
//! - `live` keeps the list of files up to date through inotify. Each search first takes in all pending events. A file
//!   that has changed counts as a candidate until a background thread has read it again.
//! - Where events cannot be trusted, and on systems other than Linux, the plain walk is made.
//!
//! A [`ChangeFeed`] stands apart from the index. It says which files have changed since it was last asked.
//!
//! Start with [`Index::walk`], then `live/mod.rs`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has events that can be drained"))]

mod feed;
mod grams;
#[cfg(target_os = "linux")]
mod live;
#[cfg(not(target_os = "linux"))]
#[path = "unwatched.rs"]
mod live;
mod query;
mod signature;
mod store;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use toolrack_fs::{Ending, Files, Found, Kind, Place, Walk};
use toolrack_types::Result;

pub use feed::{Change, ChangeFeed};
pub use query::GramQuery;

/// The `[search]` settings.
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
    /// The folder to look in.
    pub base: &'a Place,
    /// How to walk it.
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
    _start_index: Option<StartOnDrop>,
}

/// Starts the index when it is dropped, so that the search that called for one has the machine to itself.
struct StartOnDrop {
    index: Arc<live::LiveIndex>,
    files: Files,
    settings: Settings,
}

impl Drop for StartOnDrop {
    fn drop(&mut self) {
        self.index.start(&self.files, self.settings);
    }
}

/// One workspace's index. It costs nothing until a search has met many files.
#[derive(Default)]
pub struct Index {
    live: Arc<live::LiveIndex>,
}

impl Index {
    /// Like [`Files::walk`].
    pub fn walk(&self, files: &Files, settings: Settings, search: &Search) -> Result<Candidates> {
        if !settings.index {
            self.live.stop();
        }

        let workspace = files.scope().roots().workspace.as_ref();
        let is_in_workspace = workspace.is_some_and(|workspace| search.base.path().starts_with(workspace));
        // The list holds only what the ignore rules leave.
        let is_usable = settings.index && is_in_workspace && !search.walk.no_ignore;
        if is_usable {
            let is_folder = files.enter(search.base)?;
            if is_folder && let Some(candidates) = self.live.find(files, search) {
                return Ok(candidates);
            }
        }

        let (found, visited) = files.walk(search.base, search.walk, search.wanted)?;
        let mut start_index = None;
        if is_usable && visited >= settings.index_min_files {
            start_index = Some(StartOnDrop { index: self.live.clone(), files: files.clone(), settings });
        }
        Ok(Candidates { total: found.len(), found, _start_index: start_index })
    }

    /// Whether the list is there and every file on it has been read.
    pub fn is_complete(&self) -> bool {
        self.live.is_complete()
    }
}
