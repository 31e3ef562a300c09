//! What one running command may read and write, in the form in which single paths are looked up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_fs::{Access, Denial, PatternList, Protection, Scope, is_in_dependency_folder};
use toolrack_sandbox::{Layer, StandIn, is_within, layer_at};

use crate::home::SHARED_FOLDERS;

/// The paths that a person or the settings have opened for one program, beyond what every command has.
#[derive(Debug, Clone, Default)]
pub(crate) struct Opened {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

impl Opened {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.read.iter().chain(&self.write)
    }

    fn giving(&self, access: Access) -> impl Iterator<Item = &PathBuf> {
        self.all().skip(if access == Access::Write { self.read.len() } else { 0 })
    }
}

pub(crate) struct Extent {
    /// The folders that were opened for writing are roots in it, so that git's files and clients' are guarded there too.
    pub scope: Arc<Scope>,
    pub layers: Vec<(PathBuf, Layer)>,
    pub stand_ins: Vec<StandIn>,
    /// The folders of the user's own files. A pattern that is a bare name counts only in these: packages and the system
    /// have files of all names.
    pub users_folders: Vec<PathBuf>,
    /// Home, unless all of it was opened.
    pub hidden_home: Option<PathBuf>,
    pub opened: Opened,
    /// Those of the opened paths that are themselves denied or protected. Only they lift a pattern.
    pub lifted: Opened,
    /// `sandbox.reveal`.
    pub revealed: Option<PatternList>,
    /// The git folders that `.git` files in the roots name by their whole paths.
    pub pointed_to: Vec<PathBuf>,
    /// `sandbox.sockets`.
    pub sockets: Vec<PathBuf>,
    /// It can read something that is denied to other commands.
    pub has_secrets: bool,
}

impl Extent {
    pub fn layer_at(&self, path: &Path) -> Layer {
        layer_at(&self.layers, path)
    }

    pub fn is_in_hidden_home(&self, path: &Path) -> bool {
        self.hidden_home.as_ref().is_some_and(|home| is_within(path, home)) && !self.is_users(path)
    }

    /// Whether `path` is a folder on the way to a path that is not hidden.
    pub fn leads_to_something_shown(&self, path: &Path) -> bool {
        self.layers.iter().any(|(inner, layer)| *layer != Layer::Hidden && is_within(inner, path) && inner != path)
    }

    /// Whether the command can tell that `path` exists.
    pub fn shows(&self, path: &Path) -> bool {
        let in_home = self.hidden_home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        let is_shared = in_home.is_some_and(|rest| SHARED_FOLDERS.iter().any(|name| rest == Path::new(name)));
        self.layer_at(path) != Layer::Hidden || is_shared || self.leads_to_something_shown(path)
    }

    /// Whether anything at or in one of `folders` may be writable, hidden or denied.
    pub fn has_rule_about(&self, folders: &[&Path]) -> bool {
        let Ok(anchors) = self.scope.anchors() else { return true };
        let layers = self.layers.iter().map(|(path, _)| path);
        let mut ruled = layers.chain(&self.users_folders).chain(anchors.map(|anchor| &anchor.path));
        ruled.any(|path| folders.iter().any(|folder| is_within(path, folder) || is_within(folder, path)))
    }

    /// A path inside `folder` that is read-only or hidden.
    pub fn first_rule_inside(&self, folder: &Path) -> Option<&Path> {
        let mut fixed =
            self.layers.iter().filter(|(_, layer)| *layer != Layer::Writable).map(|(path, _)| path.as_path());
        fixed.find(|path| is_within(path, folder))
    }

    pub fn is_users(&self, path: &Path) -> bool {
        self.users_folder_of(path).is_some()
    }

    fn users_folder_of(&self, path: &Path) -> Option<&Path> {
        let holding = self.users_folders.iter().filter(|folder| is_within(path, folder));
        holding.max_by_key(|folder| folder.as_os_str().len()).map(PathBuf::as_path)
    }

    pub fn is_in_dependency_folder(&self, path: &Path) -> bool {
        let inside = self.users_folder_of(path).and_then(|folder| path.strip_prefix(folder).ok());
        inside.is_some_and(is_in_dependency_folder)
    }

    /// Like `denial_of`, for a path that exists. Nearly all are not denied either way, and need no look at the disk.
    pub fn denial(&self, path: &Path, access: Access) -> Option<Denial> {
        let as_file = self.denial_of(path, false, access)?;
        if path.is_dir() { self.denial_of(path, true, access) } else { Some(as_file) }
    }

    /// Why this command may not use `path`, whatever folder it is in.
    pub fn denial_of(&self, path: &Path, is_folder: bool, access: Access) -> Option<Denial> {
        if self.lifted.giving(access).any(|lifted| is_within(path, lifted)) {
            return None;
        }
        if self.scope.is_private(path) {
            return Some(Denial::Other);
        }
        let users_folder = self.users_folder_of(path);
        let denial = self.scope.denial(path, is_folder, users_folder.unwrap_or(path))?;
        let is_revealed =
            self.revealed.as_ref().is_some_and(|list| list.covering(path, is_folder, users_folder).is_some());
        if access == Access::Read && is_revealed { None } else { Some(denial) }
    }

    pub fn protection(&self, path: &Path, is_folder: bool) -> Option<Protection> {
        let protection = self.scope.protection(path, is_folder)?;
        if self.lifted.write.iter().any(|lifted| is_within(path, lifted)) { None } else { Some(protection) }
    }

    /// Whether this very path was opened for the command.
    pub fn names_exactly(&self, path: &Path) -> bool {
        self.opened.all().any(|opened| opened == path)
    }

    pub fn is_empty_opened_folder(&self, path: &Path) -> bool {
        let is_opened = self.opened.write.iter().any(|opened| opened == path);
        let is_fixed = is_opened && path.parent().is_some_and(|above| self.layer_at(above) != Layer::Writable);
        is_fixed && path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    }

    /// A socket must be named by itself, since it gives far more than the files beside it do.
    pub fn opens_socket(&self, path: &Path) -> bool {
        self.opened.write.iter().any(|opened| opened == path)
            || self.sockets.iter().any(|known| path.starts_with(known))
    }
}
