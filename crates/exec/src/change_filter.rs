//! What the sandbox asks before each change that one command makes.

use std::io;
use std::path::Path;
use std::sync::Arc;

use toolrack_fs::recording::Recording;
use toolrack_sandbox::{Change, ChangeFilter};

use crate::client_guard::ClientGuard;

#[derive(Debug)]
pub(crate) struct CommandFilter {
    /// Decides whether the change may be made.
    pub client_guard: Arc<ClientGuard>,
    /// Saves what it would lose.
    pub recording: Option<Arc<Recording>>,
}

impl ChangeFilter for CommandFilter {
    fn allows_change(&self, path: &Path) -> bool {
        self.client_guard.allows_change(path)
    }

    fn allows_moving_folder(&self, from: &Path, to: &Path) -> bool {
        self.client_guard.allows_moving_folder(from, to)
    }

    fn before(&self, change: Change) -> io::Result<()> {
        match &self.recording {
            Some(recording) => recording.before(change),
            None => Ok(()),
        }
    }
}
