//! The counterpart of `watch` for systems without inotify.

use std::path::Path;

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

    pub fn is_quiet(&mut self, _: impl Fn(&Path) -> bool) -> bool {
        match *self {}
    }
}
