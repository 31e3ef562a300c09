//! What the sandbox has kept a command from.

use std::path::PathBuf;
use std::sync::Mutex;

use toolrack_net::proxy::RefusedHost;
use toolrack_types::lock;

/// Of each kind. A result names no more.
const MAX_OF_A_KIND: usize = 8;

/// One thing that the sandbox did not let a command do.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// Reading something in the user's home.
    Hidden(PathBuf),
    /// Reading an env file that may hold a secret.
    EnvFileRead(PathBuf),
    /// Changing such a file.
    EnvFileChange(PathBuf),
    /// Using a denied path, or toolrack's own files.
    Denied(PathBuf),
    /// Changing something outside the folders that it can write.
    ReadOnly(PathBuf),
    /// Making a folder there.
    NewFolder(PathBuf),
    /// Changing a path that the settings protect.
    Protected(PathBuf),
    /// Changing a file of git's, with what about the change was not harmless.
    GitFile(PathBuf, String),
    /// Changing the settings of an agent client or an editor.
    ClientFile(PathBuf),
    /// Using another program's socket or terminal, or a device.
    Foreign(PathBuf),
    /// Connecting to a host.
    Host(RefusedHost),
    /// Using more memory. It was ended.
    Memory {
        /// The limit, in MiB.
        limit_mb: u64,
    },
    /// Starting more processes. It was ended.
    Processes {
        /// The limit.
        limit: u32,
    },
}

/// The obstacles that one command has met, and that no result has told of yet.
#[derive(Debug, Default)]
pub(crate) struct Obstacles(Mutex<Vec<Obstacle>>);

impl Obstacles {
    pub fn add(&self, new: Obstacle) {
        let mut all = lock(&self.0);
        let of_its_kind = all.iter().filter(|known| std::mem::discriminant(*known) == std::mem::discriminant(&new));
        if of_its_kind.count() < MAX_OF_A_KIND && !all.contains(&new) {
            all.push(new);
        }
    }

    pub fn take(&self) -> Vec<Obstacle> {
        std::mem::take(&mut lock(&self.0))
    }
}
