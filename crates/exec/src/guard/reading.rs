//! Judging the files and devices that a command opens.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use toolrack_fs::{Access, Denial};
use toolrack_sandbox::{Layer, is_within};

use super::{FileGuard, is_nameless};
use crate::Obstacle;

/// How the names of the devices start through which a command could watch the user: consoles, keyboards and memory.
const PRIVATE_DEVICES: &[&str] = &["tty", "console", "vcs", "input", "hidraw", "uinput", "fb", "mem", "kmem", "port"];

impl FileGuard {
    pub(super) fn judge_reading(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        if is_nameless(path) {
            return Ok(None);
        }
        if is_device(path) {
            return self.judge_device(path).map(|()| None);
        }
        if self.sees_machine && process_of_arguments(path).is_some_and(|id| !self.servers.has_process(id)) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let extent = &self.extent;
        if let Some(stand_in) = extent.stand_ins.iter().find(|stand_in| stand_in.path.as_os_str() == path.as_os_str()) {
            return Ok(Some(stand_in.source.clone()));
        }

        let is_hidden = extent.layer_at(path) == Layer::Hidden;
        if is_hidden && extent.leads_to_something_shown(path) {
            return Ok(None);
        }
        // Programs look into home unasked, and do better without a file than with one that they cannot open.
        let kind = if extent.is_in_hidden_home(path) { ErrorKind::NotFound } else { ErrorKind::PermissionDenied };
        let obstacle = match extent.denial(path, Access::Read) {
            Some(Denial::EnvFile) if !is_hidden && extent.scope.holds_no_secret(path) => return Ok(None),
            Some(Denial::EnvFile) => Obstacle::EnvFileRead(path.into()),
            Some(Denial::Other) => Obstacle::Denied(path.into()),
            None if is_hidden => Obstacle::Hidden(path.into()),
            None => return Ok(None),
        };

        // A path with links in it may lead nowhere.
        if path.symlink_metadata().is_err() {
            return Err(ErrorKind::NotFound.into());
        }
        Err(self.refuse(obstacle, kind))
    }

    pub(super) fn judge_device(&self, path: &Path) -> io::Result<()> {
        let name = path.strip_prefix("/dev").unwrap_or(path).to_string_lossy();
        let is_foreign = match name.strip_prefix("pts/").and_then(|number| number.parse().ok()) {
            Some(number) => self.sees_machine && !self.servers.has_terminal(path, number),
            None if name == "tty" => false,
            None => PRIVATE_DEVICES.iter().any(|start| name.starts_with(start)) || is_disk(path),
        };
        if is_foreign && !self.extent.names_exactly(path) {
            return Err(self.refuse(Obstacle::Foreign(path.into()), ErrorKind::PermissionDenied));
        }
        Ok(())
    }
}

/// The process whose arguments the file at `path` shows. They often hold a password.
fn process_of_arguments(path: &Path) -> Option<i32> {
    if !is_within(path, Path::new("/proc")) || !path.ends_with("cmdline") {
        return None;
    }
    path.parent()?.file_name()?.to_str()?.parse().ok()
}

pub(super) fn is_device(path: &Path) -> bool {
    is_within(path, Path::new("/dev")) && !is_within(path, Path::new("/dev/shm"))
}

#[cfg(unix)]
fn is_disk(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata().is_ok_and(|meta| meta.file_type().is_block_device())
}

#[cfg(not(unix))]
fn is_disk(_: &Path) -> bool {
    false
}
