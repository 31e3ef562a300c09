//! What a command may do, in terms that every back end understands.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A system call that is about to change files. It may yet fail.
#[derive(Debug, Clone, Copy)]
pub enum Change<'a> {
    /// The file is opened for writing or cut short. It may not exist yet.
    Write(&'a Path),
    /// The entry is removed.
    Remove(&'a Path),
    /// The folder is made.
    MakeFolder(&'a Path),
    /// A link or a pipe is made there, or the entry gets another mode or a second name. No contents are lost.
    Adjust(&'a Path),
    /// The first entry takes the place of the second, or the two swap places.
    Rename(&'a Path, &'a Path),
}

/// Says which changes a command may make in the folders that it can write, and learns of each. It gets real paths.
pub trait ChangeFilter: std::fmt::Debug + Send + Sync {
    /// Whether the entry at `path` may be made, written, moved or removed. Empty folders are not asked about.
    fn allows_change(&self, path: &Path) -> bool;

    /// Whether what the folder `from` holds may appear in `to`.
    fn allows_moving_folder(&self, from: &Path, to: &Path) -> bool;

    /// Runs while the command waits to make a change that is allowed. An error becomes that of the system call.
    fn before(&self, change: Change) -> std::io::Result<()>;
}

/// A command may read all but `hidden`, and write only `writable`. The deepest path that applies decides.
#[derive(Debug, Clone, Default)]
pub struct Confinement {
    /// Real paths that may be written.
    pub writable: Vec<PathBuf>,
    /// Folders that stay read-only inside a writable one, whatever the back end.
    pub guarded: Vec<PathBuf>,
    /// Paths that stay read-only inside a writable root, where the back end can do that.
    pub protected: Vec<PathBuf>,
    /// Paths that cannot be read.
    pub hidden: Vec<PathBuf>,
    /// Those of the hidden files that should read as empty, where the back end can do that.
    pub blank: Vec<PathBuf>,
    /// Is asked about each change, where the back end can do that.
    pub change_filter: Option<Arc<dyn ChangeFilter>>,
    /// It may use the machine's network.
    pub network: bool,
}

/// The rule for a path and all below it. Of two for the same path, the later in this order wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// It may be changed.
    Writable,
    /// It may be read.
    ReadOnly,
    /// It may not be read.
    Hidden,
}

/// What confined a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Enforcement {
    /// The mechanisms, such as `namespaces+landlock+seccomp`.
    pub by: String,
    /// What was asked for and is not enforced.
    pub gaps: Vec<&'static str>,
    /// Hidden paths are hidden wherever they are.
    pub hides: bool,
    /// A [`ChangeFilter`] is asked.
    pub filters_changes: bool,
}

impl Confinement {
    /// The rules that differ from the one around them, each folder before what is in it.
    pub fn layers(&self) -> Vec<(&Path, Layer)> {
        let mut rules: Vec<(&Path, Layer)> = Vec::new();
        for (paths, layer) in [
            (&self.writable, Layer::Writable),
            (&self.guarded, Layer::ReadOnly),
            (&self.protected, Layer::ReadOnly),
            (&self.hidden, Layer::Hidden),
        ] {
            rules.extend(paths.iter().map(|path| (path.as_path(), layer)));
        }

        // Of several rules for one path, the strictest comes first and is the one that is kept.
        rules.sort_unstable_by_key(|&(path, layer)| (path, Reverse(layer)));
        rules.dedup_by_key(|(path, _)| *path);

        let mut layers = Vec::new();
        for (path, layer) in rules {
            let inherited = layer_at(&layers, path);
            if layer != inherited {
                layers.push((path, layer));
            }
        }
        layers
    }
}

/// The rule for `path` among [`Confinement::layers`].
pub fn layer_at(layers: &[(&Path, Layer)], path: &Path) -> Layer {
    let deepest = layers.iter().rfind(|(folder, _)| path.starts_with(folder));
    match deepest {
        Some(&(_, layer)) => layer,
        None => Layer::ReadOnly,
    }
}
