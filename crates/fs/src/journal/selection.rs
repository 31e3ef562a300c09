//! Which of a change's paths an undo takes back.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::Past;
use super::record::{Removed, Step, undone_paths};

/// How much of what is at and below a path is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Share {
    Nothing,
    Part,
    All,
}

/// Paths, each of which stands for all that is below it too.
struct Trees(BTreeSet<PathBuf>);

impl Trees {
    fn cover(&self, path: &Path) -> bool {
        !self.0.is_empty() && path.ancestors().any(|above| self.0.contains(above))
    }

    /// Those at and below `folder`.
    fn within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from_there = self.0.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from_there.take_while(move |path| path.starts_with(folder))
    }
}

/// The paths that were asked for, less those that an earlier undo took back.
pub(super) struct Selection {
    /// `None` means all.
    wanted: Option<Trees>,
    done: Trees,
}

impl Selection {
    /// If `wanted` is empty, all is.
    pub fn of(past: &Past, wanted: &[PathBuf]) -> Self {
        let wanted = (!wanted.is_empty()).then(|| Trees(wanted.iter().cloned().collect()));
        let done = Trees(undone_paths(&past.record.folder).iter().map(|path| path.to_path_buf()).collect());
        Self { wanted, done }
    }

    fn is_done(&self, path: &Path) -> bool {
        self.done.cover(path)
    }

    pub fn share_of(&self, path: &Path) -> Share {
        if self.is_done(path) {
            return Share::Nothing;
        }
        if let Some(wanted) = &self.wanted
            && !wanted.cover(path)
        {
            let holds_wanted = wanted.within(path).any(|inner| !self.is_done(inner));
            return if holds_wanted { Share::Part } else { Share::Nothing };
        }
        let holds_done = self.done.within(path).next().is_some();
        if holds_done { Share::Part } else { Share::All }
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
        let Some(wanted) = &self.wanted else { return false };
        let is_wanted = |path: &&Path| self.is_done(path) || wanted.cover(path);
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
