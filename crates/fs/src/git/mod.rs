//! What undo and the sandbox must know about git.

mod blobs;
mod index;
mod protected;
mod settings;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub(crate) use blobs::{BlobReader, is_blob};
pub(crate) use index::{Tracked, stage_the_same};
pub use protected::{
    GitFile, absolute_target_of_pointer, overwrite_git_file, read_git_file, restore_git_file, set_git_file_mode,
};

use crate::Roots;
use crate::paths::read_pointer;

/// Files that git writes in passing, and can do without.
const PASSING_FILES: [&str; 3] = ["FETCH_HEAD", "gc.log", "gc.pid"];

/// What a path inside a git folder is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GitPart {
    /// It lists the staged files, with their times and sizes.
    Index,
    /// An object, or a file that git can do without. More of these is no change, and they are never taken away.
    Store,
    /// References, logs, settings and the rest.
    State,
}

/// The git folder that `path` is inside.
pub(crate) fn folder_above<'a>(path: &'a Path, roots: &Roots) -> Option<&'a Path> {
    path.ancestors().skip(1).find(|folder| folder.ends_with(".git") || roots.git_folder.as_deref() == Some(folder))
}

/// `None` if `path` is not inside a git folder.
pub(crate) fn part_of(path: &Path, roots: &Roots) -> Option<GitPart> {
    let inside = path.strip_prefix(folder_above(path, roots)?).ok()?;
    for name in inside {
        // A branch can have any name.
        if name == "refs" || name == "logs" {
            return Some(GitPart::State);
        }
        if name == "objects" || PASSING_FILES.iter().any(|passing| name == OsStr::new(passing)) {
            return Some(GitPart::Store);
        }
    }
    Some(if inside.ends_with("index") { GitPart::Index } else { GitPart::State })
}

/// The git folder of the work tree whose top is `folder`. In a worktree or a submodule, `.git` only points to it.
pub fn folder_of_work_tree(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() { Some(dot_git) } else { read_pointer(&dot_git, "gitdir:") }
}

/// The file of ignore rules that a repository keeps to itself.
pub(crate) fn exclude_file(git_folder: &Path) -> PathBuf {
    common_folder(git_folder).join("info/exclude")
}

/// The git folder that all worktrees of the repository share.
fn common_folder(git_folder: &Path) -> PathBuf {
    read_pointer(&git_folder.join("commondir"), "").unwrap_or_else(|| git_folder.to_owned())
}
