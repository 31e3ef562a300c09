//! Where the system cannot say that all changes so far have been reported, every search scans.

use std::sync::Once;

use toolrack_fs::Files;

use crate::{Candidates, Search, Settings};

#[derive(Default)]
pub(crate) struct LiveIndex;

impl LiveIndex {
    pub fn find(&self, _: &Files, _: &Search) -> Option<Candidates> {
        None
    }

    pub fn start(&self, _: &Files, _: Settings) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| toolrack_types::warn("searches scan the workspace, since the index needs Linux"));
    }

    pub fn stop(&self) {}

    pub fn is_complete(&self) -> bool {
        false
    }
}
