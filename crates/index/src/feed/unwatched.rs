//! Where the system cannot say that all changes so far have been reported, a feed always scans.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Wanted;

pub(super) struct Watches;

impl Watches {
    pub fn new(_: &Path) -> Self {
        Self
    }

    pub fn add(&self, _: &Path) {}

    pub fn take_touched(&self, _: &Wanted) -> Option<BTreeSet<PathBuf>> {
        None
    }
}
