//! Letting a new worktree or clone have the settings of clients that the workspace has already.
//!
//! Many repositories track files such as `.vscode/settings.json`, and git gives up if it cannot write one. An exact copy
//! of the workspace's own grants nothing new. It is written in place, so it can only be checked afterwards.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use toolrack_fs::git::{read_git_file, restore_git_file};
use toolrack_fs::sys;
use toolrack_types::lock;

use super::changing::Touch;
use super::{FileGuard, SETTLE_TIME};
use crate::Obstacle;

/// The copies that the command may be writing.
#[derive(Default)]
pub(super) struct Copies(Mutex<HashMap<PathBuf, Copy>>);

struct Copy {
    /// What it must hold.
    original: Vec<u8>,
    since: Instant,
}

impl FileGuard {
    /// Whether this change of a client's file only makes or removes such a copy.
    pub(super) fn is_change_of_copy(&self, path: &Path, touch: Touch) -> bool {
        let Some(original) = self.original_of(path) else { return false };
        match (touch, read_git_file(path)) {
            (Touch::Write, Ok(None)) => {
                lock(&self.copies.0).insert(path.to_owned(), Copy { original, since: Instant::now() });
                true
            }
            (Touch::Remove, Ok(Some(held))) => held == original,
            _ => false,
        }
    }

    /// What the root has at the place that `path` has in a checkout further in.
    fn original_of(&self, path: &Path) -> Option<Vec<u8>> {
        let root = self.extent.scope.root_of(path)?;
        let top = self.extent.scope.roots().work_tree.as_deref().unwrap_or(self.extent.scope.roots().base());
        // While a checkout is removed its `.git` may go first, so every folder above is tried.
        for checkout in path.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != top) {
            if let Ok(Some(original)) = read_git_file(&top.join(path.strip_prefix(checkout).ok()?)) {
                return Some(original);
            }
        }
        None
    }

    /// Removes each that has turned out to be no copy.
    pub(super) fn check_copies(&self, has_ended: bool) {
        lock(&self.copies.0).retain(|path, copy| {
            let is_settled = has_ended || (copy.since.elapsed() >= SETTLE_TIME && !sys::may_be_open_for_writing(path));
            let is_right = match read_git_file(path) {
                Ok(Some(held)) if is_settled => held == copy.original,
                Ok(Some(held)) => copy.original.starts_with(&held),
                Ok(None) => true,
                Err(_) => false,
            };
            if !is_right {
                let _ = restore_git_file(path, None);
                self.obstacles.add(Obstacle::ClientFile(path.clone()));
            }
            !is_settled
        });
    }

    /// A copy must not be moved from under its check.
    pub(super) fn has_unchecked_copy_in(&self, folder: &Path) -> Option<PathBuf> {
        self.check_copies(false);
        let copies = lock(&self.copies.0);
        copies.keys().find(|path| path.starts_with(folder) && sys::may_be_open_for_writing(path)).cloned()
    }
}
