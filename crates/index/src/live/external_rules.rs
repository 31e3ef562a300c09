//! What decides the list and sends no event: ignore rules that lie outside the watched folders, mounts, and which
//! folder the workspace's path leads to. Each search looks at these itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use ignore::gitignore::gitconfig_excludes_path;
use rustix::fs::OFlags;
use toolrack_fs::identity;

use super::mounts::Mounts;
use super::{RULE_ENTRIES, StaleReason, is_rule_entry};

pub(super) struct ExternalRules {
    root_identity: Option<(u64, u64)>,
    pub mounts: Mounts,
    /// The user's global ignore file.
    global_excludes: Option<PathBuf>,
    /// What each file held when it was first noted, or `None` if it was not there.
    ///
    /// Contents are compared, since a file's time is too coarse to tell two quick saves apart.
    files: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl ExternalRules {
    pub fn of(root: &Path) -> Result<Self, StaleReason> {
        if !toolrack_fs::is_local(root) {
            let reason = "its file system may change with no event, as a network one does";
            return Err(StaleReason::Persistent(reason.into()));
        }

        let mounts = Mounts::inside(root)?;
        let mut rules = Self { root_identity: identity(root), mounts, global_excludes: None, files: BTreeMap::new() };
        rules.start_over(root);
        Ok(rules)
    }

    /// Whether the ignore rules have changed since the last call. Any other change is an error.
    pub fn refresh(&mut self, root: &Path) -> Result<bool, StaleReason> {
        if identity(root) != self.root_identity {
            return Err(StaleReason::Temporary("its folder was replaced"));
        }
        if self.mounts.have_changed(root)? {
            return Err(StaleReason::Temporary("the mounts in it have changed"));
        }

        let has_changed = gitconfig_excludes_path() != self.global_excludes
            || self.files.iter().any(|(file, noted)| contents(file) != *noted);
        if has_changed {
            self.start_over(root);
        }
        Ok(has_changed)
    }

    /// Takes note of an entry of a watched folder, if it leads to rules elsewhere.
    pub fn note_entry(&mut self, path: &Path) {
        let Some(folder) = path.parent() else { return };
        let Some(name) = path.file_name() else { return };

        if is_rule_entry(name) && is_link(path) {
            self.note_file(path.to_owned());
        }
        if name == ".git" {
            self.note_repository(folder);
        }
    }

    /// Notes the global rules and those above `root`. This comes before the rules are applied, so that a change in
    /// between is noticed.
    fn start_over(&mut self, root: &Path) {
        self.files.clear();
        self.global_excludes = gitconfig_excludes_path();
        if let Some(file) = self.global_excludes.clone() {
            self.note_file(file);
        }

        for folder in root.ancestors().skip(1) {
            for name in RULE_ENTRIES {
                self.note_file(folder.join(name));
            }
            if folder.join(".git").exists() {
                self.note_repository(folder);
            }
        }
    }

    /// Notes the `info/exclude` of the repository that is checked out in `folder`.
    fn note_repository(&mut self, folder: &Path) {
        let git = folder.join(".git");

        // In a linked worktree `.git` is a file, and leads to the common folder in two steps.
        if let Some(line) = first_line(&git)
            && let Some(own_folder) = line.strip_prefix("gitdir: ")
        {
            let own_folder = Path::new(own_folder);
            let pointer = own_folder.join("commondir");
            self.note_file(pointer.clone());
            if let Some(common_folder) = first_line(&pointer) {
                self.note_file(own_folder.join(common_folder).join("info/exclude"));
            }
        }
        self.note_file(git.join("info/exclude"));
    }

    fn note_file(&mut self, file: PathBuf) {
        self.files.entry(file).or_insert_with_key(|file| contents(file));
    }
}

/// Whether it can be changed through another name, by a symbolic or a hard link.
fn is_link(path: &Path) -> bool {
    let Ok(meta) = fs::symlink_metadata(path) else { return false };
    meta.is_symlink() || (meta.is_file() && meta.nlink() > 1)
}

/// Empty for anything but a regular file, and `None` if nothing readable is there.
fn contents(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    if fs::metadata(path).ok()?.is_file() {
        // Without blocking, in case it has just become a pipe.
        let flags = OFlags::NONBLOCK.bits().cast_signed();
        let mut file = File::options().read(true).custom_flags(flags).open(path).ok()?;
        file.read_to_end(&mut bytes).ok()?;
    }
    Some(bytes)
}

fn first_line(path: &Path) -> Option<String> {
    let text = String::from_utf8(contents(path)?).ok()?;
    text.lines().next().map(String::from)
}
