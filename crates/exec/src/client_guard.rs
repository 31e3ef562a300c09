//! Keeping one command from changing the files of agent clients and editors, also those that do not exist yet.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use toolrack_sandbox::Confinement;

use toolrack_fs::ClientFiles;
use toolrack_fs::client_paths_in;
use toolrack_types::lock;

/// A result names no more.
const MAX_REPORTED: usize = 5;

/// Judges each change that one command is about to make, and remembers those that it refused.
#[derive(Debug)]
pub(crate) struct ClientGuard {
    files: ClientFiles,
    /// What a person allowed this command to change.
    approved: Vec<PathBuf>,
    refused: Mutex<Vec<PathBuf>>,
}

impl ClientGuard {
    pub(super) fn new(files: ClientFiles, approved: Vec<PathBuf>) -> Self {
        Self { files, approved, refused: Mutex::default() }
    }

    /// Makes the files at the top of the roots read-only by their paths, as far as the sandbox can. A mount needs them
    /// to exist, and a Seatbelt rule does not.
    pub(super) fn protect_paths(&self, confinement: &mut Confinement, guards_missing_paths: bool) {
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

    /// The paths that it has refused since this was last asked.
    pub fn take_refused(&self) -> Vec<PathBuf> {
        std::mem::take(&mut lock(&self.refused))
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
        if !self.files.covers_for_commands(path) || self.is_approved(path) {
            return true;
        }
        let mut refused = lock(&self.refused);
        if refused.len() < MAX_REPORTED && !refused.iter().any(|known| known == path) {
            refused.push(path.to_owned());
        }
        false
    }

    pub fn allows_moving_folder(&self, from: &Path, to: &Path) -> bool {
        for path in client_paths_in(from) {
            let was_free_to_write = !self.files.covers_for_commands(&path) && path.symlink_metadata().is_ok();
            if was_free_to_write && !self.allows_change(&to.join(toolrack_fs::below(from, &path))) {
                return false;
            }
        }
        true
    }
}
