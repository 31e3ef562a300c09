//! Where the system cannot say that all changes so far have been reported, every search scans.

use toolrack_fs::Files;

use crate::{Candidates, Search, Settings};

#[derive(Default)]
pub(crate) struct Shared;

impl Shared {
    pub fn find(&self, _: &Files, _: &Search) -> Option<Candidates> {
        None
    }

    pub fn start(&self, _: &Files, _: Settings) {
        static TOLD: std::sync::Once = std::sync::Once::new();
        TOLD.call_once(|| toolrack_types::warn("searches scan the workspace, since the index needs Linux"));
    }

    pub fn give_up(&self) {}

    pub fn is_complete(&self) -> bool {
        false
    }
}
