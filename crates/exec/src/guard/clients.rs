//! Keeping one command from changing the files of agent clients and editors, also those that do not exist yet.

use std::path::{Path, PathBuf};

use toolrack_sandbox::Confinement;

use toolrack_fs::ClientFiles;
use toolrack_fs::client_paths_in;

/// Judges each change that one command is about to make.
pub(crate) struct ClientGuard {
    files: ClientFiles,
    /// What a person allowed this command to change.
    approved: Vec<PathBuf>,
}

impl ClientGuard {
    pub fn new(files: ClientFiles, approved: Vec<PathBuf>) -> Self {
        Self { files, approved }
    }

    /// Makes the files at the top of the roots read-only by their paths, as far as the sandbox can. A mount needs them
    /// to exist, and a Seatbelt rule does not.
    pub fn protect_paths(&self, confinement: &mut Confinement, guards_missing_paths: bool) {
        let mut paths = self.files.existing().to_vec();
        if guards_missing_paths {
            let (counted, harmless) = self.files.names_in_roots();
            paths.extend(counted);
            confinement.writable.extend(harmless);
        }
        paths.retain(|path| {
            !self.approved.iter().any(|approved| approved.starts_with(path) || path.starts_with(approved))
        });
        confinement.protected.extend(paths);
    }

    fn is_approved(&self, path: &Path) -> bool {
        // `sed -i` writes a file beside its target, under a name with no extension.
        let is_scratch_beside = |approved: &Path| {
            path.parent() == approved.parent()
                && path.file_name().is_some_and(|name| !name.as_encoded_bytes().contains(&b'.'))
        };
        self.approved.iter().any(|approved| path.starts_with(approved) || is_scratch_beside(approved))
    }

    pub fn allows_change(&self, path: &Path) -> bool {
        !self.files.covers_for_commands(path) || self.is_approved(path)
    }

    /// A file that must not appear because the folder `from` is moved to `to`.
    pub fn refused_in_move(&self, from: &Path, to: &Path) -> Option<PathBuf> {
        for path in client_paths_in(from) {
            let was_free_to_write = !self.files.covers_for_commands(&path) && path.symlink_metadata().is_ok();
            let moved = to.join(toolrack_fs::below(from, &path));
            if was_free_to_write && !self.allows_change(&moved) {
                return Some(moved);
            }
        }
        None
    }
}
