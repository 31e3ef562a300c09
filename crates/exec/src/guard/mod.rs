//! What the sandbox asks while one command runs, each time that it opens a file, changes one or connects a socket.
//!
//! [`FileGuard`] answers for files: `reading` and `changing` have its two halves, and `git`, `env_files`, `clients`
//! and `checkouts` the rules for those kinds of file. `sockets` answers for connections. Each refusal is noted as an [`Obstacle`].

mod changing;
mod checkouts;
mod clients;
mod env_files;
mod git;
mod reading;
mod sockets;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolrack_fs::recording::Recording;
use toolrack_sandbox::{FileCall, FileFilter, Handled};

use crate::Obstacle;
use crate::extent::Extent;
use crate::obstacle::Obstacles;
use crate::servers::Servers;
pub(crate) use clients::ClientGuard;
use env_files::WrittenEnvFiles;
use git::GitFiles;
pub(crate) use sockets::{PROXY_ADDRESS, SocketFiles, SocketGuard};

const SYSTEM_FOLDERS: [&str; 7] =
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/include", "/usr/share", "/etc/ld.so.cache"];
/// A system call that has been let go has been made by this time.
const SETTLE_TIME: Duration = Duration::from_millis(100);

/// Judges what one command does with files.
pub(crate) struct FileGuard {
    extent: Arc<Extent>,
    /// There is none if the command cannot write the user's files.
    clients: Option<ClientGuard>,
    /// Saves what a change would lose.
    recording: Option<Arc<Recording>>,
    obstacles: Arc<Obstacles>,
    servers: Servers,
    /// It has no namespaces, and so sees the machine's terminals and processes.
    sees_machine: bool,
    env_files: WrittenEnvFiles,
    git_files: GitFiles,
    copies: checkouts::Copies,
}

impl FileGuard {
    pub fn new(
        extent: Arc<Extent>,
        clients: Option<ClientGuard>,
        recording: Option<Arc<Recording>>,
        obstacles: Arc<Obstacles>,
        servers: Servers,
        sees_machine: bool,
    ) -> Self {
        let (env_files, git_files) = (WrittenEnvFiles::default(), GitFiles::default());
        Self {
            extent,
            clients,
            recording,
            obstacles,
            servers,
            sees_machine,
            env_files,
            git_files,
            copies: Default::default(),
        }
    }

    /// Looks at what the command has written. Call it several times a second.
    pub fn tick(&self) {
        self.check_git_files(false);
        self.check_copies(false);
        self.env_files.settle(&self.extent.scope, false);
    }

    /// Call it once the command's last process has ended.
    pub fn finish(&self) {
        self.check_git_files(true);
        self.check_copies(true);
        self.env_files.settle(&self.extent.scope, true);
    }

    fn refuse(&self, obstacle: Obstacle, kind: io::ErrorKind) -> io::Error {
        self.obstacles.add(obstacle);
        kind.into()
    }
}

impl FileFilter for FileGuard {
    fn system_folders(&self) -> Vec<&'static Path> {
        // They lead into each other by links, so a rule about one counts for all.
        let folders = SYSTEM_FOLDERS.map(Path::new);
        if self.extent.has_rule_about(&folders) { Vec::new() } else { folders.into() }
    }

    fn read(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        self.judge_reading(path)
    }

    fn change(&self, call: FileCall) -> io::Result<Handled> {
        self.judge_change(call)
    }

    fn allows_signal(&self, target: i32) -> bool {
        // A program that asks whether a process has gone must be told so.
        target != -1 && (self.servers.has_process(target) || crate::tree::is_gone(target))
    }
}

/// A pipe, or a file that has no name any more, as `/proc/self/fd` can lead to. It is the command's own.
fn is_nameless(path: &Path) -> bool {
    let is_deleted = path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)") && path.symlink_metadata().is_err();
    !path.is_absolute() || is_deleted
}
