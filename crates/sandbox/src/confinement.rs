//! What a command may do, in terms that every back end understands.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{FileFilter, SocketFilter};

/// A command may read all but `hidden`, and write only `writable`. The deepest path that applies decides.
#[derive(Clone, Default)]
pub struct Confinement {
    /// Real paths that may be written.
    pub writable: Vec<PathBuf>,
    /// Folders that stay read-only inside a writable one, whatever the back end.
    pub guarded: Vec<PathBuf>,
    /// Paths that stay read-only inside a writable root, where the back end can do that.
    pub protected: Vec<PathBuf>,
    /// Paths that cannot be read.
    pub hidden: Vec<PathBuf>,
    /// Paths inside a hidden folder that can be read after all.
    pub shown: Vec<PathBuf>,
    /// Links inside a hidden folder that lead to what is shown.
    pub links: Vec<Link>,
    /// Folders inside a hidden one that are there, but empty.
    pub empty_folders: Vec<PathBuf>,
    /// Hidden files that read as another file, where the back end can do that.
    pub stand_ins: Vec<StandIn>,
    /// A regular file that takes the place of each other hidden file. Without one, a device does that cannot be opened.
    pub cover: Option<PathBuf>,
    /// Is asked about each file that the command opens or changes, where the back end can do that.
    pub file_filter: Option<Arc<dyn FileFilter>>,
    /// What it can connect to.
    pub network: Network,
}

/// A symbolic link.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub target: PathBuf,
}

/// A file that a command reads in place of another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StandIn {
    /// The real path of the hidden file.
    pub path: PathBuf,
    /// The file whose contents the command gets.
    pub source: PathBuf,
}

/// What a command can connect to.
#[derive(Clone, Default)]
pub enum Network {
    /// Only the loopback that [`Enforcement::connections`] describes.
    #[default]
    Loopback,
    /// What this filter allows. It needs [`Connections::Filtered`].
    Filtered(Arc<dyn SocketFilter>),
    /// Anything.
    Direct,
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

/// How a back end keeps a command off the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connections {
    /// A [`SocketFilter`] can be asked about each.
    Filtered,
    /// The command has a loopback that only its session shares.
    PrivateLoopback,
    /// The command can reach all of the machine's loopback.
    SharedLoopback,
    /// The command can make none.
    Refused,
}

/// What confines a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Enforcement {
    /// The mechanisms, such as `namespaces+landlock+seccomp`.
    pub by: String,
    /// What was asked for and is not enforced.
    pub gaps: Vec<&'static str>,
    /// The kernel itself keeps the rule of a path inside a writable folder.
    pub has_mounts: bool,
    /// A [`FileFilter`] is asked.
    pub filters_files: bool,
    /// How connections are limited.
    pub connections: Connections,
}

impl Confinement {
    /// The rules that differ from the one around them, each folder before what is in it.
    pub fn layers(&self) -> Vec<(&Path, Layer)> {
        let mut rules: Vec<(&Path, Layer)> = Vec::new();
        for (paths, layer) in [
            (&self.writable, Layer::Writable),
            (&self.guarded, Layer::ReadOnly),
            (&self.protected, Layer::ReadOnly),
            (&self.shown, Layer::ReadOnly),
            (&self.hidden, Layer::Hidden),
        ] {
            rules.extend(paths.iter().map(|path| (path.as_path(), layer)));
        }

        // Of several rules for one path, the strictest comes first and is the one that is kept.
        rules.sort_unstable_by_key(|&(path, layer)| (path.as_os_str(), Reverse(layer)));
        rules.dedup_by_key(|(path, _)| path.as_os_str());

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
pub fn layer_at(layers: &[(impl AsRef<Path>, Layer)], path: &Path) -> Layer {
    let deepest = layers.iter().rfind(|(folder, _)| is_within(path, folder.as_ref()));
    match deepest {
        Some(&(_, layer)) => layer,
        None => Layer::ReadOnly,
    }
}

/// `Path::starts_with` for real paths. It compares bytes, since it runs for each file that a command opens.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    const SEPARATOR: u8 = std::path::MAIN_SEPARATOR as u8;
    let folder = folder.as_os_str().as_encoded_bytes();
    match path.as_os_str().as_encoded_bytes().strip_prefix(folder) {
        Some([] | [SEPARATOR, ..]) => true,
        Some(_) => folder.last() == Some(&SEPARATOR),
        None => false,
    }
}
