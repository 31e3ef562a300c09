//! The counterpart of `watch` for systems without inotify.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// No value of this type can exist, so the paths are looked for each time.
pub enum Watcher {}

impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn reset(&mut self) {
        match *self {}
    }

    pub fn add(&mut self, _: &Path) -> bool {
        match *self {}
    }

    pub fn changed_paths(&mut self) -> Option<BTreeSet<PathBuf>> {
        match *self {}
    }
}
