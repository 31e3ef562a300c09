//! Which of a change's paths an undo takes back.

use std::path::{Path, PathBuf};

use super::Past;
use super::record::{Removed, Step, StoredPath, undone_paths};

/// How much of what is at and below a path is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Share {
    Nothing,
    Part,
    All,
}

/// The paths that were asked for, less those that an earlier undo took back.
pub(super) struct Selection<'a> {
    /// Empty means all.
    wanted: &'a [PathBuf],
    done: Vec<StoredPath>,
}

impl<'a> Selection<'a> {
    pub fn of(past: &Past, wanted: &'a [PathBuf]) -> Self {
        Self { wanted, done: undone_paths(&past.record.folder) }
    }

    fn is_done(&self, path: &Path) -> bool {
        self.done.iter().any(|done| path.starts_with(&**done))
    }

    pub fn share_of(&self, path: &Path) -> Share {
        if self.is_done(path) {
            return Share::Nothing;
        }
        if self.wanted.is_empty() || self.wanted.iter().any(|wanted| path.starts_with(wanted)) {
            let holds_done = self.done.iter().any(|done| done.starts_with(path));
            return if holds_done { Share::Part } else { Share::All };
        }
        let holds_wanted = self.wanted.iter().any(|wanted| wanted.starts_with(path) && !self.is_done(wanted));
        if holds_wanted { Share::Part } else { Share::Nothing }
    }

    /// Either end of a move stands for the move.
    pub fn share_of_step(&self, step: &Step) -> Share {
        let paths = step.paths();
        if paths.iter().any(|path| self.is_done(path)) {
            return Share::Nothing;
        }
        paths.iter().map(|path| self.share_of(path)).max().unwrap_or(Share::Nothing)
    }

    /// Whether there is more to take back than the folders around what was asked for.
    pub fn takes_any(&self, steps: &[Step]) -> bool {
        steps.iter().any(|step| match self.share_of_step(step) {
            Share::All => true,
            Share::Part => !is_about_folder_alone(step),
            Share::Nothing => false,
        })
    }

    /// Whether any of the steps is left for a later undo.
    pub fn leaves_any(&self, steps: &[Step]) -> bool {
        if self.wanted.is_empty() {
            return false;
        }
        let is_wanted = |path: &&Path| self.is_done(path) || self.wanted.iter().any(|wanted| path.starts_with(wanted));
        steps.iter().any(|step| {
            let is_around_wanted = is_about_folder_alone(step) && self.share_of_step(step) == Share::Part;
            !is_around_wanted && !step.paths().iter().any(is_wanted)
        })
    }
}

/// What the folder holds has steps of its own.
pub(super) fn is_about_folder_alone(step: &Step) -> bool {
    matches!(step, Step::MakeDir { .. } | Step::SetMode { .. } | Step::Remove { was: Some(Removed::Folder { .. }), .. })
}
